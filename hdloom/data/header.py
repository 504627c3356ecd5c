"""Where a table's header is, if it has one, and what around it is only a title or units."""

from collections.abc import Collection, Iterable
from itertools import takewhile

import numpy as np
import polars as pl

from hdloom.data import names
from hdloom.data.cells import Cells
from hdloom.data.dataset import TEXT
from hdloom.data.spelling import SAMPLE_ROWS, Text, missing, mostly_numbers, numeric, wordy
from hdloom.data.text_files import TITLE_ROWS
from hdloom.errors import InputError

_SAMPLE_COLUMNS, _SAMPLE_CELLS = 64, 100_000


def find_header(
    cells: Cells, known_names: Iterable[str], *, likely: bool, prose: bool
) -> tuple[list[str] | None, Cells]:
    """The header, if there is one, and the rows of data.

    `likely` says that a header is expected, and `prose` that the cells are free text.
    """
    known, found = set(map(names.folded, known_names)), cells.has_header
    if found is None:
        if not prose:
            cells = _without_repeats(_without_title(cells, known))
        found = _has_header(cells, known, likely=likely, prose=prose)
    if not found:
        return None, cells
    units = not prose and cells.has_header is None and _has_units(cells)
    return list(cells.frame.row(0)), cells.from_row(1 + units)


def _excerpt(cells: Cells) -> Text:
    """The first rows, and others from all through the table."""
    rows = max(TITLE_ROWS, min(SAMPLE_ROWS, _SAMPLE_CELLS // cells.frame.width))
    rest = cells.frame[rows :: len(cells) // rows + 1]
    return np.array(cells.frame.head(rows).rows() + rest.rows(), TEXT)


def _without_repeats(cells: Cells) -> Cells:
    """Where files were joined, the header comes again. Among words, it is far rarer than a class."""
    frame, header = cells.frame, cells.frame.row(0)
    if (frame[:, -1] == header[-1]).sum() == 1:
        return cells
    same = (pl.nth(n) == cell for n, cell in enumerate(header))
    again = frame.select(pl.all_horizontal(same)).to_series().to_numpy() & (
        np.arange(len(cells)) > 0
    )
    if not again.any() or 0 not in _unlike_the_rest(rest := cells.where(~again)):
        return cells
    classes = min(rest.frame[:, end].n_unique() for end in (0, -1))
    has_numbers = numeric(np.array(rest.frame.row(-1), TEXT)).any()
    return rest if has_numbers or 4 * classes * (again.sum() + 1) < len(cells) else cells


def _without_title(cells: Cells, known: Collection[str]) -> Cells:
    expected = [_expected_names(cells, row, known) for row in range(min(len(cells), TITLE_ROWS))]
    if any(expected):
        return cells.from_row(int(np.argmax(expected)))
    *above, last = _unlike_the_rest(cells) or [0]
    if above and _has_units(cells.from_row(above[-1])):
        *above, last = above
    filled = [sum(map(bool, row)) for row in cells.frame.head(last + 1).rows()]
    for row in above:
        if filled[row] >= filled[last]:
            raise InputError(
                f"lines {cells.lines[row]} and {cells.lines[last]} both look like a header; "
                "remove the title or the units"
            )
    return cells.from_row(last)


def _has_units(cells: Cells) -> bool:
    """Whether the second row has words above the numbers, and only a blank or a dash at the end or
    above other words. The first row must name every column, apart from one of row numbers.
    """
    if len(cells) < 3:
        return False
    header, units, *_ = text = _excerpt(cells)
    if numeric(units).any() or not all(header[1:]):
        return False
    numbers = np.array([mostly_numbers(column) for column in text[2:].T])
    blank = np.isin(units, ["", "-", "[]", "()", "[-]", "(-)"])
    return bool(
        ((wordy(units) & ~blank)[numbers].any() or blank.all())
        and blank[~numbers].all()
        and blank[1:].any()
    )


def _expected_names(cells: Cells, row: int, known: Collection[str]) -> int:
    """How many known names a row has. One alone does not count if its column has it again."""
    text = cells.frame.row(row)
    if row and numeric(np.array(text, TEXT)).any():
        return 0
    found = [n for n, cell in enumerate(text) if names.folded(cell) in known]
    return len(found) if len(found) > 1 else sum(_is_lone(cells, row, n) for n in found)


def _unlike_the_rest(cells: Cells) -> list[int]:
    """The rows, before any data, with words where the rest have numbers, or else with no known class."""
    text = _excerpt(cells)[:, :_SAMPLE_COLUMNS]
    top, rest = text[:TITLE_ROWS], text[min(len(text) // 2, TITLE_ROWS) :]
    columns = [n for n, column in enumerate(rest.T) if not missing(column).all()]
    if numbers := [n for n in columns if mostly_numbers(rest[:, n])]:
        rows = takewhile(lambda row: 2 * numeric(row).sum() < len(row), top[:, numbers])
        return [n for n, row in enumerate(rows) if wordy(row).any()]
    classes = [n for n in columns if _is_class(rest[:, n])]
    strange = (all(_is_lone(cells, row, n) for n in classes) for row in range(len(top)))
    return [row for row, _ in enumerate(takewhile(bool, strange))] if classes else []


def _is_lone(cells: Cells, row: int, column: int) -> bool:
    values = cells.frame.to_series(column)
    return bool((values == values[row]).sum() == 1)


def _is_class(column: Text) -> bool:
    return 5 * len(set(column)) <= len(column)


def _has_header(cells: Cells, known: Collection[str], *, likely: bool, prose: bool) -> bool:
    """A header has a name that we expect, or words that are unlike what is under them.

    If one is `likely`, so has a row of column numbers, or of numbers and a word that is no class.
    In `prose` every row is unlike the others, so only a name counts.
    """
    first, body = (text := _excerpt(cells))[0], text[1:]
    words = wordy(first)
    unique = [n for n in np.flatnonzero(words).tolist() if _is_lone(cells, 0, n)]
    if any(names.folded(first[n]) in known for n in unique):
        return True
    if prose or not len(body):
        return not prose and bool(words.all())
    digits = [int(cell) for cell in first.tolist() if cell.isdecimal()]
    if likely and digits == list(range(max(4, len(first) - 2, len(digits)))):
        return True  # What pandas writes for columns without names.
    if likely and len(unique) == words.sum() and any(_is_class(body[:, n]) for n in unique):
        return True
    filled = (body[:, n] for n in unique if not missing(body[:, n]).all())
    return len(unique) == len(first) or any(map(mostly_numbers, filled))
