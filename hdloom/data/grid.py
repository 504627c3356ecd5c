"""What the cells of a table mean: its header, and each column's numbers or names."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.cells import MISSING, Cells, Text
from hdloom.data.dataset import Column
from hdloom.errors import InputError, some

_log = logging.getLogger(__name__)

MAX_CATEGORIES = 64
LABEL_NAMES = ("label", "class", "target")

_SAMPLE_ROWS = 1000
_NUMBER = re.compile(
    r"[$€£]?[-+−]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?|inf(inity)?)[%$€£]?", re.IGNORECASE
)
"""Anything that looks like a number, however it is grouped or marked."""
_WHOLE = re.compile(r"\d+(\.0+)?")
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose one mark could be a decimal point, or could set off thousands."""


def _where(test: Callable[[str], object], text: Text) -> NDArray[np.bool_]:
    return np.fromiter(map(cache(lambda cell: bool(test(cell))), text.tolist()), bool, len(text))


def _missing(text: Text) -> NDArray[np.bool_]:
    return _where(lambda cell: cell.casefold() in MISSING, text)


def _mostly_numbers(text: Text) -> bool:
    sample = text[:: len(text) // _SAMPLE_ROWS + 1]
    return bool(2 * _where(_NUMBER.fullmatch, sample).sum() >= (~_missing(sample)).sum())


def _has_header(text: Text, known_names: Iterable[str], *, likely: bool, prose: bool) -> bool:
    """A header has a name that we expect, or words that are unlike what is under them.

    If one is `likely`, so has a row of column numbers, or of numbers and a word that is no class.
    In `prose` every row is unlike the others, so only a name counts.
    """
    first, body = text[0], text[1:]
    words = ~_where(_NUMBER.fullmatch, first) & ~_missing(first)
    unique = [n for n in np.flatnonzero(words) if first[n] not in body[:, n]]
    if {names.folded(first[n]) for n in unique} & set(map(names.folded, known_names)):
        return True
    if prose or not len(body):
        return not prose and bool(words.all())
    digits = [int(cell) for cell in first.tolist() if cell.isdecimal()]
    if likely and digits == list(range(max(4, len(first) - 2, len(digits)))):
        return True  # What pandas writes for columns without names.
    if (
        likely
        and 0 < len(unique) == words.sum()
        and any(5 * len(set(body[:, n])) <= len(body) for n in unique)
    ):
        return True
    filled = (body[:, n] for n in unique if not _missing(body[:_SAMPLE_ROWS, n]).all())
    return len(unique) == len(first) or any(map(_mostly_numbers, filled))


class Grid:
    """Without a header, a column's name is its position."""

    def __init__(
        self, cells: Cells, known_names: Iterable[str], *, header_likely: bool, prose: bool = False
    ) -> None:
        self.named = _has_header(cells.text, known_names, likely=header_likely, prose=prose)
        self._text, self._lines = cells.text[self.named :], cells.lines[self.named :]
        self.rows, self.width = self._text.shape
        if not self.rows:
            raise InputError("the file has a header but no rows of data")
        header = cells.text[0].tolist() if self.named else map(str, range(self.width))
        self.columns = [Column(name=name, position=n) for n, name in enumerate(header)]
        self._by_name = defaultdict[str, list[Column]](list)
        for column in self.columns if self.named else ():
            self._by_name[names.folded(column.name)].append(column)

    def all_called(self, name: str) -> list[Column]:
        """The columns with this name, give or take letter case and spacing."""
        return self._by_name.get(names.folded(name), [])

    def called(self, name: str) -> Column | None:
        alike = self.all_called(name)
        found = [column for column in alike if column.name == name] or alike
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name!r}")
        return found[0] if found else None

    def chosen(self, option: str, choice: str | None) -> Column | None:
        """The column that an option gives, by name or else by index."""
        if choice is None:
            return None
        if column := self.called(choice):
            return column
        if re.fullmatch(r"-?\d+", choice) and -self.width <= int(choice) < self.width:
            return self.columns[int(choice)]
        listed = some(column.name for column in self.columns)
        raise InputError(f"{option} {choice!r} is not a column; the columns are {listed}")

    def cells(self, column: Column) -> Text:
        return self._text[:, column.position]

    def is_numeric(self, column: Column) -> bool:
        return _mostly_numbers(self.cells(column))

    def is_row_number(self, column: Column) -> bool:
        """Whether it names rows: its values are all different, and are whole numbers or text."""
        text = self.cells(column)
        whole = bool(_where(_WHOLE.fullmatch, text).all())
        return len(np.unique(text)) == self.rows and (whole or not _mostly_numbers(text))

    def categories(self, column: Column) -> tuple[str, ...] | None:
        """The values of a text column, or `None` for free text such as a name or a date."""
        values = np.unique(self.cells(column)).tolist()
        found = sorted({value.casefold() for value in values} - set(MISSING))
        return tuple(found) if len(found) <= min(MAX_CATEGORIES, max(2, self.rows - 1)) else None

    def names(self, column: Column) -> NDArray[np.generic]:
        """A column of labels or tasks."""
        text = self.cells(column)
        self._refuse(column, _missing(text), "is a missing value; fill it in or remove the row")
        return names.unified(np.array(text.tolist()))

    def features(self, column: Column) -> NDArray[np.float64]:
        """`(rows, 1)` numbers, or one column per category. An unknown category is none of them."""
        text = self.cells(column)
        if column.categories:
            found = names.find(np.array(text.tolist()), column.categories)
            if (found < 0).all() and not _missing(text).all():
                _log.warning(
                    "Column %r has none of its known values, %s",
                    column.name,
                    some(column.categories),
                )
            return np.equal.outer(found, range(len(column.categories))).astype(np.float64)
        if "," in self._decimal_marks:
            self._refuse_grouped(column, text, ".")
        try:
            values = text.astype(np.float64)
        except ValueError:
            values = self._respelled(column, np.where(_missing(text), "nan", text))
        self._refuse(column, np.isinf(values), "is infinite")
        return values[:, None]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number in the table shows to be decimal points."""
        cells = set(self._text[:: self._text.size // 100_000 + 1].ravel().tolist())
        plain = (
            cell for cell in cells if _DECIMAL.fullmatch(cell) and not _GROUPED.fullmatch(cell)
        )
        return {"," if "," in cell else "." for cell in plain}

    def _refuse_grouped(self, column: Column, text: Text, mark: str) -> None:
        """Refuse a column in which every `mark` could be setting off thousands."""
        marked = np.strings.find(text, mark) >= 0
        if _where(_GROUPED.fullmatch, text[marked]).all():
            self._refuse(
                column, marked, "could have a decimal mark or grouped digits; save plain numbers"
            )

    def _respelled(self, column: Column, text: Text) -> NDArray[np.float64]:
        """Numbers with a decimal comma, or a typographer's minus."""
        if self._decimal_marks != {","} or (np.strings.find(text, ".") >= 0).any():
            self._refuse_grouped(column, text, ",")
        text = np.strings.replace(np.strings.replace(text, ",", "."), "−", "-")
        self._refuse(column, _where(lambda c: names.as_number(c) is None, text), "is not a number")
        return text.astype(np.float64)

    def _refuse(self, column: Column, bad: NDArray[np.bool_], problem: str) -> None:
        if bad.any():
            row = bad.argmax()
            cell = self._text[row, column.position]
            raise InputError(f"line {self._lines[row]}, column {column.name!r}: {cell!r} {problem}")
