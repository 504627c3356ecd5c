"""The angle of an integer vector, by CORDIC. Twin: `rtl.cordic`."""

import numpy as np

from hdloom.golden.bits import Integers

FRACTION_BITS = 6
"""Bits that the angle carries below a phase's least significant one."""


def angle(x: Integers, y: Integers, *, bits: int, guard_bits: int) -> Integers:
    """The phase of `x + iy`, as a fraction of a turn in `bits` bits; 0 if both are zero.

    The vector is turned into the right half-plane, and then `bits + 2` times towards the x axis.
    """
    turn = 1 << bits + FRACTION_BITS
    largest = int(max(np.abs(x).max(initial=1), np.abs(y).max(initial=1))) << guard_bits
    exact = np.min_scalar_type(-max(3 * largest, turn))  # For speed. Nothing grows past 2.4 times.
    x, y = x.astype(exact) << guard_bits, y.astype(exact) << guard_bits
    exists, sign = (x != 0) | (y != 0), _sign(x)
    x, y, z = sign * x, sign * y, (1 - sign) * (turn // 4)
    for step in range(bits + 2):
        sign = _sign(y)
        x, y = x + sign * (y >> step), y - sign * (x >> step)
        z += sign * round(np.arctan(2.0**-step) / (2 * np.pi) * turn)
    rounded = z + (1 << FRACTION_BITS - 1) >> FRACTION_BITS
    return np.asarray((rounded & (1 << bits) - 1) * exists, np.int64)


def _sign(values: Integers) -> Integers:
    """±1, and +1 for zero."""
    return values >> 8 * values.itemsize - 1 | 1
