"""Lessons in the learner's own arithmetic, which a board and its golden model take alike."""

import logging
from collections.abc import Callable
from typing import Protocol

import numpy as np

from hdloom.binary import counting, heads
from hdloom.data.sampling import rank_in_group
from hdloom.data.tasks import TaskSamples
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, Packed, batches
from hdloom.golden.learner import FIRST_BUNDLED, PASSES, LearnerState
from hdloom.models.binary import BinaryModel

_log = logging.getLogger(__name__)


class Pupil(Protocol):
    """A learner. `golden.learner.LearnerState` defines what each command does."""

    def bundle(self, samples: Integers, rows: Integers, /) -> None: ...

    def correct(self, samples: Integers, rows: Integers, classes: int, /) -> None: ...

    def commit(self, task: int, classes: int, /) -> None: ...

    def open(self, task: int, classes: int, /) -> None: ...

    def revise(self, task: int, classes: int, /) -> None: ...

    def clear(self) -> None: ...

    def read(self) -> LearnerState: ...


class GoldenPupil:
    """The golden model of a learner. Its samples are queries."""

    def __init__(self, state: LearnerState) -> None:
        self._state, self.clear = state, state.clear
        self.commit, self.open, self.revise = state.commit, state.open, state.revise

    def bundle(self, queries: Integers, rows: Integers) -> None:
        for query, row in zip(queries, rows.tolist(), strict=True):
            self._state.bundle(query, row)

    def correct(self, queries: Integers, rows: Integers, classes: int) -> None:
        for query, row in zip(queries, rows.tolist(), strict=True):
            self._state.correct(query, row, classes)

    def read(self) -> LearnerState:
        return self._state


def taught(
    pupil: Pupil,
    inputs: Callable[[Integers], Integers],
    model: BinaryModel,
    samples: TaskSamples,
    queries: Packed,
    rng: np.random.Generator,
) -> BinaryModel:
    """The model that a `pupil` holds, who knew `model` and has been taught each task of `samples`.

    `inputs` gives the samples at some places, in the pupil's form. A task that it knows is adapted.
    """
    rule, states, row_counts = model.learning_rule(), list(model.states), samples.schema.row_counts
    for task in np.unique(samples.tasks).tolist():
        members, classes = rng.permutation(np.flatnonzero(samples.tasks == task)), row_counts[task]
        known, rows = len(states[task].counters) if task < len(states) else 0, samples.rows[members]
        if known:
            pupil.open(task, known)
        # Counters saturate, so a few samples of each new class set them going and the rest correct them.
        few = FIRST_BUNDLED if rule.corrects or known else len(rows)
        if len(first := members[(rank_in_group(rows) < few) & (rows >= known)]):
            pupil.bundle(inputs(first), samples.rows[first])
        passes = [rng.permutation(members) for _ in range(PASSES if known else rule.corrects)]
        order = np.concatenate([members[:0], *passes])
        for batch in batches(len(order), 1 << 14):
            _log.info("Teaching task %d: %d%%", task, 100 * batch.start // len(order))
            pupil.correct(inputs(order[batch]), samples.rows[order[batch]], classes)

        counters = pupil.read().counters[:classes].astype(np.int64)
        state = counting.tallied(queries[members], rows, classes, model.dim)
        if known:
            pupil.revise(task, classes)
            pupil.clear()
            state = counting.joined(states[task], state)._replace(counters=2 * counters - 1)
        else:
            pupil.commit(task, classes)
            state = state._replace(counters=8 * np.sign(counters))
        states[task : task + 1] = [
            counting.summarised(state, queries[members], rows, rng) if state.clusters else state
        ]
    memory = AssociativeMemory(pupil.read().memory.rows[: max(row_counts)], row_counts)
    return heads.refitted(model.grown(samples.schema, states, memory), model, rng)


def adapted(
    model: BinaryModel, samples: TaskSamples, queries: Packed, rng: np.random.Generator
) -> BinaryModel:
    """What a board would make of these samples, worked out on the host."""
    row_counts = samples.schema.row_counts
    pupil = GoldenPupil(model.learner_state(len(row_counts), max(row_counts)))
    return taught(pupil, queries.__getitem__, model, samples, queries, rng)
