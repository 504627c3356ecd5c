"""Sequences: permutation, n-grams and their majority. Twin: `rtl.ngram`.

gram[t] = step[t] ^ permute(step[t - 1], 1) ^ … ^ permute(step[t - n + 1], n - 1)
query   = majority over t of gram[t]
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from hdloom.golden.bits import Bits, Integers, Packed, batches, pack, packed_words, unpack
from hdloom.golden.counting import count_planes
from hdloom.golden.encoder import Encoder
from hdloom.golden.task_key import task_key

BLANK = 0
"""A symbol that is skipped. It pads a short sequence."""


def permute(bits: Bits, shift: int = 1) -> Bits:
    """Rotate towards higher indices."""
    return np.roll(bits, shift, axis=-1)


def majority(vectors: Packed, counts: Integers, dim: int) -> Packed:
    """Of each sample's `counts` vectors; `(vectors, samples, words)` is zero after them.

    A tie gives 1 in the odd dimensions: the result is `2 * ones + odd > count`.
    """
    odd, above = pack(np.arange(dim) % 2 == 1), np.zeros(vectors.shape[1:], np.uint64)
    for place, plane in enumerate([odd, *count_planes(vectors)]):
        above = np.where(counts[:, None] >> place & 1, above & plane, above | plane)
    return above


@dataclass(frozen=True)
class NGramEncoder:
    """A sample is `steps` rows for the encoder `step`, or `steps` symbols if that is `None`.

    Symbol `s` has the vector `task_key(s)`, so an alphabet takes no memory.
    """

    dim: int
    n: int
    steps: int
    step: Encoder | None = None

    def __call__(self, inputs: Integers) -> Packed:
        """Encode `(samples, steps)` symbols, or `(samples, steps * features)` levels."""
        queries = np.empty((len(inputs), packed_words(self.dim)), np.uint64)
        for batch in batches(len(inputs), self.steps * self.dim // 8 if self.step else self.steps):
            queries[batch] = self._bundled(*self._looked_up(inputs[batch]))
        return queries

    def _looked_up(self, inputs: Integers) -> tuple[Bits, Integers, Integers]:
        """Some vectors; which of them each step has, blanks last; and each sample's length."""
        if self.step:
            vectors = unpack(self.step(inputs.reshape(-1, self.step.features)), self.dim)
            which = np.arange(len(vectors)).reshape(-1, self.steps)
            return vectors, which, np.full(len(inputs), self.steps)
        symbols = np.flatnonzero(np.bincount(inputs.ravel()))
        vectors = np.stack([task_key(symbol, self.dim) for symbol in symbols.tolist()])
        moved = np.take_along_axis(inputs, np.argsort(inputs == BLANK, 1, kind="stable"), 1)
        return vectors, np.searchsorted(symbols, moved), (inputs != BLANK).sum(axis=1)

    def _bundled(self, vectors: Bits, which: Integers, lengths: Integers) -> Packed:
        # The last row of each table is zero, for the steps past the end of a short sample.
        tables = [np.pad(pack(permute(vectors, age)), [(0, 1), (0, 0)]) for age in range(self.n)]
        counts, by_length = (lengths - self.n + 1).clip(min=0), np.argsort(lengths)
        queries = np.empty((len(which), tables[0].shape[1]), np.uint64)
        for batch in batches(len(which), int(lengths.mean() + 1) * (self.dim // 4 + 1)):
            chosen = by_length[batch]
            times = np.arange(max(1, counts[chosen].max()))[:, None]
            terms = (
                table[np.where(times < counts[chosen], which[chosen, times + self.n - 1 - age], -1)]
                for age, table in enumerate(tables)
            )
            queries[chosen] = majority(reduce(np.bitwise_xor, terms), counts[chosen], self.dim)
        return queries
