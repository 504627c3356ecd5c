"""The wired encoder, and the memory that is only wires. Twin: `rtl.wired_classifier`.

pin[j][k]   = level[feature[j][k]] > threshold[j][k]
query[j]    = table[j][pin[j][0] + 2 pin[j][1] + 4 pin[j][2] + 8 pin[j][3]]
distance[c] = popcount(query[c], query[c + C], query[c + 2C], …)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hdloom.golden import argmin
from hdloom.golden.bits import Integers, Packed, batches, pack, packed_words, unpack

PINS = 4


@dataclass(frozen=True, eq=False)
class WiredEncoder:
    """Each dimension is one look-up table, of four comparisons of a feature with a level."""

    features: Integers
    """`(dim, PINS)`: the feature that each pin looks at."""
    thresholds: Integers
    """`(dim, PINS)`: the level that it must exceed."""
    tables: NDArray[np.uint16]
    """`(dim,)`: bit `n` is the output when the pins spell `n`."""

    @property
    def dim(self) -> int:
        return len(self.tables)

    def __call__(self, levels: Integers) -> Packed:
        """Encode `(samples, features)` levels."""
        queries = np.empty((len(levels), packed_words(self.dim)), np.uint64)
        thresholds = self.thresholds.astype(levels.dtype)[..., None]
        for batch in batches(len(levels), 8 * self.dim):
            pins = (np.ascontiguousarray(levels[batch].T)[self.features] > thresholds).view(
                np.uint8
            )
            addresses = sum(pins[:, pin] << pin for pin in range(PINS))
            queries[batch] = pack((self.tables[:, None] >> addresses & 1).astype(bool).T.copy())
        return queries


@dataclass(frozen=True)
class WiredMemory:
    """Each dimension counts against one class. The classes are those of every task in turn."""

    dim: int
    row_counts: tuple[int, ...]
    """How many classes each task has."""
    offsets: Integers | None = None
    """`(tasks, rows)`, each from 0 to `class_bits`: added to the distances."""

    @property
    def class_bits(self) -> int:
        """The most dimensions that count against one class."""
        return -(-self.dim // sum(self.row_counts))

    @property
    def absent(self) -> int:
        """One more than the greatest distance. Rows that a task does not use are this far away."""
        return self.class_bits * (1 if self.offsets is None else 2) + 1

    def distances(self, queries: Packed, tasks: Integers) -> Integers:
        """`(queries, rows)`."""
        classes, rows = sum(self.row_counts), np.arange(max(self.row_counts))
        bits = np.pad(unpack(queries, self.dim), [(0, 0), (0, -self.dim % classes)])
        counts = bits.reshape(len(bits), self.class_bits, classes).sum(axis=1, dtype=np.int32)
        used = rows < np.array(self.row_counts)[tasks, None]
        columns = np.cumsum([0, *self.row_counts])[tasks, None] + rows
        own = np.take_along_axis(counts, columns * used, axis=1)
        return np.where(
            used, own if self.offsets is None else own + self.offsets[tasks], self.absent
        )

    def match(self, distances: Integers) -> argmin.Match:
        return argmin.match(distances, absent=self.absent)
