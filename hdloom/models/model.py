"""What every kind of model does: it predicts, is scored, and is saved."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset
from hdloom.data.tasks import NORMAL, UNKNOWN, numbers
from hdloom.errors import InputError, listed
from hdloom.files import StrPath, write_files
from hdloom.golden.bits import Integers, Numbers, batches
from hdloom.models.file import Stored, dumps
from hdloom.models.reader import Input, Reader
from hdloom.models.scoring import Fit, Score, softmax

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model(Reader, ABC):
    """A trained model of any kind. `hdloom.load` opens one."""

    temperature: float | None = field(default=None, kw_only=True)
    """The distance by which a class gets e times less likely, if that has been calibrated."""
    remarks: tuple[str, ...] = field(default=(), kw_only=True)
    """What its training has to say about its accuracy. They are not saved."""

    @property
    def core_inputs(self) -> int:
        """How many features, or characters, of a sample are used."""
        return self.features

    @property
    def width(self) -> int:
        """About the most numbers that any step makes of one sample."""
        return max(self.features, self.core_inputs, self.dim // 8, *self.schema.row_counts)

    @property
    def example(self) -> NDArray[Any]:
        """One sample, as `to_core` takes it."""
        return np.array([[""]]) if self.schema.is_text else self.fill[None]

    @property
    def core_tasks(self) -> int:
        """How many tasks its hardware tells apart."""
        return len(self.schema.tasks)

    def tasks_for_core(self, x: Numbers, tasks: Integers) -> Integers:
        """Which of those each of these samples has."""
        return tasks

    @property
    @abstractmethod
    def kind(self) -> str:
        """Its name in a model file."""

    @property
    @abstractmethod
    def dim(self) -> int:
        """The elements in one of its hypervectors."""

    @abstractmethod
    def to_core(self, x: Numbers) -> Integers:
        """The host's share of the work: from an array of samples to what the hardware takes."""

    @abstractmethod
    def distances(self, inputs: Integers, tasks: Integers) -> Integers:
        """The hardware's share, done by the golden model: `(samples, rows)`."""

    def outcomes(self, inputs: Integers, tasks: Integers) -> Integers:
        """The field of the hardware's result that `labels` turns into each sample's answer."""
        return np.asarray(self.distances(inputs, tasks).argmin(axis=1))

    @property
    def outcome_field(self) -> str:
        return "distance" if self.schema.target == "value" else "row"

    @abstractmethod
    def dump(self) -> Stored:
        """What this kind of model adds to its file."""

    def save(self, path: StrPath) -> None:
        """Write the model to one file, leaving any earlier file whole if that fails."""
        write_files({Path(path): self.to_bytes()})

    def to_bytes(self) -> bytes:
        """The contents of its file."""
        shared: Stored = {"schema": self.schema.model_dump(mode="json"), "fill": self.fill}
        optional = {"bounds": self.bounds, "temperature": self.temperature}
        shared |= {name: value for name, value in optional.items() if value is not None}
        return dumps(self.kind, shared | self.dump())

    def predict(self, x: Input, task: ArrayLike | None = None) -> NDArray[Any]:
        """A label for each sample. `task` is one task for all samples, or one for each."""
        data, tasks = self.read(x, task, labelled=False)
        return self.labels(self._outcomes(data, tasks), tasks)

    def evaluate(self, data: Input, task: ArrayLike | None = None) -> Score | Fit:
        """How `predict` does on labelled samples."""
        data, tasks = self.read(data, task, labelled=True)
        return self.judge(data, tasks)(self._outcomes(data, tasks))

    def decision_function(self, x: Input, task: ArrayLike | None = None) -> NDArray[np.float64]:
        """Minus each sample's distance from each of `classes`, or −∞ for one that its task lacks."""
        if self.schema.target == "value":
            raise InputError("a regression gives a number, and has no classes to score")
        data, tasks = self.read(x, task, labelled=False)
        distances = np.concatenate([self.distances(*batch) for batch in self.inputs(data, tasks)])
        scores, columns = np.full((len(data), len(self.classes)), -np.inf), self._columns()
        for number in np.unique(tasks).tolist():
            own = columns[number, : self.schema.row_counts[number]]
            scores[np.ix_(tasks == number, own)] = -distances[tasks == number, : len(own)]
        return scores

    def predict_proba(self, x: Input, task: ArrayLike | None = None) -> NDArray[np.float64]:
        """Each sample's probability of each of `classes`, calibrated on held-out samples."""
        return self.probabilities(self.decision_function(x, task))

    def probabilities(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """`predict_proba`, from the results of `decision_function`."""
        if self.temperature is None:
            raise InputError(
                "this model is imported or older than hdloom 0.4, so its probabilities are not "
                "calibrated; train it again"
            )
        return softmax(scores / self.temperature)

    def _columns(self) -> Integers:
        """`(tasks, rows + 1)`: each row's place in `classes`. Other rows get the place after the last."""
        place = {label: n for n, label in enumerate(self.classes)}
        columns = np.full((len(self.schema.tasks), max(self.schema.row_counts) + 1), len(place))
        for own, task in zip(columns, self.schema.tasks, strict=True):
            own[: len(task.labels)] = [place[label] for label in task.labels]
        return columns

    def judge(self, data: Dataset, tasks: Integers) -> Callable[[Integers], Score | Fit]:
        """What scores `outcomes` for these samples. Labels that cannot be right are refused at once.

        A cluster stands for its commonest label. For a label that the task lacks, `unknown` is right.
        """
        labels, columns = data.require_labels(), self._columns()
        if self.schema.target == "value":
            values = numbers(labels)
            return lambda counts: Fit.of(values, self.labels(counts, tasks))
        found, codes = np.unique(labels, return_inverse=True)
        if self.schema.target == "cluster":
            unknown, known = max(self.schema.row_counts), [*found.tolist(), UNKNOWN]
            return lambda rows: Score.of(
                codes, np.where(rows < unknown, _commonest(codes, rows), len(found)), known
            )
        if self.schema.target == "normal":
            is_normal = (
                names.find(labels, list(dict.fromkeys([NORMAL, *self.schema.normal_labels]))) >= 0
            )
            if not (is_normal.any() or self.schema.normal_labels or UNKNOWN in found.tolist()):
                raise InputError(f"no sample is labelled {NORMAL!r}, so it is not clear which are")
            return lambda told: Score.of((~is_normal).astype(int), told, [NORMAL, UNKNOWN])
        rows = self.right_rows(data, tasks)
        truth = columns[tasks, rows]
        truth = truth if self.rejects else np.where(rows < 0, len(self.classes) + 1 + codes, truth)
        known = [*self.classes, UNKNOWN, *found.tolist()]
        return lambda told: Score.of(truth, columns[tasks, told], known)

    def inputs(self, data: Dataset, tasks: Integers) -> Iterator[tuple[Integers, Integers]]:
        """What the core takes, and the tasks, in batches that bound the memory used."""
        for batch in batches(len(data), self.width):
            yield self.to_core(x := data.x[batch]), self.tasks_for_core(x, tasks[batch])

    def labels(self, rows: Integers, tasks: Integers) -> NDArray[Any]:
        """The answer that each of the hardware's `outcomes` stands for in its task."""
        answers = np.array(self.classes)
        if self.rejects:
            answers = np.array(
                [*self.classes, UNKNOWN], str if answers.dtype.kind == "U" else object
            )
        return np.asarray(answers[self._columns()[tasks, rows]])

    def right_rows(self, data: Dataset, tasks: Integers) -> Integers:
        """The row that each sample's label stands for, or −1 if its task has no such label."""
        labels, rows = data.require_labels(), np.empty(len(data), np.int64)
        for number in np.unique(tasks).tolist():
            members = tasks == number
            rows[members] = names.find(labels[members], self.schema.tasks[number].labels)
        if (unknown := rows < 0).all() and not self.rejects:
            known = self.schema.tasks[tasks[0]].labels
            raise InputError(
                f"the data's labels ({listed(names.distinct(labels))}) are not the model's ({listed(known)})"
            )
        if unknown.any() and not self.rejects:
            strange = listed(names.distinct(labels[unknown]))
            _log.warning(
                "%d samples count as wrong, because their task has no label %s",
                unknown.sum(),
                strange,
            )
        return rows

    def _outcomes(self, data: Dataset, tasks: Integers) -> Integers:
        return np.concatenate([self.outcomes(*batch) for batch in self.inputs(data, tasks)])


def _commonest(codes: Integers, clusters: Integers) -> Integers:
    """For each sample, the commonest code in its cluster."""
    counts = np.zeros((clusters.max() + 1, codes.max() + 1), np.int64)
    np.add.at(counts, (clusters, codes), 1)
    return np.asarray(counts.argmax(axis=1)[clusters])
