"""From a PDM microphone's bits to readings. Twin: `rtl.sensors.microphones.PdmMicrophone`."""

import numpy as np

from hdloom.golden.bits import Bits, Integers
from hdloom.golden.raw import FULL_SCALE

ORDER = 3


def decimate(bits: Bits) -> Integers:
    """A reading for each row of `(rows, ratio)` bits. Bits that are all ones read full scale.

    Three moving sums of `ratio` bits, then (−1, 6, −1) / 4 to make up for their droop.
    """
    ratio = bits.shape[1]
    kernel = np.ones(1)
    for _ in range(ORDER):
        kernel = np.convolve(kernel, np.ones(ratio))
    weights = np.pad(kernel, (0, ORDER - 1)).reshape(ORDER, ratio)[:, ::-1]
    shares = np.pad(2 * (bits @ weights.T) - weights.sum(axis=1), [(ORDER - 1, 0), (0, 0)])
    sums = sum(shares[ORDER - 1 - age :, age][: len(bits)] for age in range(ORDER))
    coarse = np.asarray(sums, np.int64) * FULL_SCALE // ratio**ORDER
    level = np.convolve(coarse, [-1, 6, -1])[: len(bits)] >> 2
    return np.asarray(level.clip(-FULL_SCALE, FULL_SCALE - 1), np.int16)
