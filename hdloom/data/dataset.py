"""Samples in memory, and the description of their columns that a model keeps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from hdloom.errors import InputError
from hdloom.golden.bits import batches

Label = bool | int | float | str
Numbers = NDArray[np.number]

MAX_FEATURES = 32_768
MAX_VALUES = 1 << 32
"""Samples times features, in one data set."""


class Column(BaseModel, frozen=True):
    """A column of a table: one feature, or one for each of its `categories`."""

    name: str
    position: int
    categories: tuple[str, ...] | None = None


class Table(BaseModel, frozen=True):
    """How the training table was laid out, so that later ones are read in the same way."""

    width: int
    named: bool
    features: tuple[Column, ...]
    label: Column | None
    task: Column | None


@dataclass(frozen=True)
class Dataset:
    x: Numbers
    """`(samples, features)`; NaN is a missing value."""
    labels: NDArray[np.generic] | None = None
    tasks: NDArray[np.generic] | None = None
    sample_shape: tuple[int, ...] = ()
    """Such as an image's height and width."""
    table: Table | None = None

    @classmethod
    def from_arrays(
        cls, x: ArrayLike, y: ArrayLike | None = None, task: ArrayLike | None = None
    ) -> Self:
        """Check and flatten `(samples, ...)` numbers, and a label and a task for each sample."""
        try:
            values = np.asarray(x)
            values = values.astype(np.float64) if values.dtype == object else values
        except (TypeError, ValueError) as error:
            raise InputError(f"x is not an array of numbers: {error}") from error
        if values.dtype.kind not in "biuf":
            raise InputError(f"x must hold real numbers, not {values.dtype}")
        if values.ndim < 2:
            raise InputError(f"x must have the shape (samples, features), not {values.shape}")
        if not values.size:
            raise InputError(f"the data set is empty: x has the shape {values.shape}")
        flat = values.reshape(len(values), -1)
        check_size(*flat.shape)
        if flat.dtype.kind == "f":
            for batch in batches(*flat.shape):
                for sample, feature in np.argwhere(np.isinf(flat[batch])):
                    raise InputError(f"x[{batch.start + sample}, {feature}] is infinite")
        labels, tasks = (
            None if given is None else per_sample(name, given, len(flat))
            for name, given in (("y", y), ("task", task))
        )
        return cls(flat, labels, tasks, values.shape[1:])

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        labels, tasks = (None if a is None else a[chosen] for a in (self.labels, self.tasks))
        return replace(self, x=self.x[chosen], labels=labels, tasks=tasks)

    def checked(self) -> Self:
        """Refuse what is left when a selection takes no sample, or is a single number."""
        if self.x.ndim != 2 or not self.x.size:
            raise InputError(
                f"the data set is empty, or is not rows of samples: x has the shape {self.x.shape}"
            )
        return self

    def require_labels(self) -> NDArray[np.generic]:
        if self.labels is None:
            raise InputError("the data has no labels: it needs a label column, or an array `y`")
        return self.labels


def check_size(samples: int, features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"the data has {features:,} features; the limit is {MAX_FEATURES:,}")
    if samples * features > MAX_VALUES:
        raise InputError(f"the data has {samples * features:,} values; the limit is {MAX_VALUES:,}")


def per_sample(what: str, values: ArrayLike, samples: int) -> NDArray[np.generic]:
    """Check a label or a task for each sample. One task stands for all."""
    names = np.asarray(values)
    if names.shape == () and what == "task":
        names = np.broadcast_to(names, samples)
    if names.shape not in ((samples,), (samples, 1)):
        raise InputError(
            f"{what} must have one entry for each of {samples} samples, not {names.shape}"
        )
    if names.dtype.kind == "S":
        names = np.strings.decode(names, "utf-8", "replace")
    if names.dtype == object:
        missing = np.array([name is None or name != name for name in names.flat])
        names = np.array(names.tolist())
    else:
        missing = ~np.isfinite(names) if names.dtype.kind == "f" else np.zeros(1, bool)
    if missing.any():
        raise InputError(f"{what}[{missing.argmax()}] is missing")
    return (
        names.reshape(samples)
        if names.dtype.kind in "biufUT"
        else names.astype(str).reshape(samples)
    )
