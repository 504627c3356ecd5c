"""Reading data in the form in which a model, or one block of it, was trained."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset, Label, Table, per_sample
from hdloom.data.matching import from_columns, rearranged
from hdloom.data.ranges import Bounds, mostly_outside
from hdloom.data.schema import Schema, find_tasks
from hdloom.data.source import Data, read_data
from hdloom.data.windows import windows
from hdloom.errors import InputError, listed
from hdloom.files import StrPath
from hdloom.golden.bits import Integers

_log = logging.getLogger(__name__)

Input = ArrayLike | Data | Mapping[str, ArrayLike | Data]
"""Samples in any form. A Bridge network also takes those of some of its blocks, by name."""


@dataclass(frozen=True)
class Reader:
    """What the training data was like, and so how to read and check more of it."""

    schema: Schema
    fill: NDArray[np.float64]
    """What stands in for a missing value of each feature: its median in training."""
    bounds: Bounds | None = field(default=None, kw_only=True)
    """The range of each feature in training, if that is known."""

    @property
    def features(self) -> int:
        return len(self.fill)

    @property
    def layout(self) -> Table | int:
        """How its data is laid out, for `read_data`'s `like`: as a table, or as so many columns."""
        schema = self.schema
        return schema.table or (schema.sample_shape[-1] if schema.stride else self.features)

    @property
    def classes(self) -> list[Label]:
        """The labels of all tasks, once each: the columns of `decision_function` and `predict_proba`."""
        return list(dict.fromkeys(self.schema.labels))

    @property
    def rejects(self) -> bool:
        """Whether it can answer `unknown`, which is the row after the last."""
        return False

    def read(self, x: Input, task: ArrayLike | None, *, labelled: bool) -> tuple[Dataset, Integers]:
        """The samples, checked against the model, and the task number of each."""
        data = self.samples(x, labelled=self.needs_labels(task, labelled), part="test")
        self.check_values(data)
        if (blank := data.blank()).any():
            raise InputError(
                f"sample {blank.argmax() + 1:,} of {len(data):,} has no measurement that the model "
                "can use; fill it in or remove it"
            )
        return data, self._task_numbers(data, task)

    def check_values(self, data: Dataset) -> None:
        """Refuse labels that must be another column, and warn of values unlike those of training."""
        by_position = data.table and not data.table.named and data.labels is not None
        if by_position and self.schema.target == "class" and not self.rejects:
            found = np.unique(data.require_labels())
            is_numbers = len(found) > 1 and None not in map(names.as_number, found.tolist())
            if is_numbers and (names.find(found, self.classes) < 0).all():
                raise InputError(
                    f"by position, the labels would be {listed(found.tolist(), 3)}, which are not the "
                    "model's; if the file has a column too many, remove it or add a header"
                )
        for column, values in data.unknown.items():
            _log.warning("The model does not know %s in column %r", listed(values), column)
        if self.bounds is not None and (outside := mostly_outside(data.x, self.bounds)).any():
            _log.warning(
                "Most values of %s lie outside the range of the training data; check their units",
                listed(self.schema.feature_names(outside)),
            )

    def arranged(self, x: Input, *, labelled: bool, part: str) -> Dataset:
        """Data with the model's own columns, from an array, a data set or a file."""
        table = self.schema.table
        if isinstance(x, Mapping):
            raise InputError("only a Bridge network has blocks, and each takes its own data")
        if isinstance(x, str | os.PathLike):
            data = self.read_data(x, labelled=labelled, part=part)
        else:
            data = x if isinstance(x, Dataset) else from_columns(x, table)
        if data.checked().is_text != self.schema.is_text:
            ours, theirs = ("numbers", "text") if data.is_text else ("text", "numbers")
            raise InputError(f"the model takes {ours}, and the data is {theirs}")
        return rearranged(data, table) if table else data

    def samples(self, x: Input, *, labelled: bool, part: str) -> Dataset:
        """Samples in the model's own layout, from an array, a data set or a file."""
        data = self.shaped(self.arranged(x, labelled=labelled, part=part), training=part == "train")
        wanted, found = (
            tuple(size for size in each.sample_shape if size > 1) for each in (self.schema, data)
        )
        if len(wanted) > 1 and len(found) > 1 and wanted != found:
            raise InputError(f"the model takes samples of the shape {wanted}, not {found}")
        if (features := data.x.shape[1]) != self.features:
            raise InputError(
                f"the model takes {self.features} features, and the data has {features}"
            )
        return data

    def read_data(self, source: StrPath, **options: Any) -> Dataset:
        """`hdloom.read_data`, for a file that is laid out like this model's training data."""
        return read_data(source, like=self.layout, signal=bool(self.schema.stride), **options)

    def shaped(self, data: Dataset, *, training: bool) -> Dataset:
        """The data as samples. Those of a signal are windows of its rows."""
        if data.rate:
            raise InputError("this model has no front end, so it cannot take sound files")
        steps, stride = self.schema.sample_shape[0], self.schema.stride
        if stride and data.x.shape[1] * steps == self.features and len(data.sample_shape) < 2:
            return windows(data, steps, stride, one_label=training)
        return data

    def needs_labels(self, task: object, labelled: bool) -> bool:
        """Whether labels must be read: because they are wanted, or to tell each sample's task."""
        return labelled or (self.schema.split and task is None)

    def _task_numbers(self, data: Dataset, task: ArrayLike | None) -> Integers:
        tasks = self.schema.tasks
        known = [each.name for each in tasks]
        given = data.tasks if task is None else per_sample("task", task, len(data))
        if given is not None:
            numbers = find_tasks(given, known)
            if (numbers < 0).any():
                raise InputError(
                    f"unknown task {given[numbers < 0][:1].tolist()[0]!r}; the model has {listed(known)}"
                )
            return numbers
        if len(tasks) == 1:
            return np.zeros(len(data), np.int64)
        if not self.schema.split or data.labels is None:
            raise InputError(
                f"the model has {len(tasks)} tasks ({listed(known)}): give each sample's task, or --task-id"
            )
        if ((numbers := self.schema.task_of(data.labels)) < 0).any():
            raise InputError(
                f"no task has the label {listed(names.distinct(data.labels[numbers < 0]))}"
            )
        return numbers
