"""Many tasks in one memory. Twin: `rtl.associative_memory`.

rows[j]     = majority over tasks m of (class_vectors[m][j] ^ key[m])
distance[j] = popcount(rows[j] ^ key[task] ^ query)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hdloom.golden import argmin
from hdloom.golden.bits import Bits, Integers, Packed, batches, bipolar, pack
from hdloom.golden.hamming import hamming_distance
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

    @classmethod
    def superpose(cls, votes: Sequence[Integers], filler: int = 0) -> Self:
        """Keep the sign of the `keyed_sum`.

        A tie stores 0. Any task reads that as a bit of its own key, which favours no class.
        """
        return cls(keyed_sum(votes, filler) > 0, tuple(map(len, votes)))

    @property
    def dim(self) -> int:
        return int(self.rows.shape[1])

    def class_vectors(self, task: int) -> Bits:
        """The memory as one task sees it."""
        return self.rows[: self.row_counts[task]] ^ task_key(task, self.dim)

    def distances(self, queries: Packed, tasks: Integers) -> Integers:
        """`(queries, rows)`. A row that the query's task does not use is `dim + 1` away."""
        distances = np.full((len(queries), len(self.rows)), self.dim + 1, np.int32)
        for task in np.unique(tasks).tolist():
            rows, members = pack(self.class_vectors(task)), np.flatnonzero(tasks == task)
            for batch in batches(len(members), 32 * rows.size):
                chosen = members[batch]
                distances[chosen, : len(rows)] = hamming_distance(queries[chosen, None], rows)
        return distances

    def match(self, distances: Integers) -> argmin.Match:
        return argmin.match(distances, absent=self.dim + 1)
