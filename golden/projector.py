"""From a vector of bits to a symbol. Twin: `rtl.projector`.

count[j] = popcount(row[j] ^ bits), where the rows follow one another in an LFSR's sequence
angle[j] = count[j] × scale[j] + offset[j], in fractions of a turn
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdloom.golden import lfsr
from hdloom.golden.bits import Bits, Integers, Packed, batches, pack
from hdloom.golden.hamming import all_distances

SCALE_BITS = 6


def matrix(seed: int, rows: int, inputs: int) -> Bits:
    return lfsr.sequence(seed, rows * inputs).reshape(rows, inputs)


@dataclass(frozen=True, eq=False)
class Projector:
    seed: int
    inputs: int
    """Bits in a vector."""
    scales: Integers
    """For each phase of the symbol, as are the offsets."""
    offsets: Integers

    @property
    def turn_bits(self) -> int:
        """A turn is 2 to this power. It grows as the counts' spread does, so scales stay alike."""
        return (self.inputs.bit_length() + 1) // 2 + SCALE_BITS

    @cached_property
    def _rows(self) -> Packed:
        return pack(matrix(self.seed, len(self.scales), self.inputs))

    def counts(self, vectors: Packed) -> Integers:
        near_cache = batches(len(vectors), 4 * self._rows.size)
        return np.concatenate([all_distances(vectors[each], self._rows) for each in near_cache])

    def __call__(self, vectors: Packed, bits: int) -> Integers:
        """The nearest phases of `bits` bits. Half a step rounds up."""
        angles = self.counts(vectors) * self.scales + self.offsets & (1 << self.turn_bits) - 1
        halves = angles << bits + 1 >> self.turn_bits
        return np.asarray(halves + 1 >> 1 & (1 << bits) - 1, np.int16)
