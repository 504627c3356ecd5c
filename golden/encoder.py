"""The record encoder. Twin: `rtl.encoder`.

The textbook form is `majority over i of (ID[i] ^ Level[q[i]])`. Each dimension of the level table
flips once, above level `flip[j]`, so with the first level vector folded into the IDs that is

    count[j] = popcount(ids[j] ^ (q > flip[j]))
    query[j] = count[j] > threshold[j]
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hdloom.golden import lfsr
from hdloom.golden.bits import Bits, Floats, Integers, Packed, batches, bipolar, pack, packed_words
from hdloom.golden.counting import exceeds

_SEGMENT_STEP = 64


def even_segments(dim: int, levels: int, *, flipping: int | None = None) -> tuple[int, ...]:
    """Share `flipping` dimensions (by default all) among the steps between levels.

    Where that costs little, segments end on a multiple of a power of two. Hardware then needs no
    extra pass for a group of dimensions that spans two of them.
    """
    flipping = dim if flipping is None else flipping
    step = min(_SEGMENT_STEP, 1 << max(0, (flipping // (levels - 1)).bit_length() - 4))
    ends = np.arange(levels - 1) * flipping // (levels - 1) // step * step
    return tuple(np.diff([*ends, flipping, dim]).tolist())


@dataclass(frozen=True)
class Encoder:
    features: int
    segments: tuple[int, ...]
    """For each level, how many dimensions flip above it. Those of the top level never flip."""
    ids: int | Bits
    """`(dim, features)` bits, or the seed of a sequence `s` with `ids[j][i] = s[i + j]`."""
    thresholds: Integers
    """`(dim,)`, each from 0 to `features`."""
    order: Integers | None = None
    """To scatter the levels among the dimensions, the one that goes to each place in a query."""

    @classmethod
    def random(cls, features: int, segments: tuple[int, ...], rng: np.random.Generator) -> Self:
        """LFSR IDs and a plain majority. Each dimension has its own fixed way to break a tie."""
        seed = lfsr.random_seed(rng)
        return cls(features, segments, seed, (features - rng.integers(2, size=sum(segments))) // 2)

    @property
    def dim(self) -> int:
        return len(self.thresholds)

    @cached_property
    def id_bits(self) -> Bits:
        if not isinstance(self.ids, int):
            return self.ids
        s = lfsr.sequence(self.ids, self.dim + self.features - 1)
        return np.lib.stride_tricks.sliding_window_view(s, self.features)

    def scattered(self, rng: np.random.Generator) -> Self:
        """For n-grams, which bind each dimension to its neighbours: those should flip elsewhere."""
        return replace(self, ids=self.id_bits, order=rng.permutation(self.dim))

    def calibrated(self, levels: Integers, rng: np.random.Generator) -> Self:
        """Move each threshold to a random place among the middle counts of these samples.

        At the median itself, few features would give only a few different bits, over and over.
        """
        thresholds = np.empty(self.dim, np.int64)
        for dims, level, weights, ones in self._blocks(len(levels)):
            counts = np.sort(weights @ (levels > level).T.astype(np.float32) + ones[:, None])
            ranks = (len(levels) * rng.uniform(0.2, 0.8, (len(counts), 1))).astype(np.int64)
            middle = np.take_along_axis(counts, ranks, axis=1)
            below, above = (counts < middle).sum(axis=1), (counts > middle).sum(axis=1)
            thresholds[dims] = middle[:, 0] - (rng.random(len(counts)) * (below + above) < below)
        return replace(self, thresholds=thresholds)

    def __call__(self, levels: Integers) -> Packed:
        """Encode `(samples, features)` levels."""
        queries = np.empty((len(levels), packed_words(self.dim)), np.uint64)
        for batch in batches(len(levels), max(self.dim, self.features) // 4 + 1):
            bits = np.empty((len(levels[batch]), self.dim), bool)
            for dims, level, weights, ones in self._blocks(len(bits)):
                limits = self.thresholds[dims] - ones
                exceeds(levels[batch] > level, weights.T, limits, out=bits[:, dims])
            queries[batch] = pack(bits if self.order is None else bits[:, self.order])
        return queries

    def _blocks(self, samples: int) -> Iterator[tuple[slice, int, Floats, Integers]]:
        """Runs of dimensions that share a plane, with `count = weights @ plane + ones`.

        The products are small whole numbers, which float32 holds exactly.
        """
        start = 0
        for level, size in enumerate(self.segments):
            for run in batches(size, max(samples, self.features)):
                dims = slice(start + run.start, start + min(size, run.stop))
                ids = self.id_bits[dims]
                yield dims, level, bipolar(~ids).astype(np.float32), np.count_nonzero(ids, axis=1)
            start += size
