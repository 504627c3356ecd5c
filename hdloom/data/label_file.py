"""Labels that are in a file of their own."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.cells import read_cells
from hdloom.data.dataset import Column
from hdloom.data.grid import LABEL_NAMES, Grid
from hdloom.data.spelling import Text
from hdloom.errors import InputError, some

_log = logging.getLogger(__name__)


def read_label_file(
    path: Path, label: str | None, samples: int, features: Grid | None = None
) -> tuple[NDArray[np.generic], list[Column]]:
    """A label for each sample, and the columns of `features` that are its key or its label."""
    try:
        known = [*LABEL_NAMES, *([label] if label else [])]
        grid = Grid(read_cells(path, spaces=False), known, header_likely=True)
        column = grid.chosen("--label", label) or _label_column(grid)
        labels, known = grid.names(column), known + [column.name] * grid.named
        unused = [each for name in known for each in features.all_called(name)] if features else []
        if features and (pair := _shared_key(grid, column, features)):
            _log.info("Pairing the labels by %r", pair[1].name)
            return labels[_rows_of(features.cells(pair[1]), grid, pair[0])], [*unused, pair[1]]
        if column.position and _shuffled(grid.cells(grid.columns[0])):
            raise InputError("its rows are numbered out of order, and the data has no such numbers")
        if grid.rows != samples:
            header = f" under the header {column.name!r}" if grid.named else ""
            raise InputError(f"it has {grid.rows:,} labels{header}, for {samples:,} samples")
        _log.info("Pairing the labels in order")
        return labels, unused
    except InputError as error:
        raise InputError(f"its labels, {path}: {error}") from error


def _label_column(grid: Grid) -> Column:
    if column := next(filter(None, map(grid.called, LABEL_NAMES)), None):
        return column
    cells = grid.cells(grid.columns[0]).tolist()
    if grid.width == 1 and len(set(cells)) == len(cells) > 10 and all(" " in c for c in cells):
        raise InputError("put commas or tabs between its columns, not spaces")
    keys = [*filter(grid.is_row_number, grid.columns), *grid.all_called("id")]
    columns = [column for column in grid.columns if column not in keys] or grid.columns
    if len(columns) > 1:
        raise InputError(f"give --label, one of {some(column.name for column in columns)}")
    return columns[0]


def _shared_key(grid: Grid, label: Column, features: Grid) -> tuple[Column, Column] | None:
    """A column of each table: two of one name, or else one with the IDs that `features` starts with."""
    others, first = [column for column in grid.columns if column != label], features.columns[0]
    for ours in others if grid.named else ():
        if theirs := features.called(ours.name):
            return ours, theirs
    for ours in others if features.is_row_number(first) else ():
        found = names.find(features.cells(first), grid.cells(ours).tolist()) >= 0
        if found.all() or (found.any() and not features.is_numeric(first)):
            return ours, first
    return None


def _shuffled(cells: Text) -> bool:
    whole = np.strings.isdecimal(cells).all()
    return bool(whole and (np.diff(cells.astype(np.float64)) < 0).any())


def _rows_of(wanted: NDArray[np.str_], grid: Grid, key: Column) -> NDArray[np.int64]:
    keys = grid.cells(key).tolist()
    if len(set(keys)) < len(keys):
        raise InputError(f"column {key.name!r} is in both files, but its values repeat in this one")
    if ((rows := names.find(wanted, keys)) < 0).any():
        raise InputError(f"no row has the {key.name!r} {some(wanted[rows < 0].tolist(), 3)}")
    return rows
