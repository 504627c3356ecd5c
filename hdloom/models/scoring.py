"""The figures by which a model is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Label
from hdloom.data.tasks import TaskSamples
from hdloom.errors import InputError
from hdloom.golden.bits import Integers


@dataclass(frozen=True)
class Score:
    """How well a model labelled some samples."""

    accuracy: float
    samples: int
    balanced_accuracy: float
    """The mean of the classes' recalls."""
    per_class: dict[Label, float]
    """The recall of each class that the samples have: the share of it that was recognised."""
    labels: list[Label] = field(repr=False)
    """Those of the rows and the columns of `confusion`."""
    confusion: Integers = field(repr=False, compare=False)
    """How many samples of each true label, by row, got each answer."""

    @classmethod
    def of(cls, truth: Integers, told: Integers, labels: Sequence[Label]) -> Score:
        """From the true and the given label of each sample, as positions in `labels`."""
        present, (truth, told) = np.unique([truth, told], return_inverse=True)
        pairs = np.bincount(truth * len(present) + told, minlength=len(present) ** 2)
        counts, names = pairs.reshape(len(present), -1), [labels[n] for n in present]
        sizes = counts.sum(axis=1).tolist()
        recalls = {name: int(counts[n, n]) / sizes[n] for n, name in enumerate(names) if sizes[n]}
        balanced = float(np.mean([*recalls.values()]))
        return cls(float(np.mean(truth == told)), len(truth), balanced, recalls, names, counts)

    def most_confused(self, count: int) -> Integers:
        """The positions, in order, of up to `count` labels: those involved in the most errors."""
        errors = (
            self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - 2 * self.confusion.diagonal()
        )
        return np.sort(np.argsort(-errors, kind="stable")[:count])


class Fit(NamedTuple):
    """How near a model's numbers were to the true ones."""

    r2: float
    """The share of the true values' variance that it explains."""
    mae: float
    """The mean absolute error."""
    samples: int

    @property
    def accuracy(self) -> float:
        raise InputError("a regression has no accuracy; its figures are `r2` and `mae`")

    @classmethod
    def of(cls, truth: NDArray[np.float64], told: NDArray[np.float64]) -> Fit:
        r2 = 1 - np.mean((told - truth) ** 2) / truth.var() if truth.var() else 0.0
        return cls(float(r2), float(np.abs(told - truth).mean()), len(truth))


def softmax(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """Along the last axis."""
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


class Validation(NamedTuple):
    """How a model did on samples that were held out of training."""

    accuracy: float
    majority_rate: float
    """The accuracy of always naming the task's commonest class."""
    samples: int
    worst_class: Label | None = None
    worst_recall: float | None = None
    """The share of that class's samples that were recognised."""


class Progress(NamedTuple):
    """A model's accuracy on a lesson, before and after it learned from it."""

    before: float
    after: float
    samples: int
    held_out: bool
    """False if the lesson was too small to spare samples, so that `after` is on those it learned."""


def validate(held: TaskSamples, answers: Integers, commonest: Integers) -> Validation:
    """Score the rows that a model answered. `commonest` is the most frequent row of each task."""
    right = answers == held.rows
    _, firsts, groups = np.unique(held.groups, return_index=True, return_inverse=True)
    recalls = np.bincount(groups, right) / np.bincount(groups)
    worst = firsts[recalls.argmin()]
    return Validation(
        float(right.mean()),
        float(np.mean(commonest[held.tasks] == held.rows)),
        len(right),
        held.schema.tasks[held.tasks[worst]].labels[held.rows[worst]],
        float(recalls.min()),
    )


def class_labels(samples: TaskSamples) -> list[Label]:
    """The labels of the classes that these samples have."""
    firsts = np.unique(samples.groups, return_index=True)[1]
    return [samples.schema.tasks[samples.tasks[n]].labels[samples.rows[n]] for n in firsts]
