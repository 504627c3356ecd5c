"""From a delimited text file to a grid of cells: the separator, a title, blank rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, takewhile
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hdloom.data.dataset import check_size
from hdloom.data.names import as_number, folded
from hdloom.data.spelling import MISSING
from hdloom.data.text_files import HEAD_LINES, SEPARATORS, TITLE_ROWS
from hdloom.errors import InputError

Row = tuple[int, list[str]]
"""The line on which a row ends, and its cells."""

_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")
_BLOCK_CHARACTERS = 1 << 23


@dataclass(frozen=True)
class Cells:
    """The rows of a table as text, and the line of the file on which each ends."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]
    has_header: bool | None = None
    """Whether the first row is the header, if the file's format says so."""

    def __len__(self) -> int:
        return len(self.lines)

    def from_row(self, first: int) -> Cells:
        return Cells(self.frame[first:], self.lines[first:])

    def where(self, chosen: NDArray[np.bool_]) -> Cells:
        return self if chosen.all() else Cells(self.frame.filter(chosen), self.lines[chosen])


def read_cells(file: TextIO, *, spaces: bool = True, only: str | None = None) -> Cells:
    """Cut a file into cells. `spaces` says whether they may have only spaces between them.

    If one column of numbers is all that is wanted, `only` is its name.
    """
    lines = list(islice(file, HEAD_LINES))
    separator, width = _layout(lines, SEPARATORS + " " * spaces)
    if separator == "," and _has_decimal_commas(lines, only):
        separator, width = "\t", 1

    lines = _with_bare_header(lines, separator, width)
    blocks, done = list[Cells](), 0
    while lines:
        if not done or not (block := _plain_block(lines, separator, width, done)):
            rows, read = _rows(lines, separator, done, rest=file)
            block = _block(rows if any(blocks) else _without_title(rows, width), width)
        else:
            read = len(lines)
        blocks.append(_without_blanks(block))
        check_size(sum(map(len, blocks)), width - 2)
        done, lines = done + read, file.readlines(_BLOCK_CHARACTERS)

    if not any(blocks):
        raise InputError("the file has no rows of data")
    frame = pl.concat(block.frame for block in blocks)
    while frame.width > 1 and not (frame[:, -1] != "").any():  # A separator ends every line.
        frame = frame[:, :-1]
    return Cells(frame, np.concatenate([block.lines for block in blocks]))


def _with_bare_header(head: list[str], separator: str, width: int) -> list[str]:
    """NumPy writes a header as a comment: words, one for each column, right above the numbers."""
    last = sum(1 for _ in takewhile(lambda line: line.startswith("# "), head)) - 1
    if not 0 <= last < len(head) - 1:
        return head
    rows = [cells for _, cells in _rows([head[last][2:], head[last + 1]], separator)[0]]
    has_numbers = [any(as_number(cell) is not None for cell in row) for row in rows]
    if has_numbers != [False, True] or len(rows[0]) != width or not all(map(str.strip, rows[0])):
        return head
    return [*head[:last], head[last][2:], *head[last + 1 :]]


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


def _rows(
    lines: list[str], separator: str, done: int = 0, rest: Iterable[str] | None = None
) -> tuple[list[Row], int]:
    """The rows that start in `lines`, which follow `done` others, and how many lines they took.

    A quoted cell may run on into the `rest` of the file. Without that, stray quotes are let pass.
    """
    source: Iterator[str] = chain(lines, rest or ())
    source = map(str.strip, source) if separator == " " else source
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=bool(rest))
    rows, read = list[Row](), 0
    try:
        for row in reader:
            read = reader.line_num
            if any(map(str.strip, row)):
                rows.append((done + read, row))
            if read >= len(lines):
                break
    except csv.Error as error:
        raise InputError(
            f"line {done + read + 1} has a stray quote, or this is not a table ({error})"
        ) from error
    return rows, read


def _layout(head: list[str], separators: str) -> tuple[str, int]:
    """The first separator that cuts most rows into the same number of cells, and that number."""
    for separator in separators:
        widths = [len(row) for _, row in _rows(head, separator)[0]]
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


def _without_title(rows: list[Row], width: int) -> list[Row]:
    """Drop what is plainly a title, and rows of the wrong width above words above numbers.

    If every later row ends in separators, a row that lacks just those is given them.
    """
    used = width
    while used > 1 and not any("".join(row[used - 1 :]).strip() for _, row in rows[-9:]):
        used -= 1
    unused = all(not "".join(row[used:]).strip() for _, row in rows if len(row) == width)
    rows = [(n, row + [""] * (width - used) * (unused and len(row) == used)) for n, row in rows]

    rows = list(dropwhile(lambda numbered: _is_title(numbered[1], width), rows))
    top = list(dropwhile(lambda numbered: len(numbered[1]) != width, rows[:TITLE_ROWS]))
    numbers = [any(as_number(cell) is not None for cell in row) for _, row in top[:2]]
    return top + rows[TITLE_ROWS:] if numbers == [False, True] else rows


def _schema(width: int) -> pl.Schema:
    return pl.Schema(dict.fromkeys(map(str, range(width)), pl.String()))


def _block(rows: list[Row], width: int) -> Cells:
    """Rows of the table's width. One of another width is an error, unless it is a comment."""
    cells, lines = [], []
    for line, row in rows:
        if len(row) >= width and not any(row[width:]):
            cells.append([cell.strip() for cell in row[:width]])
            lines.append(line)
        elif not row[0].startswith("#"):
            raise InputError(f"line {line} has {len(row)} cells, but other rows have {width}")
    return Cells(pl.DataFrame(cells, _schema(width), orient="row"), np.array(lines, np.int64))


def _plain_block(lines: list[str], separator: str, width: int, done: int) -> Cells | None:
    """What `_block` would give, far sooner, if every line is simply a row of the right width."""
    text, mark = "".join(lines), re.escape(separator).replace("\\ ", " ").replace("\\\t", "\t")
    row = rf'(?:(?:"[^"\r\n{mark}]*"|[^"\r\n{mark}]*)(?:{mark}|\r?\n|\z))*'
    if (
        text.count(separator) != len(lines) * (width - 1)
        or (separator == " " and re.search("  |^ | $", text, re.MULTILINE))
        or ('"' in text and not pl.Series([text]).str.contains(rf"\A{row}\z").item())
    ):
        return None
    try:
        frame = pl.read_csv(
            text.encode(), has_header=False, separator=separator, schema=_schema(width)
        )
    except pl.exceptions.PolarsError:
        return None
    cells = pl.all().fill_null("")
    spaced = not text.isascii() or any(space in text for space in set(" \t") - {separator})
    frame = frame.select(cells.str.strip_chars() if spaced else cells)
    return Cells(frame, done + 1 + np.arange(len(lines))) if len(frame) == len(lines) else None


def _without_blanks(cells: Cells) -> Cells:
    """Drop rows with nothing in any cell, and comments that a spreadsheet has padded with cells."""
    first = cells.frame[:, 0]
    idle = (first == "") | (first.str.starts_with("# ") & (cells.frame.width > 1))
    if not idle.any():
        return cells
    filled = cells.frame.select(pl.any_horizontal(~idle, pl.exclude("0") != ""))
    return cells.where(filled.to_series().to_numpy())
