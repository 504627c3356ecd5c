"""Sorting labelled samples into tasks and classes, for any kind of training."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset, Label, per_sample
from hdloom.data.schema import Schema, Task, find_tasks
from hdloom.data.source import Data, read_data
from hdloom.errors import InputError, listed
from hdloom.golden.bits import Bits, Integers, Numbers
from hdloom.golden.task_key import MAX_TASKS

_log = logging.getLogger(__name__)

MAX_CLASSES = 4096
NORMAL, UNKNOWN = "normal", "unknown"
"""The one label of a model of normal data, and what a model answers for a sample that is unlike its data."""

Split = str | Sequence[str | Sequence[Label]]
"""Groups of labels, or the same as text: `0,1/2,3`."""


class TaskSamples(NamedTuple):
    """Samples, with the task number and the row of each."""

    schema: Schema
    x: Numbers
    tasks: Integers
    rows: Integers
    sources: Integers | None
    """A number for the recording or the document that each came from, if the data says."""
    held: Bits | None = None
    """Which of them the user has set aside for validation, if any."""
    values: NDArray[np.float64] | None = None
    """For regression, the number that each should give."""
    places: Integers | None = None
    """Where each was in the data."""

    @property
    def groups(self) -> Integers:
        """A number for each class of each task."""
        return self.tasks * MAX_CLASSES + self.rows

    def only(self, chosen: Bits) -> TaskSamples:
        return self if chosen.all() else self.at(np.flatnonzero(chosen))

    def at(self, places: Integers) -> TaskSamples:
        arrays: list[Any] = [None if each is None else each[places] for each in self[1:]]
        return TaskSamples(self.schema, *arrays)


def sort_into_tasks(
    data: Data,
    split: Split | None = None,
    *,
    task: ArrayLike | None = None,
    schema: Schema | None = None,
    target: Any = "class",
) -> TaskSamples:
    """Tasks come from `split`, `task` or the data. They extend those of a model's `schema`."""
    data = data.checked() if isinstance(data, Dataset) else read_data(data)
    if data.rate:
        raise InputError("sound files need a front end, which only a binary model has")
    schema = schema or Schema(
        sample_shape=data.sample_shape, table=data.table, tasks=(), target=target
    )
    places = np.flatnonzero(~(blank := data.blank()))
    if blank.any():
        _log.warning("Leaving out %d samples that have no measurement", blank.sum())
        task = None if task is None else per_sample("task", task, len(data))[~blank]
        data = data[~blank].checked()
    if schema.target == "normal" or (schema.target == "cluster" and not schema.tasks):
        if schema.target == "normal" and data.labels is not None:
            data, schema = _only_normal(data, schema)
        data = replace(data, labels=np.full(len(data), NORMAL))
    labels = data.require_labels()
    values, least = None, 2 if schema.target == "class" else 1
    if schema.target == "value":
        values, labels = numbers(labels), np.full(len(data), "value")
    elif not schema.tasks:
        _check_classes(data)

    given = data.tasks if task is None else per_sample("task", task, len(data))
    if split is not None and given is not None:
        raise InputError("each sample's task is already given, so there can be no --split")
    task_names = [each.name for each in schema.tasks]
    if given is not None:
        tasks = find_tasks(given, task_names)
        task_names = _extended(task_names, given[tasks < 0])
        tasks = np.where(tasks < 0, names.find(given, task_names), tasks)
    else:
        tasks = (
            _implied_tasks(schema, labels)
            if split is None
            else _groups(split, labels, len(task_names))
        )
        unused = (n for n in count(len(task_names)) if names.find(np.array([n]), task_names) < 0)
        task_names += islice(unused, max(0, int(tasks.max()) + 1 - len(task_names)))
    if len(task_names) > MAX_TASKS:
        raise InputError(f"that makes {len(task_names):,} tasks; the limit is {MAX_TASKS:,}")
    if (tasks < 0).any():
        _log.warning(
            "Leaving out the labels that are in no group: %s",
            listed(names.distinct(labels[tasks < 0])),
        )

    described, rows = [], np.zeros(len(data), np.int64)
    for number, name in enumerate(task_names):
        members = tasks == number
        classes = _extended(
            schema.tasks[number].labels if number < len(schema.tasks) else (), labels[members]
        )
        if not least <= len(classes) <= MAX_CLASSES:
            which = f"task {name!r}" if len(task_names) > 1 else "the data"
            which = (
                f"the new {which}, which --task-id could replace with an old one,"
                if schema.tasks
                else which
            )
            amount = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise InputError(
                f"{which} has {amount} ({listed(classes)}); it needs 2 to {MAX_CLASSES:,}"
            )
        rows[members] = names.find(labels[members], classes)
        _check_codes(labels[members], classes)
        described.append(Task(name=name, labels=tuple(classes)))

    spellings = [str(label) for each in described for label in each.labels]
    by_label = (schema.split or split is not None) and len(set(spellings)) == len(spellings)
    schema = schema.model_copy(update={"tasks": tuple(described), "split": by_label})
    recordings = data.recordings
    sources = None if recordings is None else np.unique(recordings, return_inverse=True)[1]
    samples = TaskSamples(
        schema, data.x, tasks, rows, sources, data.held, values, places[: len(data)]
    )
    return samples.only(tasks >= 0)


def _only_normal(data: Dataset, schema: Schema) -> tuple[Dataset, Schema]:
    """Note the training samples' labels as normal, and drop validation samples that have others."""
    labels = data.require_labels()
    normal = _extended(schema.normal_labels, labels if data.held is None else labels[~data.held])
    if len(normal) > 1:
        _log.warning("Taking all of the labels %s as normal", listed(normal))
    kept = names.find(labels, normal) >= 0
    return data[kept], schema.model_copy(update={"normal_labels": tuple(normal[:MAX_CLASSES])})


def numbers(labels: NDArray[np.generic]) -> NDArray[np.float64]:
    """Labels as the targets of a regression."""
    try:
        values = labels.astype(np.float64)
    except ValueError:
        words = [label for label in names.distinct(labels) if names.as_number(label) is None]
        raise InputError(
            f"regression needs numbers, and the labels have {listed(words, 3)}"
        ) from None
    if not np.isfinite(values).all():
        raise InputError(f"the target of sample {np.isfinite(values).argmin() + 1:,} is not finite")
    return values


def _check_classes(data: Dataset) -> None:
    """Refuse labels that are measurements, or that nearly all differ."""
    labels, column = data.require_labels(), data.table and data.table.label
    found = len(np.unique(labels))
    if (not column.exact if column else labels.dtype.kind == "f") and names.are_quantities(labels):
        advice = f"give --names {column.name!r}" if column else "make them text"
        raise InputError(
            f"the labels are {found:,} different fractions, so this is regression and not "
            f"classification; give --regress, check --label, or {advice} if they are classes"
        )
    if found > max(20, len(data) // 2):
        raise InputError(
            f"{len(data):,} samples have {found:,} labels, which is not a set of classes; check --label"
        )


def _check_codes(labels: NDArray[np.generic], classes: Sequence[Label]) -> None:
    """Refuse a short label that matches a class only when its letter case is ignored."""
    found = np.unique(labels)
    for label in found[names.find(found, classes, exact=True) < 0].tolist():
        if names.is_code(label) and names.as_number(label) is None:
            [known] = names.find(np.array([label]), classes)
            raise InputError(
                f"the label {label!r} could be the class {classes[known]!r} or a new one; "
                "spell it as the model does, or give a new class a name of its own"
            )


def _extended(known: Sequence[Label], given: NDArray[np.generic]) -> list[Label]:
    """`known`, then the names that it lacks. Whole numbers read from text stay whole numbers."""
    new = names.distinct(given[names.find(given, known) < 0])
    if known and type(known[0]) is int:
        return [
            *known,
            *(
                int(float(name)) if re.fullmatch(r"-?\d+(\.0)?", str(name)) else name
                for name in new
            ),
        ]
    return [*known, *new]


def _implied_tasks(schema: Schema, labels: NDArray[np.generic]) -> NDArray[np.int64]:
    """With `--split` a label says its task, and new labels make a new task. Otherwise there is one."""
    if schema.split:
        tasks = schema.task_of(labels)
        return np.where(tasks < 0, len(schema.tasks), tasks)
    if len(schema.tasks) > 1:
        raise InputError(
            f"the model has {len(schema.tasks)} tasks: give each sample's task, or --task-id"
        )
    return np.zeros(len(labels), np.int64)


def _groups(split: Split, labels: NDArray[np.generic], first: int) -> NDArray[np.int64]:
    """The group of each sample, counted from `first`, or −1."""
    split = [
        [label.strip() for label in group.split(",")]
        if isinstance(group, str)
        else np.atleast_1d(group).tolist()
        for group in (split.split("/") if isinstance(split, str) else split)
    ]
    if not len(split) or not all(map(len, split)):
        raise InputError("--split has an empty group")
    known = names.distinct(labels)
    group_of = np.full(len(known), -1)
    for number, group in enumerate(split, start=first):
        for label, place in zip(group, names.find(np.array(group), known), strict=True):
            if place < 0:
                raise InputError(
                    f"--split has the label {label!r}, and the data has only {listed(known)}"
                )
            if group_of[place] >= 0:
                raise InputError(f"--split has the label {label!r} twice")
            group_of[place] = number
    return group_of[names.find(labels, known)]
