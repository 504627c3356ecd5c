"""The words of a stream, in the one form that every simulator here takes and gives."""

import numpy as np
from numpy.typing import NDArray

Octets = NDArray[np.uint8]
"""The values of one field, as `(words, bytes)`, least significant byte first."""

Words = dict[str, Octets]
"""A stream's words, by field. The Verilog port of field `f` in stream `s` is `s_f`."""


def words(**fields: NDArray[np.generic]) -> Words:
    """Make words from `(words, width)` bits, or from `(words,)` whole numbers."""
    return {
        name: np.packbits(values.astype(bool, copy=False), axis=1, bitorder="little")
        if values.ndim == 2
        else values.astype("<u4")[:, None].view(np.uint8)
        for name, values in fields.items()
    }


def count(stream: Words) -> int:
    return len(next(iter(stream.values())))


def resize(octets: Octets, size: int) -> Octets:
    """Widen with zeros, or cut, to `size` bytes."""
    resized = np.zeros((len(octets), size), np.uint8)
    resized[:, : octets.shape[1]] = octets[:, :size]
    return resized


def numbers(octets: Octets) -> NDArray[np.int64]:
    """The values of a field of up to 32 bits."""
    return resize(octets, 4).view("<u4")[:, 0].astype(np.int64)


def differ(a: Octets, b: Octets) -> NDArray[np.bool_]:
    """Which words have different values."""
    size = max(a.shape[1], b.shape[1])
    return np.asarray((resize(a, size) != resize(b, size)).any(axis=1))
