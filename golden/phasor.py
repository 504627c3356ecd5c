"""FHRR in fixed point: the phase `k` of `bits` bits is the angle 2πk / 2^bits. Twin: `rtl.phasor`."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.golden import cordic
from hdloom.golden.bits import Bits, Integers

MIN_BITS, MAX_BITS = 2, 12


class Bundled(NamedTuple):
    """Where phasors cancel they have no angle, and the phase is 0."""

    phase: Integers
    cancelled: Bits


def as_phases(values: ArrayLike, bits: int) -> Integers:
    if not MIN_BITS <= bits <= MAX_BITS:
        raise ValueError(f"a phase has {MIN_BITS} to {MAX_BITS} bits, not {bits}")
    phases = np.asarray(values)
    if phases.dtype.kind not in "iu":
        raise ValueError(f"phases must be whole numbers, not {phases.dtype}; see from_radians")
    if phases.size and not 0 <= phases.min() <= phases.max() < 1 << bits:
        found = f"{phases.min()} to {phases.max()}"
        raise ValueError(f"phases of {bits} bits must be from 0 to {(1 << bits) - 1}, not {found}")
    return phases.astype(np.int16)


def from_radians(angles: NDArray[np.floating], bits: int) -> Integers:
    """The nearest phases."""
    steps = np.rint(angles * ((1 << bits) / (2 * np.pi))).astype(np.int64)
    return np.asarray(steps & (1 << bits) - 1, np.int16)


def to_radians(phases: Integers, bits: int) -> NDArray[np.float32]:
    """From −π up to π."""
    half = 1 << bits - 1
    return np.asarray(((phases + half) % (2 * half) - half) * (np.pi / half), np.float32)


@cache
def table(bits: int, table_bits: int) -> NDArray[np.int64]:
    """The cosine and the sine of each phase, `(2, 2^bits)`, scaled by 2^(table_bits − 1) − 1."""
    angles = 2 * np.pi * np.arange(1 << bits) / (1 << bits)
    scaled = np.stack([np.cos(angles), np.sin(angles)]) * ((1 << table_bits - 1) - 1)
    return np.asarray(np.rint(scaled), np.int64)


def exact_table_bits(bits: int, inputs: int) -> int:
    """Wide enough that `inputs` rounding errors move a sum of length 1/4 by under 1/4 LSB."""
    return bits + 2 + (inputs - 1).bit_length()


def bind(a: ArrayLike, b: ArrayLike, bits: int = 8) -> Integers:
    return as_phases(a, bits) + as_phases(b, bits) & (1 << bits) - 1


def unbind(a: ArrayLike, b: ArrayLike, bits: int = 8) -> Integers:
    return as_phases(a, bits) - as_phases(b, bits) & (1 << bits) - 1


def midpoint(a: ArrayLike, b: ArrayLike, bits: int = 8) -> Bundled:
    """Bundle two phases: the middle of the shorter arc between them.

    A half step rounds to an even distance from the arc's start, whichever input that is.
    """
    ahead, half = unbind(b, a, bits), 1 << bits - 1
    start = np.where(ahead < half, a, b).astype(np.int16)
    length = np.minimum(ahead, 2 * half - ahead)
    middle = (start + length // 2 + (length % 4 == 3)) % (2 * half)
    return Bundled(np.where(length == half, 0, middle), length == half)


def angle_of_sum(
    x: Integers, y: Integers, *, bits: int, table_bits: int, weight_bits: int
) -> Bundled:
    """Narrow tables and weights give small sums, which are shifted up before the CORDIC."""
    guard_bits = max(0, bits + 5 - table_bits - weight_bits)
    return Bundled(cordic.angle(x, y, bits=bits, guard_bits=guard_bits), (x == 0) & (y == 0))


def weighted_bundle(
    phases: ArrayLike,
    weights: ArrayLike,
    bits: int = 8,
    *,
    weight_bits: int = 8,
    table_bits: int | None = None,
) -> Bundled:
    """The angle of the weighted sum of unit phasors along axis 0. The weights broadcast."""
    phases, weights = as_phases(phases, bits), np.asarray(weights)
    if not phases.ndim or not len(phases):
        raise ValueError("there are no phases to bundle along axis 0")
    largest = (1 << weight_bits - 1) - 1
    if weights.dtype.kind not in "iu" or np.abs(weights.astype(np.int64)).max() > largest:
        raise ValueError(f"weights of {weight_bits} bits are whole numbers within ±{largest}")
    table_bits = table_bits or exact_table_bits(bits, len(phases))
    x, y = (
        (part[phases] * weights.astype(np.int64)).sum(axis=0) for part in table(bits, table_bits)
    )
    return angle_of_sum(x, y, bits=bits, table_bits=table_bits, weight_bits=weight_bits)


def bundle(phases: ArrayLike, bits: int = 8, *, table_bits: int | None = None) -> Integers:
    """The angle of the sum of unit phasors along axis 0; 0 where they cancel.

    With the default table it is within 1 LSB of the exact angle wherever the sum is 1/4 or longer.
    """
    return weighted_bundle(phases, 1, bits, weight_bits=2, table_bits=table_bits).phase


def similarity(a: ArrayLike, b: ArrayLike, bits: int = 8, *, table_bits: int = 8) -> Integers:
    """The sum of the cosines of the differences along the last axis, in the table's units.

    Divide by `dim * (2^(table_bits − 1) − 1)` for their mean.
    """
    cosines = table(bits, table_bits)[0].astype(np.int32)
    return np.asarray(cosines.take(unbind(a, b, bits)).sum(axis=-1))
