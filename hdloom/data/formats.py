"""The kinds of file that hold a table: text, Excel, Parquet and a NumPy matrix."""

import csv
import io
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from hdloom.data.arrays import read_npy
from hdloom.data.cells import Cells, read_cells
from hdloom.data.dataset import check_size
from hdloom.data.text_files import check_text_size, open_text
from hdloom.errors import InputError, listed


def open_table(
    path: Path, *, sheet: str | None = None, spaces: bool = True, only: str | None = None
) -> Cells:
    """The cells of a file, whose name says its format. `spaces` and `only` are `read_cells`'s."""
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return read_cells(_sheet_as_text(path, sheet), spaces=False)
        case ".parquet" | ".pq":
            return _parquet(path)
        case ".npy":
            return _matrix(path)
        case ".xls" | ".ods":
            raise InputError("that format is not read; save it as .xlsx or CSV")
    with open_text(path) as file:
        return read_cells(file, spaces=spaces, only=only)


def _sheet_as_text(path: Path, name: str | None) -> io.StringIO:
    """The sheet called `name`, or the only one that is not empty, with tabs between its cells."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_text_size(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {each.title: each for each in book if any(map(any, each.values))}
            if name not in sheets and (name or len(sheets) != 1):
                raise InputError(
                    f"the sheets with data are {listed(sheets) or 'none'}; name one, as in FILE:SHEET"
                )
            rows = list(sheets[name or next(iter(sheets))].values)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"it is not a readable Excel workbook: {error}") from error
    width, text = max(map(len, rows)), io.StringIO(newline="")
    csv.writer(text, delimiter="\t").writerows(
        [*row, *[""] * (width + 1 - len(row))] for row in rows
    )
    text.seek(0)
    return text


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Every value in a spelling that reads back exactly."""
    frame = frame.with_columns(pl.col(pl.Float32).cast(pl.Float64))
    return frame.select(pl.all().cast(pl.String).fill_null("").str.strip_chars())


def _parquet(path: Path) -> Cells:
    try:
        table = pl.scan_parquet(path.absolute(), glob=False)
        check_size(table.select(pl.len()).collect().item(), len(table.collect_schema()) - 2)
        frame = _as_text(table.collect())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"it is not a Parquet table of plain values: {error}") from error
    header = pl.DataFrame({name: [name] for name in frame.columns})
    return Cells(pl.concat([header, frame]), np.arange(len(frame) + 1), has_header=True)


def _matrix(path: Path) -> Cells:
    """A table without a header. A column of whole numbers is spelled as such, to serve as labels."""
    matrix = read_npy(path)
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biufU" or not matrix.size:
        raise InputError(f"an array of {matrix.dtype} with the shape {matrix.shape} is no table")
    columns = matrix.reshape(len(matrix), -1).T
    if matrix.dtype.kind != "U":
        columns = columns.astype(np.float64)
    text = _as_text(pl.DataFrame({str(n): column for n, column in enumerate(columns)}))
    text = text.select(pl.all().str.strip_suffix(".0"))
    return Cells(text, 1 + np.arange(len(text)), has_header=False)
