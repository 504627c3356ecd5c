"""Where a table's header is, if it has one, and what above it is only a title."""

from collections.abc import Collection, Iterable
from itertools import takewhile

import numpy as np

from hdloom.data import names
from hdloom.data.cells import TITLE_ROWS, Cells
from hdloom.data.spelling import SAMPLE_ROWS, Text, missing, mostly_numbers, numeric, wordy
from hdloom.errors import InputError

_SAMPLE_COLUMNS = 64


def find_header(
    cells: Cells, known_names: Iterable[str], *, likely: bool, prose: bool
) -> tuple[list[str] | None, Cells]:
    """The header, if there is one, and the rows of data."""
    known = set(map(names.folded, known_names))
    if not prose:
        cells = _without_repeats(_without_title(cells, known))
    if _has_header(cells.text, known, likely=likely, prose=prose):
        return cells.text[0].tolist(), cells[1:]
    return None, cells


def _without_repeats(cells: Cells) -> Cells:
    """Where files were joined, the header comes again. Among words, it is far rarer than a class."""
    text = cells.text
    again = np.flatnonzero(text[:, -1] == text[0, -1])
    again = again[(text[again] == text[0]).all(axis=1)][1:]
    if not len(again) or 0 not in _unlike_the_rest(rest := np.delete(text, again, axis=0)):
        return cells
    classes = min(len(set(rest[:, end])) for end in (0, -1))
    if numeric(rest[-1]).any() or 4 * classes * (len(again) + 1) < len(text):
        return Cells(rest, np.delete(cells.lines, again))
    return cells


def _without_title(cells: Cells, known: Collection[str]) -> Cells:
    text = cells.text
    expected = [_expected_names(text, row, known) for row in range(min(len(text), TITLE_ROWS))]
    if any(expected):
        return cells[int(np.argmax(expected)) :]
    *above, last = _unlike_the_rest(text) or [0]
    filled = (text[: last + 1] != "").sum(axis=1)
    for row in above:
        if filled[row] >= filled[last]:
            raise InputError(
                f"lines {cells.lines[row]} and {cells.lines[last]} both look like a header; "
                "remove the title or the units"
            )
    return cells[last:]


def _expected_names(text: Text, row: int, known: Collection[str]) -> int:
    """How many a row has. One alone does not count if it is also a value of its column."""
    if row and numeric(text[row]).any():
        return 0
    found = [n for n, cell in enumerate(text[row].tolist()) if names.folded(cell) in known]
    if len(found) > 1:
        return len(found)
    return sum(_is_lone(text, row, n) for n in found)


def _unlike_the_rest(text: Text) -> list[int]:
    """The rows, before any data, with words where the rest have numbers, or else with no known class."""
    text = text[:, :_SAMPLE_COLUMNS]
    top, rest = text[:TITLE_ROWS], text[min(len(text) // 2, TITLE_ROWS) :][:SAMPLE_ROWS]
    columns = [n for n, column in enumerate(rest.T) if not missing(column).all()]
    if numbers := [n for n in columns if mostly_numbers(rest[:, n])]:
        rows = takewhile(lambda row: 2 * numeric(row).sum() < len(row), top[:, numbers])
        return [n for n, row in enumerate(rows) if wordy(row).any()]
    classes = [n for n in columns if _is_class(rest[:, n])]
    strange = (all(_is_lone(text, row, n) for n in classes) for row in range(len(top)))
    return [row for row, _ in enumerate(takewhile(bool, strange))] if classes else []


def _is_lone(text: Text, row: int, column: int) -> bool:
    return bool((text[:, column] == text[row, column]).sum() == 1)


def _is_class(column: Text) -> bool:
    return 5 * len(set(column)) <= len(column)


def _has_header(text: Text, known: Collection[str], *, likely: bool, prose: bool) -> bool:
    """A header has a name that we expect, or words that are unlike what is under them.

    If one is `likely`, so has a row of column numbers, or of numbers and a word that is no class.
    In `prose` every row is unlike the others, so only a name counts.
    """
    first, body = text[0], text[1:]
    words = wordy(first)
    unique = [n for n in np.flatnonzero(words) if first[n] not in body[:, n]]
    if any(names.folded(first[n]) in known for n in unique):
        return True
    if prose or not len(body):
        return not prose and bool(words.all())
    digits = [int(cell) for cell in first.tolist() if cell.isdecimal()]
    if likely and digits == list(range(max(4, len(first) - 2, len(digits)))):
        return True  # What pandas writes for columns without names.
    if likely and len(unique) == words.sum() and any(_is_class(body[:, n]) for n in unique):
        return True
    filled = (body[:, n] for n in unique if not missing(body[:SAMPLE_ROWS, n]).all())
    return len(unique) == len(first) or any(map(mostly_numbers, filled))
