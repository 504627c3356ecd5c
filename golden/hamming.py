"""Hamming distances. Twin: `rtl.hamming`."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Packed


def hamming_distance(a: Packed, b: Packed) -> NDArray[np.int32]:
    """Count the elements in which `a` and `b` differ; the leading axes broadcast."""
    distance: NDArray[np.int32] = np.bitwise_count(a ^ b).sum(axis=-1, dtype=np.int32)
    return distance
