"""The pseudo-random sequence behind IDs and task keys. Twin: `rtl.lfsr`."""

import numpy as np

from hdloom.golden.bits import Bits

DEGREE, TAP = 31, 3
"""The polynomial is x³¹ + x³ + 1. It is primitive, so the period is 2³¹ − 1."""


def random_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 1 << DEGREE))


def sequence(seed: int, length: int) -> Bits:
    """`s[n + 31] = s[n + 3] ^ s[n]`, where `s[n]` is bit `n` of `seed` for n < 31."""
    if not 0 < seed < 1 << DEGREE:
        raise ValueError(f"the seed must be from 1 to 2**{DEGREE} - 1, not {seed}")
    s = (seed >> np.arange(DEGREE) & 1).astype(bool)
    stride = 1
    while len(s) < length:
        # Squaring the polynomial doubles its exponents, so longer runs can be made at once.
        while 2 * DEGREE * stride <= len(s):
            stride *= 2
        recent = s[-DEGREE * stride :]
        s = np.concatenate([s, recent[TAP * stride :] ^ recent[: -TAP * stride]])
    return s[:length]
