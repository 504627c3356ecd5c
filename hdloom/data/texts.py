"""Data sets of plain text files."""

import re
from itertools import islice
from pathlib import Path

from hdloom.data import names
from hdloom.data.dataset import Dataset, Table
from hdloom.data.folders import visible_files
from hdloom.data.text_files import HEAD_LINES, SEPARATORS, TITLE_ROWS, open_text
from hdloom.errors import InputError


def _lines(path: Path) -> list[str]:
    with open_text(path) as file:
        return [line for line in map(str.strip, file) if line]


def text_files(folder: Path) -> list[Path]:
    return visible_files(folder, "*.[tT][xX][tT]", "*/*.[tT][xX][tT]")


def is_lines(path: Path, like: Table) -> bool:
    """Whether a file is bare texts for a model of text, and not a table that happens to end in .txt."""
    if not like.is_text or path.suffix.lower() != ".txt":
        return False
    with open_text(path) as file:
        lines = list(islice(filter(None, map(str.strip, file)), HEAD_LINES))
    rows = [[cell.strip('" ') for cell in re.split(f"[{SEPARATORS}]", line)] for line in lines]
    if like.named:
        top = (names.folded(cell) for row in rows[:TITLE_ROWS] for cell in row)
        return names.folded(like.features[0].name) not in top
    later = slice(len(lines) // 2, None)
    if all("\t" in line for line in lines[later]):
        return False
    ends = [{row[end] for row in rows[later]} for end in (0, -1)]  # One of them would be the label.
    return any(len(row) < 2 for row in rows[later]) or 2 * min(map(len, ends)) > len(rows[later])


def read_lines(path: Path) -> Dataset:
    """A sample on each line, without labels."""
    return Dataset.from_arrays(_lines(path))


def read_text_folder(folder: Path) -> Dataset:
    """A sample in each `LABEL/*.txt` or, if there are none, on each line of each `LABEL.txt`."""
    files = text_files(folder)
    nested = [path for path in files if path.parent != folder]
    texts, labels = [], []
    for path in nested or files:
        try:
            lines = _lines(path)
        except InputError as error:
            raise InputError(f"{path.relative_to(folder)}: {error}") from error
        texts += (samples := [" ".join(lines)] if nested and lines else lines)
        labels += [path.parent.name if nested else path.stem] * len(samples)
    return Dataset.from_arrays(texts, labels)
