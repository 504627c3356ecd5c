"""On-chip learning, one sample at a time. Twin: `rtl.learner`."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, Packed, bipolar, unpack
from hdloom.golden.task_key import task_key

SUM_LIMIT, VOTE = 63, 4
"""A committed task adds ±VOTE to each sum, which saturates at ±SUM_LIMIT."""

FIRST_BUNDLED = 16
"""The samples of a new class that are bundled, to start its counters."""

OPENING_SIZES, PASSES = 24, 3
"""To adapt a task, its counters start at up to the first in size, and see each sample so often."""


def wanted_lead(dim: int) -> int:
    """The lead that the error-driven update asks for."""
    return math.ceil(3 * math.sqrt(dim))


@dataclass
class LearnerState:
    """All that a learning core remembers. Each array is `(rows, dim)`."""

    counters: Integers
    """Of the task that is being learned."""
    sums: Integers
    """The keyed votes of the committed tasks. The memory is their sign."""
    row_counts: list[int]
    """For each task number."""

    @classmethod
    def empty(cls, rows: int, dim: int, tasks: int) -> Self:
        return cls(np.zeros((rows, dim), np.int16), np.zeros((rows, dim), np.int16), [rows] * tasks)

    @property
    def memory(self) -> AssociativeMemory:
        return AssociativeMemory(self.sums > 0, tuple(self.row_counts))

    def bundle(self, query: Packed, row: int) -> None:
        added = self.counters[row] + bipolar(unpack(query, self.counters.shape[1]))
        self.counters[row] = added.clip(-rules.COUNTER_LIMIT, rules.COUNTER_LIMIT)

    def correct(self, query: Packed, row: int, classes: int) -> None:
        wanted = wanted_lead(self.counters.shape[1])
        rules.correct(self.counters[:classes], query[None], np.array([row]), wanted)

    def commit(self, task: int, classes: int) -> None:
        """Vote the signs of the first `classes` rows of counters, and a filler in the others."""
        votes = np.sign(self.counters)
        votes[classes:] = 1
        keyed = VOTE * votes * bipolar(~task_key(task, self.sums.shape[1]))
        self.sums[:] = (self.sums + keyed).clip(-SUM_LIMIT, SUM_LIMIT)
        self.counters[:], self.row_counts[task] = 0, classes

    def open(self, task: int, classes: int) -> None:
        """Start the counters at a known task's rows. Their sizes differ, so bits give way one by one."""
        sizes = np.arange(self.sums.size).reshape(self.sums.shape) % OPENING_SIZES + 1
        self.counters[:] = sizes * bipolar((self.sums > 0) ^ task_key(task, self.sums.shape[1]))
        self.counters[classes:] = 0

    def revise(self, task: int, classes: int) -> None:
        """Make the signs of the first `classes` rows of counters that task's rows, by the least change."""
        wanted = (self.counters[:classes] > 0) ^ task_key(task, self.sums.shape[1])
        sums = self.sums[:classes]
        sums[:], self.row_counts[task] = (
            np.where(wanted == (sums > 0), sums, bipolar(wanted)),
            classes,
        )

    def clear(self) -> None:
        self.counters[:] = 0
