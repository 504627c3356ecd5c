"""What every kind of model does: it reads its data, predicts, and is saved."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom import model_file
from hdloom.data import names
from hdloom.data.dataset import Dataset, Table, per_sample
from hdloom.data.matching import rearranged
from hdloom.data.ranges import Bounds, mostly_outside
from hdloom.data.source import read_data
from hdloom.errors import InputError, some
from hdloom.files import StrPath, write_files
from hdloom.golden.bits import Integers, Numbers, batches
from hdloom.schema import Schema, find_tasks

if TYPE_CHECKING:
    from hdloom.design import Design

_log = logging.getLogger(__name__)

Data = Dataset | StrPath


@dataclass(frozen=True)
class Score:
    accuracy: float
    samples: int


@dataclass(frozen=True)
class Model(ABC):
    kind: ClassVar[str]
    schema: Schema
    fill: NDArray[np.float64]
    """What stands in for a missing value of each feature: its median in training."""
    bounds: Bounds | None = field(default=None, kw_only=True)
    """The range of each feature in training, if that is known."""
    remarks: tuple[str, ...] = field(default=(), kw_only=True)
    """What its training has to say about its accuracy. They are not saved."""

    @property
    def features(self) -> int:
        return len(self.fill)

    @property
    def core_inputs(self) -> int:
        """How many features, or characters, of a sample are used."""
        return self.features

    @property
    def layout(self) -> Table | int:
        """For `read_data`'s `like`."""
        return self.schema.table or self.features

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @abstractmethod
    def to_core(self, x: Numbers) -> Integers:
        """The host's share of the work: from an array of samples to what the hardware takes."""

    @abstractmethod
    def winning_rows(self, inputs: Integers, tasks: Integers) -> Integers:
        """The hardware's share, done by the golden model."""

    @abstractmethod
    def design_type(self) -> "type[Design[Any]]": ...

    @abstractmethod
    def dump(self) -> tuple[dict[str, Any], model_file.Arrays]:
        """The description and arrays that this kind adds to a model file."""

    @classmethod
    @abstractmethod
    def restore(
        cls, schema: Schema, description: dict[str, Any], arrays: model_file.Arrays
    ) -> Self: ...

    def save(self, path: StrPath) -> None:
        """Write the model to one file, leaving any earlier file whole if that fails."""
        write_files({Path(path): self.to_bytes()})

    def to_bytes(self) -> bytes:
        description, arrays = self.dump()
        description = {"schema": self.schema.model_dump(mode="json"), **description}
        bounds = {} if self.bounds is None else {"bounds": self.bounds}
        return model_file.dumps(self.kind, description, {"fill": self.fill, **bounds, **arrays})

    def predict(self, x: ArrayLike | Data, task: ArrayLike | None = None) -> NDArray[Any]:
        """A label for each sample. `task` is one task for all samples, or one for each."""
        data, tasks = self.read(x, task, labelled=False)
        return self.labels(self._rows(data, tasks), tasks)

    def evaluate(self, data: Data, task: ArrayLike | None = None) -> Score:
        """The share of labelled samples that `predict` gets right."""
        data, tasks = self.read(data, task, labelled=True)
        wanted = self.right_rows(data, tasks)
        return Score(float(np.mean(self._rows(data, tasks) == wanted)), len(data))

    def read(
        self, x: ArrayLike | Data, task: ArrayLike | None, *, labelled: bool
    ) -> tuple[Dataset, Integers]:
        """The samples, checked against the model, and the task number of each."""
        data = self.samples(x, labelled=self.needs_labels(task, labelled), part="test")
        self._check_values(data)
        return data, self._task_numbers(data, task)

    def _check_values(self, data: Dataset) -> None:
        """Refuse a sample that says nothing, and warn of values unlike those of training."""
        for column, values in data.unknown.items():
            _log.warning("The model does not know %s in column %r", some(values), column)
        if (blank := data.blank()).any():
            raise InputError(
                f"sample {blank.argmax() + 1:,} of {len(data):,} has no measurement that the model "
                "can use; fill it in or remove it"
            )
        if self.bounds is not None and (outside := mostly_outside(data.x, self.bounds)).any():
            _log.warning(
                "Most values of %s lie outside the range of the training data; check their units",
                some(self.schema.feature_names(outside)),
            )

    def samples(self, x: ArrayLike | Data, *, labelled: bool, part: str) -> Dataset:
        if isinstance(x, str | os.PathLike):
            data = self.read_data(x, labelled=labelled, part=part)
        else:
            data = x if isinstance(x, Dataset) else Dataset.from_arrays(x)
        table = self.schema.table
        if data.checked().is_text != self.schema.is_text:
            ours, theirs = ("numbers", "text") if data.is_text else ("text", "numbers")
            raise InputError(f"the model takes {ours}, and the data is {theirs}")
        data = self.shaped(rearranged(data, table) if table else data, training=part == "train")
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
        """For a model whose samples are not simply the rows of its data."""
        return data

    def needs_labels(self, task: object, labelled: bool) -> bool:
        return labelled or (self.schema.split and task is None)

    def inputs(self, data: Dataset, tasks: Integers) -> Iterator[tuple[Integers, Integers]]:
        """What the core takes, and the tasks, in batches that bound the memory used."""
        widest = max(self.features, self.core_inputs, self.dim // 8, *self.schema.row_counts)
        for batch in batches(len(data), widest):
            yield self.to_core(data.x[batch]), tasks[batch]

    def labels(self, rows: Integers, tasks: Integers) -> NDArray[Any]:
        """The label that each row stands for in its task."""
        starts = np.cumsum([0, *self.schema.row_counts])
        return np.asarray(np.array(self.schema.labels)[starts[tasks] + rows])

    def right_rows(self, data: Dataset, tasks: Integers) -> Integers:
        """The row that each sample's label stands for, or −1 if its task has no such label."""
        labels, rows = data.require_labels(), np.empty(len(data), np.int64)
        for number in np.unique(tasks).tolist():
            members = tasks == number
            rows[members] = names.find(labels[members], self.schema.tasks[number].labels)
        if (unknown := rows < 0).all():
            known = self.schema.tasks[tasks[0]].labels
            raise InputError(
                f"the data's labels ({some(names.distinct(labels))}) are not the model's ({some(known)})"
            )
        if unknown.any():
            strange = some(names.distinct(labels[unknown]))
            _log.warning(
                "%d samples count as wrong, because their task has no label %s",
                unknown.sum(),
                strange,
            )
        return rows

    def _rows(self, data: Dataset, tasks: Integers) -> Integers:
        return np.concatenate([self.winning_rows(*batch) for batch in self.inputs(data, tasks)])

    def _task_numbers(self, data: Dataset, task: ArrayLike | None) -> Integers:
        tasks = self.schema.tasks
        known = [each.name for each in tasks]
        given = data.tasks if task is None else per_sample("task", task, len(data))
        if given is not None:
            numbers = find_tasks(given, known)
            if (numbers < 0).any():
                raise InputError(
                    f"unknown task {given[numbers < 0][:1].tolist()[0]!r}; the model has {some(known)}"
                )
            return numbers
        if len(tasks) == 1:
            return np.zeros(len(data), np.int64)
        if not self.schema.split or data.labels is None:
            raise InputError(
                f"the model has {len(tasks)} tasks ({some(known)}): give each sample's task, or --task-id"
            )
        if ((numbers := self.schema.task_of(data.labels)) < 0).any():
            raise InputError(
                f"no task has the label {some(names.distinct(data.labels[numbers < 0]))}"
            )
        return numbers


def load(path: StrPath) -> Model:
    """Open a model file."""
    from hdloom.binary.model import BinaryModel
    from hdloom.binary.sequence_model import SequenceModel
    from hdloom.bridge.model import BridgeModel

    kind, description, arrays = model_file.read(path)
    kinds: dict[str, type[Model]] = {
        each.kind: each for each in (BinaryModel, SequenceModel, BridgeModel)
    }
    try:
        model = kinds[kind].restore(
            Schema.model_validate(description["schema"]), description, arrays
        )
        model_file.require_shapes(arrays, bounds=(2, model.features))
        model = replace(model, bounds=arrays.get("bounds"))
        # One sample shows whether the parts of it fit together.
        sample = np.array([[""]]) if model.schema.is_text else model.fill[None]
        last = np.array([len(model.schema.tasks) - 1])
        model.labels(model.winning_rows(model.to_core(sample), last), last)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not hold a model that this hdloom knows") from error
    return model
