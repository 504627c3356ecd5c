"""From a delimited text file to a grid of cells: the separator, a title, blank rows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import TEXT, check_size
from hdloom.data.names import as_number
from hdloom.errors import InputError

Text = NDArray[Any]
"""An array of NumPy's variable-width strings."""

MISSING = ("", "na", "n/a", "nan", "null", "?", "#n/a")
MAX_TEXT_BYTES = 1 << 31

_SEPARATORS = "\t;|,"
"""In order of preference: commas may be decimal points."""
_HEAD_LINES = 200
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Cells:
    """The rows of a table, header included, and the line of the file on which each ends."""

    text: Text
    lines: NDArray[np.int64]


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


def read_cells(path: Path, *, spaces: bool = True) -> Cells:
    """`spaces` says whether cells may have only spaces between them."""
    with open_text(path) as file:
        head = list(islice(file, _HEAD_LINES))
        separator, width = _layout(head, _SEPARATORS + " " * spaces)
        return _grid(_rows(chain(head, file), separator), width)


def _rows(
    lines: Iterable[str], separator: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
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


def _grid(rows: Iterator[tuple[int, list[str]]], width: int) -> Cells:
    chunks: list[Text] = []
    lines: list[int] = []
    rows = dropwhile(lambda numbered: _is_title(numbered[1], width), rows)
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
