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
    x, y = x.astype(np.int64) << guard_bits, y.astype(np.int64) << guard_bits
    exists, left = (x != 0) | (y != 0), x < 0
    x, y, z = np.abs(x), np.where(left, -y, y), left * (turn // 2)
    for step in range(bits + 2):
        sign = np.where(y < 0, -1, 1)
        x, y = x + sign * (y >> step), y - sign * (x >> step)
        z += sign * round(np.arctan(2.0**-step) / (2 * np.pi) * turn)
    rounded = z + (1 << FRACTION_BITS - 1) >> FRACTION_BITS
    return np.asarray(rounded % (1 << bits) * exists)
