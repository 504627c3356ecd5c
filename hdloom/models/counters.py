"""What each task of a binary model has counted, and how the tasks vote on its memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, bipolar
from hdloom.golden.clusters import Clusters
from hdloom.golden.task_key import task_key
from hdloom.models.file import Stored, require_shapes
from hdloom.models.rules import Rule


class TaskState(NamedTuple):
    """What lets a task go on learning. None of it is deployed."""

    counters: Integers
    """`(classes, dim)`; the task's vote in the memory."""
    tallies: Integers
    """`(classes, dim)`; the ones minus the zeros of all its samples so far."""
    samples: Integers
    """`(classes,)`."""
    clusters: Clusters | None = None
    """A summary of its queries, for the rules that rehearse them."""

    @property
    def summary(self) -> Clusters:
        """Its clusters or, if it has kept none, one for each class."""
        return self.clusters or Clusters.of_classes(self.tallies, self.samples)


_COUNTS = TaskState._fields[:3]


def votes(rule: Rule, states: Sequence[TaskState]) -> tuple[list[Integers], int]:
    """Votes of one size for every task, and the filler. Rows that were trained together need none."""
    size = rules.VOTE_SIZE
    each = [
        rules.scaled(s.counters) if rule.corrects else size * np.sign(s.counters) for s in states
    ]
    return each, 0 if rule.trains_encoder else size


def superpose(rule: Rule, states: Sequence[TaskState]) -> AssociativeMemory:
    """The memory that holds all of these tasks."""
    return AssociativeMemory.superpose(*votes(rule, states))


def keyed_states(rows: Integers, states: Sequence[TaskState]) -> list[TaskState]:
    """Give each task the counters that make a memory with the signs of these `rows`."""
    return [
        state._replace(
            counters=rows[: len(state.counters)] * bipolar(~task_key(task, rows.shape[1]))
        )
        for task, state in enumerate(states)
    ]


def dump_states(states: Sequence[TaskState]) -> Stored:
    counts = zip(_COUNTS, zip(*states, strict=True), strict=False)  # A wired memory has none.
    return {name: np.concatenate(each).astype(np.int32) for name, each in counts} | {
        f"clusters{task}.{name}": array
        for task, state in enumerate(states)
        if state.clusters
        for name, array in state.clusters._asdict().items()
    }


def restore_states(stored: Stored, row_counts: Sequence[int], dim: int) -> tuple[TaskState, ...]:
    rows, ends = sum(row_counts), np.cumsum(row_counts)[:-1]
    require_shapes(stored, counters=(rows, dim), tallies=(rows, dim), samples=(rows,))
    clusters = (_restore_clusters(stored, task, dim) for task in range(len(row_counts)))
    return tuple(
        map(TaskState, *(np.split(stored[name], ends) for name in _COUNTS), clusters, strict=True)
    )


def _restore_clusters(stored: Stored, task: int, dim: int) -> Clusters | None:
    means, sizes, rows = (f"clusters{task}.{name}" for name in Clusters._fields)
    if sizes not in stored:
        return None
    require_shapes(stored, **{means: (len(stored[sizes]), dim), rows: stored[sizes].shape})
    return Clusters(stored[means], stored[sizes], stored[rows])
