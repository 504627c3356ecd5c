"""Labels that are in a file of their own."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.choices import Choices
from hdloom.data.dataset import Column
from hdloom.data.formats import open_table
from hdloom.data.grid import LABEL_NAMES, Grid
from hdloom.errors import InputError, listed

_log = logging.getLogger(__name__)


def read_label_file(
    path: Path, choices: Choices, samples: int, features: Grid | None = None
) -> tuple[NDArray[np.generic], list[Column]]:
    """A label for each sample, and the columns of `features` that are its key or its label."""
    label = choices.label
    try:
        known = [*LABEL_NAMES, *([label] if label else [])]
        grid = Grid(open_table(path, spaces=False), known, header_likely=True)
        column = grid.chosen("--label", label) if label else _label_column(grid)
        column = column.model_copy(update={"exact": column.name in choices.names})
        labels, known = grid.names(column), known + [column.name] * grid.named
        unused = [each for name in known for each in features.all_called(name)] if features else []
        if features and (pair := _shared_key(grid, column, features)):
            _log.info("Pairing the labels by %r", pair[1].name)
            return labels[_rows_of(_text(features, pair[1]), grid, pair[0])], [*unused, pair[1]]
        if column.position and _shuffled(_text(grid, grid.columns[0])):
            raise InputError("its rows are numbered out of order, and the data has no such numbers")
        if grid.rows != samples:
            header = f" under the header {column.name!r}" if grid.named else ""
            raise InputError(f"it has {grid.rows:,} labels{header}, for {samples:,} samples")
        _log.info("Pairing the labels in order")
        return labels, unused
    except InputError as error:
        raise InputError(f"its labels, {path}: {error}") from error


def _text(grid: Grid, column: Column) -> NDArray[np.str_]:
    return np.array(grid.cells(column).to_list())


def _is_key(grid: Grid, column: Column) -> bool:
    """Whether a column could name the rows: its values all differ, and are whole numbers or text."""
    whole = grid.cells(column).str.contains(r"^\d+(\.0+)?$").all()
    return grid.is_unique(column) and bool(whole or not grid.is_numeric(column))


def _label_column(grid: Grid) -> Column:
    if column := next(filter(None, map(grid.called, LABEL_NAMES)), None):
        return column
    cells = grid.cells(grid.columns[0]).to_list()
    if grid.width == 1 and len(set(cells)) == len(cells) > 10 and all(" " in c for c in cells):
        raise InputError("put commas or tabs between its columns, not spaces")
    keys = [*(column for column in grid.columns if _is_key(grid, column)), *grid.all_called("id")]
    columns = [column for column in grid.columns if column not in keys] or grid.columns
    if len(columns) > 1:
        raise InputError(f"give --label, one of {listed(column.name for column in columns)}")
    return columns[0]


def _shared_key(grid: Grid, label: Column, features: Grid) -> tuple[Column, Column] | None:
    """A column of each table: two of one name, or else one with the IDs that `features` starts with."""
    others, first = (
        [column for column in grid.columns if column.position != label.position],
        features.columns[0],
    )
    for ours in others if grid.named else ():
        if theirs := features.called(ours.name):
            return ours, theirs
    for ours in others if _is_key(features, first) else ():
        found = names.find(_text(features, first), grid.cells(ours).to_list()) >= 0
        if found.all() or (found.any() and not features.is_numeric(first)):
            return ours, first
    return None


def _shuffled(cells: NDArray[np.str_]) -> bool:
    whole = np.strings.isdecimal(cells).all()
    return bool(whole and (np.diff(cells.astype(np.float64)) < 0).any())


def _rows_of(wanted: NDArray[np.str_], grid: Grid, key: Column) -> NDArray[np.int64]:
    keys = grid.cells(key).to_list()
    if len(set(keys)) < len(keys):
        raise InputError(f"column {key.name!r} is in both files, but its values repeat in this one")
    if ((rows := names.find(wanted, keys)) < 0).any():
        raise InputError(f"no row has the {key.name!r} {listed(wanted[rows < 0].tolist(), 3)}")
    return rows
