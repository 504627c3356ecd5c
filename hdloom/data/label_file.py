"""Labels that are in a file of their own."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.cells import read_cells
from hdloom.data.dataset import Column
from hdloom.data.grid import LABEL_NAMES, Grid
from hdloom.errors import InputError, some


def read_label_file(
    path: Path, label: str | None, samples: int, features: Grid | None = None
) -> tuple[NDArray[np.generic], Column | None]:
    """A label for each sample, and the column of `features` that paired them up, if any."""
    try:
        known = [*LABEL_NAMES, *([label] if label else [])]
        grid = Grid(read_cells(path), known, header_likely=True)
        column = grid.chosen("--label", label) or _label_column(grid)
        labels = grid.names(column)
        for key in grid.columns if grid.named and features else ():
            if features and key != column and (theirs := features.called(key.name)):
                return labels[_rows_of(features.cells(theirs), grid, key)], theirs
        if grid.rows != samples:
            header = f" under the header {column.name!r}" if grid.named else ""
            raise InputError(f"it has {grid.rows:,} labels{header}, for {samples:,} samples")
        return labels, None
    except InputError as error:
        raise InputError(f"its labels, {path}: {error}") from error


def _label_column(grid: Grid) -> Column:
    if column := next(filter(None, map(grid.called, LABEL_NAMES)), None):
        return column
    if grid.width > 2 or (grid.width == 2 and not grid.is_row_number(grid.columns[0])):
        raise InputError(f"give --label, one of {some(column.name for column in grid.columns)}")
    return grid.columns[-1]


def _rows_of(wanted: NDArray[np.str_], grid: Grid, key: Column) -> NDArray[np.int64]:
    keys = grid.cells(key).tolist()
    if len(set(keys)) < len(keys):
        raise InputError(f"column {key.name!r} is in both files, but its values repeat in this one")
    if ((rows := names.find(wanted, keys)) < 0).any():
        raise InputError(f"no row has the {key.name!r} {some(wanted[rows < 0].tolist(), 3)}")
    return rows
