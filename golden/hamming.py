"""Hamming distances. Twin: `rtl.hamming`."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Packed


def hamming_distance(a: Packed, b: Packed) -> NDArray[np.int32]:
    """Count the elements in which `a` and `b` differ; the leading axes broadcast."""
    distance: NDArray[np.int32] = np.bitwise_count(a ^ b).sum(axis=-1, dtype=np.int32)
    return distance


def all_distances(queries: Packed, rows: Packed) -> NDArray[np.int32]:
    """From each query to each row. NumPy is quickest with the longer of rows and words innermost."""
    if len(rows) < 2 * rows.shape[1]:
        return hamming_distance(queries[:, None], rows)
    total = np.zeros((len(queries), len(rows)), np.int32)
    for ours, theirs in zip(queries.T, np.ascontiguousarray(rows.T), strict=True):
        total += np.bitwise_count(ours[:, None] ^ theirs)
    return total
