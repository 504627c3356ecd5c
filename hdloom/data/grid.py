"""What the cells of a table mean: each column's numbers or names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.cells import Cells
from hdloom.data.dataset import Column
from hdloom.data.header import find_header
from hdloom.data.spelling import MISSING, SAMPLE_ROWS, holds_numbers
from hdloom.errors import InputError, listed

MAX_CATEGORIES = 64
LABEL_NAMES = ("label", "class", "target")

_DECIMAL = r"^-?\d*[.,]\d+$"
_GROUPED = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
"""A number whose one mark could be a decimal point, or could set off thousands."""


class Grid:
    """A table's columns. Without a header, a column's name is its position.

    `known_names`, `header_likely` and `prose` help to find the header. `missing` are spellings of a
    missing value, beside the usual ones.
    """

    def __init__(
        self,
        cells: Cells,
        known_names: Iterable[str],
        *,
        header_likely: bool,
        prose: bool = False,
        missing: Sequence[str] = (),
    ) -> None:
        header, cells = find_header(cells, known_names, likely=header_likely, prose=prose)
        self.named, self._frame, self._lines = header is not None, cells.frame, cells.lines
        self.rows, self.width = self._frame.shape
        if not self.rows:
            raise InputError("the file has a header but no rows of data")
        self._missing = [*MISSING, *map(str.lower, missing)]
        header = header or [str(n) for n in range(self.width)]
        self.columns = [
            Column(name=names.composed(name), position=n) for n, name in enumerate(header)
        ]
        self._by_name = defaultdict[str, list[Column]](list)
        for column in self.columns if self.named else ():
            self._by_name[names.folded(column.name)].append(column)
        self._numbers: dict[int, NDArray[np.float64]] = {}

    def all_called(self, name: str) -> list[Column]:
        """The columns with this name, give or take letter case and spacing."""
        return self._by_name.get(names.folded(name), [])

    def called(self, name: str) -> Column | None:
        """The column with exactly this name, or else the only one that is `all_called` so."""
        alike = self.all_called(name)
        found = [column for column in alike if column.name == names.composed(name)] or alike
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name!r}")
        return found[0] if found else None

    def chosen(self, option: str, choice: str) -> Column:
        """The column that an option gives, by name or else by index."""
        if column := self.called(choice):
            return column
        if re.fullmatch(r"-?\d+", choice) and -self.width <= int(choice) < self.width:
            return self.columns[int(choice)]
        known = listed(column.name for column in self.columns)
        raise InputError(f"{option} {choice!r} is not a column; the columns are {known}")

    def cells(self, column: Column) -> pl.Series:
        return self._frame.to_series(column.position)

    def sample(self, column: Column) -> list[str]:
        """Different values from all through a column, none of them missing."""
        cells = self.cells(column).gather_every(self.rows // SAMPLE_ROWS + 1).unique()
        return [cell for cell in cells.to_list() if cell.lower() not in self._missing]

    def is_numeric(self, column: Column) -> bool:
        return not column.exact and holds_numbers(self.sample(column))

    def is_unique(self, column: Column) -> bool:
        """Whether every row has a value of its own."""
        cells = self.cells(column)
        return bool(cells.head(SAMPLE_ROWS).is_unique().all() and cells.n_unique() == self.rows)

    def categories(self, column: Column) -> tuple[str, ...] | None:
        """The values of a text column, or `None` for free text such as people's names."""
        most = min(MAX_CATEGORIES, max(2, self.rows - 1))
        if len(set(map(names.caseless, self.sample(column)))) > most:
            return None
        spellings, _ = self._spellings(column)
        found = set(spellings[~self._is_missing(column, spellings)].tolist())
        ordered = sorted(found, key=lambda name: (names.caseless(name), name))
        return tuple(ordered) if len(found) <= most else None

    def names(self, column: Column) -> NDArray[np.str_]:
        """A column of labels, tasks or recordings."""
        spellings, which = self._spellings(column)
        if (absent := self._is_missing(column, spellings)[which]).any():
            real = f", or give --names {column.name!r} if it is a real name"
            advice = "fill it in or remove the row" + real * bool(spellings[which[absent][0]])
            self._refuse(column, absent, f"is a missing value; {advice}")
        return np.asarray(spellings[which])

    def one_hot(self, column: Column) -> tuple[NDArray[np.bool_], list[str]]:
        """A feature for each of a column's categories, and the values that are none of them."""
        assert column.categories
        spellings, which = self._coded(column)
        found = names.find(spellings, column.categories, exact=column.exact)
        unknown = spellings[(found < 0) & ~self._is_missing(column, spellings)]
        return np.equal.outer(found[which], range(len(column.categories))), unknown.tolist()

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """A column's values, with NaN for those that are missing."""
        if column.position not in self._numbers:
            text = self.cells(column)
            if "," in self._decimal_marks:
                self._refuse_grouped(column, text, ".")
            values = text.cast(pl.Float64, strict=False)
            if values.has_nulls() or len(self._missing) > len(MISSING):
                values = self._respelled(column, text)
            if values.is_infinite().any():
                self._refuse(column, values.is_infinite().to_numpy(), "is infinite")
            self._numbers[column.position] = values.to_numpy()
        return self._numbers[column.position]

    def _coded(self, column: Column) -> tuple[NDArray[np.str_], NDArray[np.integer]]:
        """A column's different values, and which of them each row has."""
        values = (cells := self.cells(column)).unique(maintain_order=True)
        which = cells.cast(pl.Enum(values)).to_physical().to_numpy()
        return np.array([names.composed(value) for value in values.to_list()]), which

    def _spellings(self, column: Column) -> tuple[NDArray[np.str_], NDArray[np.integer]]:
        """`_coded`, with slips of spelling put right."""
        values, which = self._coded(column)
        if column.exact:
            return values, which
        counts, absent = Counter[str](), self._is_missing(column, values)
        for value, count in zip(values[~absent].tolist(), np.bincount(which)[~absent], strict=True):
            counts[value] += count
        try:
            usual = names.usual_spellings(counts)
        except InputError as error:
            raise InputError(
                f"column {column.name!r} {error}; spell them alike, or give --names "
                f"{column.name!r} if they differ"
            ) from error
        return np.array([usual.get(value, value) for value in values.tolist()]), which

    def _is_missing(self, column: Column, values: NDArray[np.str_]) -> NDArray[np.bool_]:
        return np.isin(np.strings.lower(values), [""] if column.exact else self._missing)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number in the table shows to be decimal points."""
        some_rows = self._frame.gather_every(self.rows * self.width // 100_000 + 1)
        cells = pl.concat(some_rows.get_columns())
        plain = cells.filter(cells.str.contains(_DECIMAL) & ~cells.str.contains(_GROUPED))
        return {mark for mark in ".," if plain.str.contains(mark, literal=True).any()}

    def _refuse_grouped(self, column: Column, text: pl.Series, mark: str) -> None:
        """Refuse a column in which every `mark` could be setting off thousands."""
        marked = text.str.contains(mark, literal=True)
        if marked.any() and text.filter(marked).str.contains(_GROUPED).all():
            problem = "could have a decimal mark or grouped digits; save plain numbers"
            self._refuse(column, marked.to_numpy(), problem)

    def _respelled(self, column: Column, text: pl.Series) -> pl.Series:
        """Numbers among missing values, or with a decimal comma or a typographer's minus."""
        if self._decimal_marks != {","} or text.str.contains(".", literal=True).any():
            self._refuse_grouped(column, text, ",")
        absent = text.str.to_lowercase().is_in(self._missing)
        values = text.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
        if (stray := values.is_null() & ~absent).any():
            cell, name = text.filter(stray)[0], column.name
            advice = (
                f"save plain numbers, or give --ignore {name!r} or --names {name!r}"
                if re.search(r"\d", cell)
                else f"give --missing={cell!r} if it means no value, or --names {name!r}"
            )
            self._refuse(column, stray.to_numpy(), f"is not a number; {advice}")
        return values.set(absent, np.nan)

    def _refuse(self, column: Column, bad: NDArray[np.bool_], problem: str) -> NoReturn:
        row = int(bad.argmax())
        cell = self.cells(column)[row]
        raise InputError(f"line {self._lines[row]}, column {column.name!r}: {cell!r} {problem}")
