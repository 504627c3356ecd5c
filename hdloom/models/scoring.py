"""The figures that training reports about a model."""

from typing import NamedTuple

import numpy as np

from hdloom.data.dataset import Label
from hdloom.data.tasks import TaskSamples
from hdloom.golden.bits import Integers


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
