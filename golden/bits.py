"""Bit vectors. Element `n` of a vector is always bit `n` of a word, counting from the lowest."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.bool_]
Integers = NDArray[np.integer]
Numbers = NDArray[np.number]
Floats = NDArray[np.float32]
Packed = NDArray[np.uint64]
"""Bit vectors, 64 elements to a word along the last axis, padded with zeros."""

_BATCH_ELEMENTS = 1 << 22


def packed_words(dim: int) -> int:
    return -(-dim // 64)


def pack(bits: Bits) -> Packed:
    octets = np.packbits(bits, axis=-1, bitorder="little")
    words = np.zeros((*bits.shape[:-1], packed_words(bits.shape[-1])), "<u8")
    words.view(np.uint8)[..., : octets.shape[-1]] = octets
    return words


def unpack(words: Packed, dim: int) -> Bits:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=dim, bitorder="little").view(bool)


def bipolar(bits: Bits) -> NDArray[np.int8]:
    """One becomes +1, and zero −1."""
    return bits.view(np.int8) * np.int8(2) - np.int8(1)


def batches(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough that `width` elements a row stay near the cache."""
    step = max(1, _BATCH_ELEMENTS // width)
    return (slice(start, start + step) for start in range(0, count, step))
