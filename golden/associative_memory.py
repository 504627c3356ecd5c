"""Many tasks in one memory. Twin: `rtl.associative_memory`.

rows[j]     = majority over tasks m of (class_vectors[m][j] ^ key[m])
distance[j] = popcount(rows[j] ^ key[task] ^ query)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from hdloom.golden import argmin
from hdloom.golden.bits import Bits, Integers, Packed, batches, bipolar, pack
from hdloom.golden.hamming import all_distances
from hdloom.golden.task_key import task_key


def keyed_sum(votes: Sequence[Integers], filler: int = 0) -> Integers:
    """Sum each task's signed `(classes, dim)` votes, bound to its key.

    A task votes `filler` in the rows that it does not use. Otherwise those rows would hold the other
    tasks more clearly than the shared rows do, and would win too often.
    """
    rows, dim = max(map(len, votes)), votes[0].shape[1]
    total = np.zeros((rows, dim), np.int64)
    for task, vote in enumerate(votes):
        key = bipolar(~task_key(task, dim)).astype(np.int64)
        total[: len(vote)] += vote * key
        total[len(vote) :] += filler * key
    return total


@dataclass(frozen=True)
class AssociativeMemory:
    rows: Bits
    """`(rows, dim)`."""
    row_counts: tuple[int, ...]
    """How many rows each task uses, from row 0 up."""
    finer: tuple[Bits, ...] = ()
    """For weights of several bits, the planes below `rows`. Each counts half as much as the last."""
    offsets: Integers | None = None
    """`(tasks, rows)`, each from 0 to `dim`: added to the distances, so that rare classes can win."""

    @classmethod
    def superpose(cls, votes: Sequence[Integers], filler: int = 0) -> Self:
        """Keep the sign of the `keyed_sum`.

        A tie stores 0. Any task reads that as a bit of its own key, which favours no class.
        """
        return cls(keyed_sum(votes, filler) > 0, tuple(map(len, votes)))

    @property
    def dim(self) -> int:
        return int(self.rows.shape[1])

    @property
    def absent(self) -> int:
        """One more than the greatest distance. Rows that a task does not use are this far away."""
        return self.dim * ((2 << len(self.finer)) - (self.offsets is None)) + 1

    def class_vectors(self, task: int) -> Bits:
        """The memory as one task sees it."""
        return self.rows[: self.row_counts[task]] ^ task_key(task, self.dim)

    def distances(self, queries: Packed, tasks: Integers) -> Integers:
        """`(queries, rows)`."""
        distances = np.full((len(queries), len(self.rows)), self.absent, np.int32)
        for task in np.unique(tasks).tolist():
            count, members = self.row_counts[task], np.flatnonzero(tasks == task)
            planes = pack(np.stack([self.rows, *self.finer])[:, :count] ^ task_key(task, self.dim))
            for batch in batches(len(members), 32 * min(planes.size, count + planes.shape[2] ** 2)):
                chosen = members[batch]
                each = (all_distances(queries[chosen], plane) for plane in planes)
                distances[chosen, :count] = reduce(lambda high, low: 2 * high + low, each)
            if self.offsets is not None:
                distances[members, :count] += self.offsets[task, :count]
        return distances

    def match(self, distances: Integers) -> argmin.Match:
        return argmin.match(distances, absent=self.absent)
