"""What the cells of a table mean: each column's numbers or names."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.cells import Cells
from hdloom.data.dataset import Column
from hdloom.data.header import find_header
from hdloom.data.spelling import MISSING, Text, missing, mostly_numbers, where
from hdloom.errors import InputError, some

_log = logging.getLogger(__name__)

MAX_CATEGORIES = 64
LABEL_NAMES = ("label", "class", "target")

_WHOLE = re.compile(r"\d+(\.0+)?")
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose one mark could be a decimal point, or could set off thousands."""


class Grid:
    """Without a header, a column's name is its position."""

    def __init__(
        self, cells: Cells, known_names: Iterable[str], *, header_likely: bool, prose: bool = False
    ) -> None:
        header, cells = find_header(cells, known_names, likely=header_likely, prose=prose)
        self.named, self._text, self._lines = header is not None, cells.text, cells.lines
        self.rows, self.width = self._text.shape
        if not self.rows:
            raise InputError("the file has a header but no rows of data")
        header = header or [str(n) for n in range(self.width)]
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
        return mostly_numbers(self.cells(column))

    def is_row_number(self, column: Column) -> bool:
        """Whether it names rows: its values are all different, and are whole numbers or text."""
        text = self.cells(column)
        whole = bool(where(_WHOLE.fullmatch, text).all())
        return len(np.unique(text)) == self.rows and (whole or not mostly_numbers(text))

    def categories(self, column: Column) -> tuple[str, ...] | None:
        """The values of a text column, or `None` for free text such as a name or a date."""
        values = np.unique(self.cells(column)).tolist()
        found = sorted(set(map(names.caseless, values)) - set(MISSING))
        return tuple(found) if len(found) <= min(MAX_CATEGORIES, max(2, self.rows - 1)) else None

    def names(self, column: Column) -> NDArray[np.generic]:
        """A column of labels or tasks."""
        text = self.cells(column)
        self._refuse(column, missing(text), "is a missing value; fill it in or remove the row")
        return names.unified(np.array(text.tolist()))

    def features(self, column: Column) -> NDArray[np.float64]:
        """`(rows, 1)` numbers, or one column per category. An unknown category is none of them."""
        text = self.cells(column)
        if column.categories:
            found = names.find(np.array(text.tolist()), column.categories)
            if (found < 0).all() and not missing(text).all():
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
            values = self._respelled(column, np.where(missing(text), "nan", text))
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
        if where(_GROUPED.fullmatch, text[marked]).all():
            self._refuse(
                column, marked, "could have a decimal mark or grouped digits; save plain numbers"
            )

    def _respelled(self, column: Column, text: Text) -> NDArray[np.float64]:
        """Numbers with a decimal comma, or a typographer's minus."""
        if self._decimal_marks != {","} or (np.strings.find(text, ".") >= 0).any():
            self._refuse_grouped(column, text, ",")
        text = np.strings.replace(np.strings.replace(text, ",", "."), "−", "-")
        self._refuse(column, where(lambda c: names.as_number(c) is None, text), "is not a number")
        return text.astype(np.float64)

    def _refuse(self, column: Column, bad: NDArray[np.bool_], problem: str) -> None:
        if bad.any():
            row = bad.argmax()
            cell = self._text[row, column.position]
            raise InputError(f"line {self._lines[row]}, column {column.name!r}: {cell!r} {problem}")
