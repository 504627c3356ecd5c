"""From a delimited text file to a grid of cells: the separator, a title, blank rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import TEXT, check_size
from hdloom.data.names import as_number, folded
from hdloom.data.spelling import MISSING, Text
from hdloom.errors import InputError

Row = tuple[int, list[str]]
"""The line on which it ends, and its cells."""

MAX_TEXT_BYTES = 1 << 31
TITLE_ROWS = 10
"""The header is among this many rows."""

SEPARATORS = "\t;|,"
"""In order of preference: commas may be decimal points."""
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")
HEAD_LINES = 200
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Cells:
    """The rows of a table, header included, and the line of the file on which each ends."""

    text: Text
    lines: NDArray[np.int64]

    def __getitem__(self, rows: slice) -> "Cells":
        return Cells(self.text[rows], self.lines[rows])


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(
            f"it has {size:,} bytes; the limit for text is {MAX_TEXT_BYTES:,}, so use .npz"
        )
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text; save it as CSV or text in UTF-8") from error


def read_cells(path: Path, *, spaces: bool = True, only: str | None = None) -> Cells:
    """`spaces` says whether cells may have only spaces between them.

    If one column of numbers is all that is wanted, `only` is its name.
    """
    with open_text(path) as file:
        head = list(islice(file, HEAD_LINES))
        separator, width = _layout(head, SEPARATORS + " " * spaces)
        if separator == "," and _has_decimal_commas(head, only):
            separator, width = "\t", 1
        return _grid(_rows(chain(head, file), separator), width)


def _has_decimal_commas(head: list[str], name: str | None) -> bool:
    """Whether lines such as `0,25` are one column of numbers, and not two."""
    lines = [line for line in map(str.strip, head) if line]
    numbers = list(dropwhile(lambda line: not _DECIMAL_COMMA.fullmatch(line), lines))
    above = lines[: len(lines) - len(numbers)][-1:]
    marked = [line for line in numbers if "," in line]
    if not marked or not all(map(_DECIMAL_COMMA.fullmatch, marked)) or "," in "".join(above):
        return False
    if not (above or name):
        return False
    if len(marked) < len(numbers) or (above and name and folded(above[0]) == folded(name)):
        return True
    raise InputError(
        f"{marked[0]!r} could be one number or two; use decimal points, or name each column"
    )


def _rows(lines: Iterable[str], separator: str, *, strict: bool = True) -> Iterator[Row]:
    stripped = (line.strip() for line in lines) if separator == " " else lines
    reader = csv.reader(stripped, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            if any(map(str.strip, row)):
                yield line, row
    except csv.Error as error:
        raise InputError(
            f"line {line + 1} has a stray quote, or this is not a table ({error})"
        ) from error


def _layout(head: list[str], separators: str) -> tuple[str, int]:
    """The first separator that cuts most rows into the same number of cells, and that number."""
    for separator in separators:
        widths = [len(row) for _, row in _rows(head, separator, strict=False)]
        if not widths:
            raise InputError("the file is empty")
        # A title may be longer than a short table, so the later rows decide.
        width, _ = Counter(widths[len(widths) // 2 :][::-1]).most_common(1)[0]
        if width > 1:
            return separator, width
    return ",", 1


def _is_title(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell.strip()]
    if all(as_number(cell) is not None or cell.casefold() in MISSING for cell in filled):
        return False
    alone = len(filled) == 1 and bool(row[0].strip())
    return width > 1 and (alone or (len(filled) <= width // 2 and len(row) != width))


def _without_title(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Drop what is plainly a title, and rows of the wrong width above words above numbers."""
    rows = dropwhile(lambda numbered: _is_title(numbered[1], width), rows)
    top = list(islice(rows, TITLE_ROWS))
    fitting = list(dropwhile(lambda numbered: len(numbered[1]) != width, top))
    numbers = [any(as_number(cell) is not None for cell in row) for _, row in fitting[:2]]
    return chain(fitting if numbers == [False, True] else top, rows)


def _grid(rows: Iterator[Row], width: int) -> Cells:
    chunks: list[Text] = []
    lines: list[int] = []
    rows = _without_title(rows, width)
    while chunk := list(islice(rows, _CHUNK_CELLS // width + 1)):
        for line, row in chunk:
            if len(row) != width:
                if any(row[width:]) or len(row) < width:
                    raise InputError(
                        f"line {line} has {len(row)} cells, but other rows have {width}"
                    )
                del row[width:]
            lines.append(line)
        check_size(len(lines), width - 2)
        chunks.append(np.strings.strip(np.array([row for _, row in chunk], TEXT)))
    if not chunks:
        raise InputError("the file has no rows of data")
    text = np.concatenate(chunks)
    while text.shape[1] > 1 and not text[:, -1].any():  # A separator at the end of every line.
        text = text[:, :-1]
    return Cells(text, np.array(lines))
