"""Fitting what follows a memory: offsets, probabilities, and the limit beyond which a sample is unknown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from hdloom.data import names
from hdloom.data.dataset import Label
from hdloom.data.tasks import UNKNOWN, TaskSamples
from hdloom.errors import InputError, check_range, listed
from hdloom.golden.bits import Integers, Packed, batches, packed_words
from hdloom.golden.heads import Unknown
from hdloom.models.binary import BinaryModel
from hdloom.models.calibration import fit_offsets, fit_temperature
from hdloom.models.counters import TaskState

_USUAL_SHARE, _REHEARSED, _LEAST_REHEARSED = 0.05, 10_000, 100
_PROTOTYPES, _MOST_PER_CLASS, _LEAST_PER_CLASS = 96, 16, 2
MIN_RAIL_LEVELS = 8
"""With fewer levels, two cannot be spared for readings beyond the training range."""


class Heads(NamedTuple):
    """What a model should answer, beyond its nearest class. They are `train`'s options of these names."""

    reject: float | None = None
    balanced: bool = False
    one_class: bool = False
    clusters: int | None = None
    regress: bool = False

    @property
    def target(self) -> Literal["class", "normal", "cluster", "value"]:
        if self.one_class or self.regress:
            return "normal" if self.one_class else "value"
        return "class" if self.clusters is None else "cluster"

    @property
    def share(self) -> float | None:
        """Of samples like those of training, how many are to be `unknown`."""
        return _USUAL_SHARE if self.reject is None and self.one_class else self.reject

    def check(self) -> None:
        """Refuse heads that exclude each other."""
        given = [
            f"--{name.replace('_', '-')}"
            for name, value in self._asdict().items()
            if value is not None and value is not False
        ]
        if len([each for each in given if each != "--reject"]) > 1 or (self.regress and given[1:]):
            raise InputError(f"{' and '.join(given)} exclude each other")
        if self.reject is not None and not 0 < self.reject <= 0.5:
            raise InputError(f"--reject is a share above 0 and up to 0.5, not {self.reject}")
        check_range("--clusters", 2 if self.clusters is None else self.clusters, 2, 256)

    def check_samples(self, samples: TaskSamples) -> None:
        """Refuse data from which these heads cannot be made."""
        if self.target != "class" and len(samples.schema.tasks) > 1:
            raise InputError(
                "--one-class, --clusters and --regress take one task, and the data has several"
            )
        if samples.values is not None and not np.ptp(samples.values):
            raise InputError(
                f"every target is {samples.values[0]:g}, so there is nothing to regress"
            )
        if self.share:
            check_labels(samples.schema.labels)

    def check_enough(self, held: int) -> None:
        """Refuse to set a limit from too few held-out samples."""
        if self.share and held < (needed := math.ceil(1 / self.share) - 1):
            raise InputError(
                f"a limit that rejects {self.share:g} takes {needed:,} held-out samples, and there "
                f"are {held:,}; give more data, or a larger --reject"
            )


def check_labels(labels: Sequence[Label]) -> None:
    """Refuse a class that could not be told from the answer `unknown`."""
    if taken := [label for label in labels if names.caseless(label) == UNKNOWN]:
        raise InputError(
            f"a class is already called {listed(taken)}; rename it, or leave out --reject"
        )


def prototypes(states: Sequence[TaskState], dim: int) -> Packed:
    """Typical queries of every class of every task. A wired memory has no states, and so none."""
    classes = max(1, sum(len(state.samples) for state in states))
    per_class = int(np.clip(_PROTOTYPES // classes, _LEAST_PER_CLASS, _MOST_PER_CLASS))
    each = [state.clusters.prototypes(per_class) for state in states if state.clusters]
    return np.concatenate([np.zeros((0, packed_words(dim)), np.uint64), *each])


def with_offsets(
    model: BinaryModel, queries: Packed, tasks: Integers, rows: Integers
) -> BinaryModel:
    """The model with offsets under which each class of these samples weighs the same."""
    memory = replace(model.memory, offsets=None)
    offsets = np.zeros((len(memory.row_counts), max(memory.row_counts)))
    for task, count in enumerate(memory.row_counts):
        own = tasks == task
        if len(np.unique(rows[own])) == count:
            distances = memory.distances(queries[own], tasks[own])[:, :count]
            offsets[task, :count] = fit_offsets(distances, rows[own])
    return _offset_by(model, offsets)


def reweighted(model: BinaryModel, weights: Mapping[Label, float]) -> BinaryModel:
    """The model, as if each of these classes were so many times as common."""
    if strange := [label for label in weights if label not in model.classes]:
        raise InputError(
            f"there is a weight for {listed(strange)}, but the classes are {listed(model.classes)}"
        )
    if not all(0 <= weight < math.inf for weight in weights.values()):
        raise InputError("a class's weight must be a number, and not negative")
    offsets = np.zeros((len(model.schema.tasks), max(model.schema.row_counts)))
    for own, task in zip(offsets, model.schema.tasks, strict=True):
        costs = -np.log([max(weights.get(label, 1), 1e-300) for label in task.labels])
        own[: len(costs)] = (model.temperature or 1) * (costs - costs.min())
    return _offset_by(model, offsets)


def _offset_by(model: BinaryModel, offsets: np.typing.NDArray[np.float64]) -> BinaryModel:
    most = replace(model.memory, offsets=None).absent - 1
    whole = np.rint(offsets).clip(0, most).astype(np.int32)
    return replace(model, memory=replace(model.memory, offsets=whole))


def calibrated(
    model: BinaryModel, heads: Heads, samples: TaskSamples, queries: Packed
) -> BinaryModel:
    """The model with its offsets, its temperature and its limit fitted to these samples."""
    if heads.regress:
        return model
    if heads.balanced:
        model = with_offsets(model, queries, samples.tasks, samples.rows)
    memory = model.memory
    distances = memory.distances(queries, samples.tasks)
    model = replace(model, temperature=fit_temperature(distances, samples.rows, memory.absent))
    if not heads.share:
        return model
    levels, typical = model.quantiser.levels, prototypes(model.states, model.dim)
    has_rails = levels >= MIN_RAIL_LEVELS and not model.schema.is_text
    weighs_lead = bool(len(typical)) and min(memory.row_counts) > 1
    head = Unknown(0, typical, weighs_lead, (levels - 1) * has_rails, float(heads.share))
    limit = _limit(model, head, _inputs(model, samples), queries, samples.tasks)
    return replace(model, unknown=replace(head, limit=limit))


def _inputs(model: BinaryModel, samples: TaskSamples) -> Integers:
    some = batches(len(samples.x), model.core_inputs)
    return np.concatenate([model.to_core(samples.x[each]) for each in some])


def _limit(
    model: BinaryModel, head: Unknown, inputs: Integers, queries: Packed, tasks: Integers
) -> int:
    """The novelty that the head's share of samples like these will exceed."""
    memory = model.memory
    match = memory.match(memory.distances(queries, tasks))
    novelty = np.sort(head.novelty(inputs, queries, match, model.dim, memory.absent))
    # Samples on a rail are unknown whatever the limit, and must not raise it.
    most = head.most(model.dim, memory.absent)
    novelty = novelty[novelty < most] if novelty[0] < most else novelty[:1] - 1
    # As in conformal prediction, a new sample is as likely to fall in any of the gaps between these.
    return int(novelty[min(len(novelty), math.ceil((1 - head.share) * (len(novelty) + 1))) - 1])


def inherited(
    model: BinaryModel, trial: BinaryModel, samples: TaskSamples, queries: Packed
) -> BinaryModel:
    """A model of all the `samples`, with the heads that held-out ones gave a `trial` model.

    Offsets are halfway to those that suit its own samples, which are far more but flatter it.
    """
    if trial.memory.offsets is not None:
        own = with_offsets(model, queries, samples.tasks, samples.rows).memory.offsets
        model = _offset_by(model, np.add(trial.memory.offsets, np.asarray(own)) / 2)
    unknown = trial.unknown and replace(
        trial.unknown, prototypes=prototypes(model.states, model.dim)
    )
    return replace(model, unknown=unknown, temperature=trial.temperature)


def refitted(model: BinaryModel, old: BinaryModel, rng: np.random.Generator) -> BinaryModel:
    """A model that has learned more than `old`, with heads that cover all that it now knows."""
    if old.memory.offsets is not None:
        made = [state.summary.rehearse(_REHEARSED, rng) for state in model.states]
        queries, rows = map(np.concatenate, zip(*made, strict=True))
        model = with_offsets(model, queries, np.arange(len(made)).repeat(_REHEARSED), rows)
    if old.unknown:
        check_labels(model.schema.labels)
        model = replace(
            model, unknown=replace(old.unknown, prototypes=prototypes(model.states, model.dim))
        )
    return model


def recalibrated(
    model: BinaryModel,
    trial: BinaryModel,
    old: BinaryModel,
    lesson: tuple[TaskSamples, Packed],
    rng: np.random.Generator,
) -> BinaryModel:
    """`model`, with a temperature and a limit that suit the classes and tasks that `old` lacked.

    `trial` is the same but for the `lesson`'s held-out samples. Made-up queries stand in for old ones.
    """
    (samples, queries), memory = lesson, trial.memory
    share = len(queries) / sum(state.samples.sum() for state in trial.states)
    counts = [max(_LEAST_REHEARSED, int(share * state.samples.sum())) for state in old.states]
    made = [state.summary.rehearse(n, rng) for state, n in zip(old.states, counts, strict=True)]
    former = np.arange(len(made)).repeat(counts)
    every, rows = map(np.concatenate, zip(*made, (queries, samples.rows), strict=True))
    if old.temperature is not None:
        distances = memory.distances(every, np.concatenate([former, samples.tasks]))
        model = replace(model, temperature=fit_temperature(distances, rows, memory.absent))
    if not (model.unknown and trial.unknown and old.unknown):
        return model
    limit = _limit(trial, trial.unknown, _inputs(trial, samples), queries, samples.tasks)
    if made:  # Made-up queries are too typical to set a limit, but they show how far it must move.
        stand_ins = np.ones((len(former), 1), np.int64), every[: len(former)], former
        moved = _limit(trial, trial.unknown, *stand_ins) - _limit(old, old.unknown, *stand_ins)
        limit = max(limit, old.unknown.limit + moved)
    most = model.unknown.most(model.dim, memory.absent)
    return replace(model, unknown=replace(model.unknown, limit=int(np.clip(limit, 0, most - 1))))
