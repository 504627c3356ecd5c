"""The steps around a front end that a chip takes on integer readings. Twins: `rtl.raw`."""

import numpy as np

from hdloom.golden.bits import Integers, Numbers
from hdloom.golden.front_ends import READING_BITS

FULL_SCALE = 1 << READING_BITS - 1


def readings(values: Numbers, scaling: Numbers) -> Integers:
    """(value − offset) × scale, rounded and saturated, for `(2, channels)` offsets and scales.

    A missing value reads 0.
    """
    offsets, scales = scaling
    with np.errstate(over="ignore"):
        scaled = np.nan_to_num(np.floor((values - offsets) * scales + 0.5))
    return np.asarray(scaled.clip(-FULL_SCALE, FULL_SCALE - 1), np.int16)


def sliding(words: Integers, size: int, hop: int) -> Integers:
    """The last `size` words after every `hop` of them, with zeros before the first."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(words.ravel(), (size, 0)), size)[
        hop::hop
    ]


def below_peak(vectors: Integers, depth: int) -> Integers:
    """Each element less its vector's greatest, but no less than −`depth`."""
    return np.asarray(np.maximum(vectors - vectors.max(axis=1, keepdims=True), -depth))
