"""Missing values, which are NaN."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Numbers


def medians(x: Numbers) -> NDArray[np.float64]:
    """Each feature's median, not counting missing values; 0 if it has no others."""
    present = (column[~np.isnan(column)] for column in x.T.astype(np.float64))
    return np.array([np.median(values) if len(values) else 0.0 for values in present])


def filled(x: Numbers, fill: NDArray[np.float64]) -> Numbers:
    """`x` with `fill` in place of its missing values."""
    return np.where(np.isnan(x), fill, x) if x.dtype.kind == "f" else x
