"""Where a feature's values lie, and whether they only follow the order of the rows."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Numbers

Bounds = NDArray[np.float64]
"""`(2, features)`: each feature's least and greatest value, or NaN if it had none."""

ENOUGH_ROWS = 50
_ENOUGH_STEPS = 8
_SLACK = 0.1
"""The share of its range by which a value may pass a bound, and still count as within it."""


def bounds_of(x: Numbers) -> Bounds:
    return np.array([np.fmin.reduce(x), np.fmax.reduce(x)], np.float64)


def mostly_outside(x: Numbers, bounds: Bounds) -> NDArray[np.bool_]:
    """For each feature, whether more than half of the samples lie well outside its bounds."""
    (least, most), some = bounds, x[:: len(x) // 1000 + 1]
    slack = _SLACK * most - _SLACK * least + 1e-6 * np.abs(most)
    return np.asarray(((some < least - slack) | (some > most + slack)).mean(axis=0) > 0.5)


def follows_rows(values: Numbers) -> bool:
    """Whether a column moves in one direction only, in enough steps to rule out chance."""
    if len(values) < ENOUGH_ROWS:
        return False
    for some in (
        values[:ENOUGH_ROWS],
        values[:1000],
        values,
    ):  # Most show at once that they do not.
        steps = np.diff(some[~np.isnan(some)].astype(np.float64))
        if (steps > 0).any() and (steps < 0).any():
            return False
    return bool(np.count_nonzero(steps) >= _ENOUGH_STEPS)
