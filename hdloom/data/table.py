"""From a grid of cells to a data set: the header, which column is what, and their values."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.cells import Cells, Text, read_cells
from hdloom.data.dataset import Column, Dataset, Table, check_size
from hdloom.errors import InputError, some

_log = logging.getLogger(__name__)

MISSING = ("", "na", "n/a", "nan", "null", "?", "#n/a")
MAX_CATEGORIES = 64
_SAMPLE_ROWS = 1000
_NUMBER = re.compile(r"[-+−]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_LABEL_NAMES = ("label", "class", "target")
_ROW_NAMES = ("", "id", "index", "unnamed: 0")
"""Row numbers give away the label in a sorted file, and mean nothing in the next one."""


def read_table(
    path: Path, *, label: str | None, task: str | None, like: Table | int | None, labelled: bool
) -> Dataset:
    """Read a table to train on, or one laid out `like` a model's table or number of features.

    Labels are read only if `labelled`.
    """
    cells = read_cells(path)
    known = [name for name in (label, task) if name]
    if isinstance(like, Table) and like.named:
        known += [column.name for column in (*like.features, like.label) if column]
    grid = _Grid(cells, known)

    if like is None:
        table = grid.lay_out(label, task)
    elif isinstance(like, Table):
        table = grid.match(like, label, task)
    else:
        table = grid.by_position(like, label, task)

    widths = [len(column.categories or [0]) for column in table.features]
    check_size(len(grid.lines), sum(widths))
    x = np.empty((len(grid.lines), sum(widths)), order="F")
    for column, end, width in zip(table.features, np.cumsum(widths), widths, strict=True):
        x[:, end - width : end] = grid.features(column)
    labels = grid.names(table.label) if table.label and labelled else None
    tasks = grid.names(table.task) if table.task else None
    return Dataset(x, labels, tasks, x.shape[1:], table)


def _fold(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).casefold()


def _missing(text: Text) -> NDArray[np.bool_]:
    return _each_distinct(text, lambda cell: cell.casefold() in MISSING)


def _numeric(text: Text) -> NDArray[np.bool_]:
    """Which cells look like numbers, however their digits are grouped."""
    return _each_distinct(text, lambda cell: bool(_NUMBER.fullmatch(cell)))


def _each_distinct(text: Text, test: Callable[[str], bool]) -> NDArray[np.bool_]:
    return np.fromiter(map(cache(test), text.tolist()), bool, len(text))


def _mostly_numbers(text: Text) -> bool:
    sample = text[:: len(text) // _SAMPLE_ROWS + 1]
    return bool(2 * _numeric(sample).sum() >= (~_missing(sample)).sum())


class _Grid:
    def __init__(self, cells: Cells, known_names: Iterable[str]) -> None:
        self.named = self._has_header(cells.text, known_names)
        self.width, self._separator = cells.text.shape[1], cells.separator
        self.header = cells.text[0].tolist() if self.named else list(map(str, range(self.width)))
        self.text, self.lines = cells.text[self.named :], cells.lines[self.named :]
        self._places = defaultdict[str, list[int]](list)
        for position, name in enumerate(self.header):
            self._places[_fold(name)].append(position)
        if not len(self.text):
            raise InputError("the file has a header but no rows of data")

    @staticmethod
    def _has_header(text: Text, known_names: Iterable[str]) -> bool:
        first, body = text[0], text[1:_SAMPLE_ROWS]
        words = ~_numeric(first) & ~_missing(first)
        known = {*map(_fold, known_names), *_LABEL_NAMES}
        new = [n for n in np.flatnonzero(words) if first[n] not in text[1:, n]]
        if any(_fold(first[n]) in known for n in new):
            return True
        if not len(body):
            return bool(words.all())
        counting = [cell for cell in first.tolist() if cell.isdigit()]
        if len(counting) >= max(4, len(first) - 2) and counting == list(
            map(str, range(len(counting)))
        ):
            return True  # What pandas writes for columns without names.
        return len(new) == len(first) or any(
            _numeric(body[:, n]).any() and _mostly_numbers(body[:, n]) for n in new
        )

    def column(self, position: int) -> Column:
        return Column(name=self.header[position], position=position)

    def named_column(self, name: str) -> Column | None:
        places = self._places.get(_fold(name), []) if self.named else []
        places = [n for n in places if self.header[n] == name] or places
        if len(places) > 1:
            raise InputError(f"{len(places)} columns are called {name!r}")
        return self.column(places[0]) if places else None

    def chosen(self, option: str, choice: str | None) -> Column | None:
        """The column that an option gives, by name or else by index."""
        if choice is None:
            return None
        if column := self.named_column(choice):
            return column
        if re.fullmatch(r"-?\d+", choice) and -self.width <= int(choice) < self.width:
            return self.column(int(choice) % self.width)
        raise InputError(
            f"{option} {choice!r} is not a column; the columns are {some(self.header)}"
        )

    def _others(self, *taken: Column | None) -> list[Column]:
        skipped = {column.position for column in taken if column}
        skipped |= {n for name in _ROW_NAMES for n in self._places.get(name, [])}
        return [self.column(n) for n in range(self.width) if n not in skipped]

    def _usual_label(self, task: Column | None) -> Column:
        for name in _LABEL_NAMES:
            if column := self.named_column(name):
                return column
        columns = self._others(task)
        if len(columns) < 2:
            raise InputError("a table needs a label column and at least one feature column")
        first, last = columns[0], columns[-1]
        if _mostly_numbers(self.text[:, last.position]) and not _mostly_numbers(
            self.text[:, first.position]
        ):
            if self._categories(first) is not None:
                raise InputError(
                    f"the label could be column {first.name!r} or {last.name!r}; give --label"
                )
        _log.warning("The label is the last column, %r; --label chooses another", last.name)
        return last

    def _categories(self, column: Column) -> tuple[str, ...] | None:
        """`None` for free text, such as a name or a date."""
        text = self.text[:, column.position]
        found = sorted({cell.casefold() for cell in np.unique(text).tolist()} - set(MISSING))
        return tuple(found) if len(found) <= min(MAX_CATEGORIES, max(2, len(text) - 1)) else None

    def lay_out(self, label: str | None, task: str | None) -> Table:
        """The layout of a training table."""
        task_column = self.chosen("--task", task)
        label_column = self.chosen("--label", label) or self._usual_label(task_column)
        if label_column == task_column:
            raise InputError(f"column {label_column.name!r} cannot be both the label and the task")
        features = []
        for column in self._others(label_column, task_column):
            self.named_column(column.name)
            if _mostly_numbers(self.text[:, column.position]):
                features.append(column)
            elif categories := self._categories(column):
                features.append(column.model_copy(update={"categories": categories}))
            else:
                _log.warning("Column %r is free text, so it is not a feature", column.name)
        if not features:
            raise InputError("the table has no feature columns")
        return self._table(features, label_column, task_column)

    def match(self, like: Table, label: str | None, task: str | None) -> Table:
        """Find a model's columns: by name if both tables have names, and otherwise by position."""
        label_column, task_column = self.chosen("--label", label), self.chosen("--task", task)
        if like.named and self.named:
            locate = lambda column: self.named_column(column.name)  # noqa: E731
        else:
            spare = [c.position for c in (like.label, like.task) if c][
                : max(0, like.width - self.width)
            ]
            if like.width - len(spare) != self.width:
                raise InputError(
                    f"the table has {self.width} columns, and the model was trained on {like.width}, "
                    "label included"
                )
            kept = [n for n in range(like.width) if n not in spare]
            if label_column and like.label and not spare:  # It may have moved.
                kept.remove(like.label.position)
                kept.insert(label_column.position, like.label.position)
            places = {old: new for new, old in enumerate(kept)}
            locate = lambda c: self.column(places[c.position]) if c.position in places else None  # noqa: E731

        features = []
        for column in like.features:
            if not (found := locate(column)):
                raise InputError(f"the model needs a column {column.name!r}, which the table lacks")
            features.append(found.model_copy(update={"categories": column.categories}))
        return self._table(
            features,
            label_column or like.label and locate(like.label),
            task_column or like.task and locate(like.task),
        )

    def by_position(self, features: int, label: str | None, task: str | None) -> Table:
        """The layout for a model that was trained on arrays."""
        task_column = self.chosen("--task", task) or self.named_column("task")
        label_column = self.chosen("--label", label)
        if not label_column and len(self._others(task_column)) == features + 1:
            label_column = self._usual_label(task_column)
        columns = self._others(label_column, task_column)
        if len(columns) != features:
            raise InputError(
                f"the model takes {features} features, and the table has {len(columns)} columns"
            )
        return self._table(columns, label_column, task_column)

    def _table(self, features: list[Column], label: Column | None, task: Column | None) -> Table:
        return Table(
            width=self.width, named=self.named, features=tuple(features), label=label, task=task
        )

    def _refuse(self, column: Column, bad: NDArray[np.bool_], problem: str) -> None:
        if bad.any():
            row = bad.argmax()
            cell = self.text[row, column.position]
            raise InputError(f"line {self.lines[row]}, column {column.name!r}: {cell!r} {problem}")

    def names(self, column: Column) -> NDArray[np.generic]:
        text = self.text[:, column.position]
        self._refuse(column, _missing(text), "is a missing value; fill it in or remove the row")
        return np.array(text.tolist())

    def features(self, column: Column) -> NDArray[np.float64]:
        """`(rows, 1)` numbers, or one column per category. An unknown category is none of them."""
        text = self.text[:, column.position]
        if column.categories:
            found = names.find(np.array(text.tolist()), column.categories)
            return np.equal.outer(found, range(len(column.categories))).astype(np.float64)
        try:
            values = text.astype(np.float64)
        except ValueError:
            values = self._spelled_numbers(column, np.where(_missing(text), "nan", text))
        self._refuse(column, np.isinf(values), "is infinite")
        return values[:, None]

    def _spelled_numbers(self, column: Column, text: Text) -> NDArray[np.float64]:
        commas = np.strings.find(text, ",") >= 0
        if commas.any():
            grouped = _each_distinct(
                text, lambda cell: bool(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell))
            )
            mixed = (np.strings.find(text, ".") >= 0).any()
            if mixed or self._separator != ";" and grouped[commas].all():
                self._refuse(
                    column,
                    commas,
                    "could have a decimal comma or grouped digits; save plain numbers",
                )
        text = np.strings.replace(np.strings.replace(text, ",", "."), "−", "-")
        self._refuse(
            column,
            _each_distinct(text, lambda cell: names.as_number(cell) is None),
            "is not a number",
        )
        return text.astype(np.float64)
