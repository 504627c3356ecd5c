"""Sorting labelled samples into tasks and classes, for any kind of training."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset, Label, Numbers
from hdloom.data.source import read_data
from hdloom.errors import InputError, some
from hdloom.golden.bits import Integers
from hdloom.golden.task_key import MAX_TASKS
from hdloom.model import Data, Schema, Task

_log = logging.getLogger(__name__)

MAX_CLASSES = 4096

Split = str | Sequence[Sequence[Label]]
"""Groups of labels, or the same as text: `0,1/2,3`."""


class Sorted(NamedTuple):
    """Samples, with the task number and the row of each."""

    schema: Schema
    x: Numbers
    tasks: Integers
    rows: Integers


def sort_into_tasks(data: Data, split: Split | None = None) -> Sorted:
    """Tasks come from `split`, or else from the data, or else there is one."""
    data = data if isinstance(data, Dataset) else read_data(data)
    labels = data.require_labels()
    known = names.distinct(labels)
    if len(known) > max(20, len(data) // 2) or (len(known) > MAX_CLASSES and data.tasks is None):
        raise InputError(
            f"{len(data):,} samples have {len(known):,} different labels, which looks like a measurement "
            f"and not a class; check --label (the limit is {MAX_CLASSES:,} classes)"
        )

    if split is not None:
        if data.tasks is not None:
            raise InputError(
                "the data already says which task each sample is in, so it takes no --split"
            )
        tasks = _groups(split, labels, known)
        if (tasks < 0).any():
            _log.warning(
                "Leaving out the labels that are in no group: %s",
                some(names.distinct(labels[tasks < 0])),
            )
            data, labels, tasks = data[tasks >= 0], labels[tasks >= 0], tasks[tasks >= 0]
        task_names: Sequence[Label] = range(tasks.max() + 1)
    elif data.tasks is not None:
        task_names = names.distinct(data.tasks)
        tasks = names.find(data.tasks, task_names)
    else:
        task_names, tasks = [0], np.zeros(len(data), np.int64)
    if len(task_names) > MAX_TASKS:
        raise InputError(f"the data has {len(task_names):,} tasks; the limit is {MAX_TASKS:,}")

    described, rows = [], np.empty(len(data), np.int64)
    for number, name in enumerate(task_names):
        members = tasks == number
        task = Task(name=name, labels=names.distinct(labels[members]))
        if not 2 <= len(task.labels) <= MAX_CLASSES:
            which = f"task {name!r}" if len(task_names) > 1 else "the data"
            found = "only one class" if len(task.labels) == 1 else f"{len(task.labels):,} classes"
            raise InputError(
                f"{which} has {found} ({some(task.labels)}); it needs 2 to {MAX_CLASSES:,}"
            )
        rows[members] = names.find(labels[members], task.labels)
        described.append(task)
    schema = Schema(
        sample_shape=data.sample_shape,
        table=data.table,
        tasks=tuple(described),
        split=split is not None,
    )
    return Sorted(schema, data.x, tasks, rows)


def _groups(split: Split, labels: NDArray[np.generic], known: Sequence[Label]) -> NDArray[np.int64]:
    """The group of each sample, or −1."""
    if isinstance(split, str):
        split = [[label.strip() for label in group.split(",")] for group in split.split("/")]
    group_of = np.full(len(known), -1)
    for number, group in enumerate(split):
        if not len(group):
            raise InputError("--split has an empty group")
        for label, place in zip(group, names.find(np.array(group), known), strict=True):
            if place < 0:
                raise InputError(
                    f"--split has the label {label!r}, and the data has only {some(known)}"
                )
            if group_of[place] >= 0:
                raise InputError(f"--split has the label {label!r} twice")
            group_of[place] = number
    return group_of[names.find(labels, known)]


def medians(x: Numbers) -> NDArray[np.float64]:
    """Each feature's median, not counting missing values; 0 if it has no others."""
    present = (column[~np.isnan(column)] for column in x.T.astype(np.float64))
    return np.array([np.median(values) if len(values) else 0.0 for values in present])
