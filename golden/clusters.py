"""A summary of a task's queries: the means of some clusters in each class.

It lets a model rehearse what it has learned without keeping any of its samples. This runs on the
host, so it has no twin.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Floats, Integers, Packed, batches, pack, packed_words
from hdloom.golden.hamming import all_distances
from hdloom.golden.rules import bundle

_UNIT = 127
"""The stored mean of a bit that is always 1."""

_MOST_PER_CLASS, _MOST_BYTES, _USUAL_SIZE = 256, 1 << 20, 3
_ROUNDS, _SAMPLES_PER_MEAN, _MOST_PER_MEAN = 2, 12, 32
_DETOUR = 0.2


def k_means(queries: Packed, count: int, dim: int, rng: np.random.Generator) -> Integers:
    """The cluster of each query, among at most `count`. The centre of a cluster is its majority."""
    some = rng.permutation(queries)[: _SAMPLES_PER_MEAN * count]
    centres = some[:count]
    for _ in range(_ROUNDS):
        centres = pack(bundle(some, _nearest(some, centres), count, dim) > 0)
    return np.unique(_nearest(queries, centres), return_inverse=True)[1]


def _nearest(queries: Packed, centres: Packed) -> Integers:
    some = batches(len(queries), 8 * centres.size)
    return np.concatenate([all_distances(queries[each], centres).argmin(axis=1) for each in some])


def _merged(means: Floats, sizes: Integers, count: int) -> tuple[Floats, Integers]:
    """Join the two clusters that add the least variance, until `count` are left: Ward's method."""
    if len(sizes) <= count:
        return means, sizes
    means, sizes, products = means.copy(), sizes.copy(), means @ means.T
    alive = np.ones(len(sizes), bool)
    for _ in range(len(sizes) - count):
        squares = products.diagonal()
        costs = (squares[:, None] + squares - 2 * products) / np.add.outer(1 / sizes, 1 / sizes)
        costs[~np.triu(np.outer(alive, alive), 1)] = np.inf
        kept, gone = np.unravel_index(costs.argmin(), costs.shape)
        sizes[kept], alive[gone] = sizes[kept] + sizes[gone], False
        means[kept] += (means[gone] - means[kept]) * (sizes[gone] / sizes[kept])
        products[kept] = products[:, kept] = means @ means[kept]
    return means[alive], sizes[alive]


class Clusters(NamedTuple):
    """The clusters of one task, in any order."""

    means: NDArray[np.int8]
    """`(clusters, dim)`; from −127 for a bit that is always 0 to 127 for one that is always 1."""
    sizes: Integers
    """How many samples each stands for."""
    rows: Integers
    """The class of each."""

    @classmethod
    def of_classes(cls, tallies: Integers, samples: Integers) -> Self:
        """One cluster for each class that has samples, from its ones minus its zeros."""
        rows = np.flatnonzero(samples)
        means = np.rint(tallies[rows] * (_UNIT / samples[rows, None])).astype(np.int8)
        return cls(means, samples[rows], rows)

    @classmethod
    def none(cls, dim: int) -> Self:
        return cls.of_classes(np.zeros((0, dim), np.int64), np.zeros(0, np.int64))

    def extended(
        self, queries: Packed, rows: Integers, classes: int, rng: np.random.Generator
    ) -> Self:
        """The summary of these queries too. Its size does not grow beyond a limit."""
        dim, parts = self.means.shape[1], []
        most = int(np.clip(_MOST_BYTES // (classes * dim), 1, _MOST_PER_CLASS))
        for row in range(classes):
            means, sizes = self.means[self.rows == row], self.sizes[self.rows == row]
            if len(members := np.flatnonzero(rows == row)):
                some = queries[rng.permutation(members)[: _MOST_PER_MEAN * most]]
                found = k_means(some, min(most, -(-len(some) // _USUAL_SIZE)), dim, rng)
                new = self.of_classes(bundle(some, found, found.max() + 1, dim), np.bincount(found))
                means = np.vstack([means, new.means])
                sizes = np.append(sizes, new.sizes * len(members) // len(some))
            joined, sizes = _merged(means.astype(np.float32), sizes, most)
            parts.append((np.rint(joined).astype(np.int8), sizes, np.full(len(sizes), row)))
        return type(self)(*map(np.concatenate, zip(*parts, strict=True)))

    def prototypes(self, per_class: int) -> Packed:
        """A few typical queries of each class."""
        classes = (self.rows == row for row in np.unique(self.rows))
        means = (
            _merged(self.means[own].astype(np.float32), self.sizes[own], per_class)[0]
            for own in classes
        )
        return pack(np.vstack([*means]) > 0)

    def rehearse(self, count: int, rng: np.random.Generator) -> tuple[Packed, Integers]:
        """Made-up queries and their classes, in about the proportions of the real ones.

        Each is drawn bit by bit from a cluster's means, moved a little towards another cluster,
        since real samples too stray towards their neighbours.
        """
        dim = self.means.shape[1]
        shares = self.sizes / self.sizes.sum()
        own, other = rng.choice(len(shares), (2, count), p=shares)
        queries = np.empty((count, packed_words(dim)), np.uint64)
        for batch in batches(count, 8 * dim):
            means = self.means[own[batch]].astype(np.float32)
            detours = _DETOUR * rng.random((len(means), 1), np.float32)
            means += detours * (self.means[other[batch]] - means)
            queries[batch] = pack(rng.integers(-_UNIT, _UNIT, means.shape, np.int8) < means)
        return queries, self.rows[own]
