"""Samples in memory, and the description of their columns that a model keeps."""

import unicodedata
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from hdloom.errors import InputError
from hdloom.golden.bits import batches

Label = bool | int | float | str
TEXT = np.dtypes.StringDType()

MAX_FEATURES = 32_768
MAX_VALUES = 1 << 32
"""Samples times features, in one data set."""


class Column(BaseModel, frozen=True):
    """A column of a table: one feature, one for each of its `categories`, or a `text`."""

    name: str
    position: int
    categories: tuple[str, ...] | None = None
    text: bool = False
    exact: bool = False
    """Whether its cells are names exactly as they are spelled."""


class Table(BaseModel, frozen=True):
    """How the training table was laid out, so that later ones are read in the same way."""

    width: int
    named: bool
    features: tuple[Column, ...]
    label: Column | None
    task: Column | None
    recording: Column | None = None
    signal: bool = False
    """Whether its rows may be taken as steps in time."""
    missing: tuple[str, ...] = ()
    """Its own spellings of a missing value."""
    dropped: tuple[tuple[str, str], ...] = ()
    """The name of each column that is not used, and the reason."""

    @property
    def feature_names(self) -> list[str]:
        """A name for each number in a row: `mass`, or for a category `colour = red`."""
        return [
            f"{column.name} = {category}" if column.categories else column.name
            for column in self.features
            for category in column.categories or [""]
        ]

    @property
    def feature_count(self) -> int:
        return len(self.feature_names)

    @property
    def is_text(self) -> bool:
        return self.features[0].text


_TEXTS = Table(
    width=2,
    named=True,
    features=(Column(name="text", position=0, text=True),),
    label=Column(name="label", position=1),
    task=None,
)
"""How a table is read for a model whose texts did not come from one."""


def frame_table(x: object, y: object, task: object = None) -> Table | None:
    """The layout of a DataFrame whose columns have names, with its label and any task after them."""
    names = list(getattr(x, "columns", ()))
    if not names or len({n for n in names if isinstance(n, str)}) < len(names):
        return None
    count = len(names)
    names.append(str(getattr(y, "name", None) or "label"))
    if task is not None:
        names.append(str(getattr(task, "name", None) or "task"))
    columns = [Column(name=name, position=n) for n, name in enumerate(names)]
    return Table(
        width=len(names),
        named=True,
        features=tuple(columns[:count]),
        label=columns[count],
        task=None if task is None else columns[-1],
        signal=True,
    )


_PER_SAMPLE = "x", "labels", "tasks", "recordings", "held"


@dataclass(frozen=True)
class Dataset:
    x: NDArray[Any]
    """`(samples, features)`; NaN is a missing value. Texts are one column of strings, and sounds
    one of arrays `(rows, channels)`."""
    labels: NDArray[np.generic] | None = None
    tasks: NDArray[np.generic] | None = None
    sample_shape: tuple[int, ...] = ()
    """Such as an image's height and width."""
    table: Table | None = None
    recordings: NDArray[np.generic] | None = None
    """The recording that each sample comes from. Samples of one recording are much alike."""
    unknown: dict[str, list[str]] = field(default_factory=dict)
    """For each column, the values that were none of its categories, and so set no feature."""
    held: NDArray[np.bool_] | None = None
    """If the user has set some samples aside for validation, which they are."""
    rate: int | None = None
    """If the samples are sounds, their rows in a second."""
    framed: bool = False
    """Whether the features are already a model's own: its front end's, or all of its blocks'."""

    @classmethod
    def from_arrays(
        cls,
        x: ArrayLike,
        y: ArrayLike | None = None,
        task: ArrayLike | None = None,
        recording: ArrayLike | None = None,
    ) -> Self:
        """Check `(samples, ...)` numbers or a list of texts, and what is given for each sample."""
        data = cls._from_texts(x) or cls._from_numbers(x)
        labels, tasks, recordings = (
            None if given is None else per_sample(name, given, len(data))
            for name, given in (("y", y), ("task", task), ("recording", recording))
        )
        table = data.table or frame_table(x, y, task)
        return replace(data, labels=labels, tasks=tasks, recordings=recordings, table=table)

    @classmethod
    def _from_texts(cls, x: Any) -> Self | None:
        if not np.iterable(x) or not isinstance(next(iter(x), None), str):
            return None
        if hasattr(x, "columns"):  # A DataFrame, which iterates over its column names.
            return None
        for sample, text in enumerate(x):
            if not isinstance(text, str):
                raise InputError(f"x[{sample}] is {text!r}, among texts")
        return cls(np.array(list(x), TEXT)[:, None], sample_shape=(1,), table=_TEXTS)

    @classmethod
    def _from_numbers(cls, x: Any) -> Self:
        try:
            values = (
                np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else np.asarray(x)
            )
            if values.dtype == object:
                values = np.where(is_missing(values), np.nan, values).astype(np.float64)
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
        return cls(flat, sample_shape=values.shape[1:])

    @property
    def is_text(self) -> bool:
        return bool(self.x.dtype == TEXT)

    def normalised(self, form: Literal["NFC", "NFD"]) -> Self:
        """The same texts, with their accents encoded in this Unicode form."""
        texts = [unicodedata.normalize(form, text) for text in self.x[:, 0].tolist()]
        return replace(self, x=np.array(texts, TEXT)[:, None])

    def blank(self) -> NDArray[np.bool_]:
        """Which samples have no measurement at all: only missing numbers, and no known category."""
        blank = np.full(len(self), self.x.dtype.kind == "f")
        columns = self.table.features if self.table else ()
        one_hot = [bool(c.categories) for c in columns for _ in c.categories or [0]]
        for values, is_category in zip(self.x.T, cycle(one_hot or [False]), strict=False):
            if not blank.any():
                break
            blank &= values == 0 if is_category else np.isnan(values)
        return blank

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        present = {name: each for name in _PER_SAMPLE if (each := getattr(self, name)) is not None}
        return replace(self, **{name: each[chosen] for name, each in present.items()})

    def with_validation(self, other: Self) -> Self:
        """These samples, and then `other`, which are marked as `held`."""
        if self.rate != other.rate:
            raise InputError("the validation data and the training data must be sound at one rate")
        if (self.sample_shape, self.is_text) != (other.sample_shape, other.is_text):
            raise InputError(
                f"the validation samples have the shape {other.sample_shape}, not {self.sample_shape}"
            )
        joined: dict[str, Any] = {"held": np.arange(len(self) + len(other)) >= len(self)}
        for name in _PER_SAMPLE[:-1]:
            ours, theirs = getattr(self, name), getattr(other, name)
            if name == "recordings" and ours is not None and theirs is None:
                theirs = ours[:1].repeat(len(other))
            if ours is not None and theirs is None:
                raise InputError(f"the validation data has no {name}")
            joined[name] = None if ours is None else np.concatenate([ours, theirs])
        return replace(self, **joined)

    def checked(self) -> Self:
        """Refuse what is left when a selection takes no sample, or is a single number."""
        if self.x.ndim != 2 or not self.x.size:
            raise InputError(
                f"the data set is empty, or is not rows of samples: x has the shape {self.x.shape}"
            )
        return self

    def require_labels(self) -> NDArray[np.generic]:
        if self.labels is None:
            raise InputError(
                "the data has no labels: name their column with --label, give an array `y`, or put "
                "each label's files in a folder"
            )
        return self.labels


def check_size(samples: int, features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"the data has {features:,} features; the limit is {MAX_FEATURES:,}")
    if samples * features > MAX_VALUES:
        raise InputError(f"the data has {samples * features:,} values; the limit is {MAX_VALUES:,}")


def is_missing(values: NDArray[np.object_]) -> NDArray[np.bool_]:
    """`None`, NaN, or pandas's `NA`, which refuses to say whether it equals itself."""
    missing = (v is None or type(v).__name__ == "NAType" or v != v for v in values.flat)
    return np.fromiter(missing, bool).reshape(values.shape)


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
        missing = is_missing(names)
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
