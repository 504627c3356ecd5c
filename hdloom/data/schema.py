"""What goes into a model and what comes out, in the user's terms."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from hdloom.data import names
from hdloom.data.dataset import Label, Table


class Task(BaseModel, frozen=True):
    """Row `n` of the memory stands for `labels[n]`."""

    name: Label
    labels: tuple[Label, ...]


class Schema(BaseModel, frozen=True):
    sample_shape: Annotated[tuple[int, ...], Field(min_length=1)]
    table: Table | None = None
    tasks: tuple[Task, ...]
    split: bool = False
    """Whether the tasks are groups of labels, so that a label gives away its task."""
    stride: int | None = None
    """If samples are windows of a recording's rows, the rows from one's start to the next's."""
    target: Literal["class", "normal", "cluster", "value"] = "class"
    """What it was trained to give: a label, whether a sample is normal, a cluster, or a number."""
    normal_labels: tuple[Label, ...] = ()
    """For a model of normal data, any labels that its training samples had."""

    @property
    def is_text(self) -> bool:
        return bool(self.table and self.table.is_text)

    @property
    def row_counts(self) -> tuple[int, ...]:
        """How many classes each task has."""
        return tuple(len(task.labels) for task in self.tasks)

    @property
    def labels(self) -> list[Label]:
        """Those of every task in turn."""
        return [label for task in self.tasks for label in task.labels]

    def feature_names(self, chosen: NDArray[np.bool_]) -> list[str | int]:
        """The columns of the `chosen` features, once each; or without a table, their positions."""
        columns = self.table.features if self.table else ()
        known = [column.name for column in columns for _ in column.categories or [0]]
        positions = np.flatnonzero(chosen).tolist()
        return list(dict.fromkeys(known[n % len(known)] if known else n for n in positions))

    def task_of(self, labels: NDArray[np.generic]) -> NDArray[np.int64]:
        """The task that has each label, or −1."""
        found = names.find(labels, self.labels)
        owners = np.repeat(np.arange(len(self.tasks)), self.row_counts)
        return np.where(found < 0, -1, owners[found])


def find_tasks(given: NDArray[np.generic], known: Sequence[Label]) -> NDArray[np.int64]:
    """Task numbers by name or, where a number is no task's name and names are words, by position."""
    numbers = names.find(given, known)
    if all(names.as_number(name) is None for name in known):
        return np.maximum(numbers, names.find(given, range(len(known))))
    return numbers
