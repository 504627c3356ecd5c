"""Data sets that have a table for each recording, in a folder for each label."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hdloom.data.dataset import Dataset
from hdloom.data.folders import visible_files
from hdloom.data.matching import rearranged
from hdloom.errors import InputError, listed


def table_files(folder: Path) -> list[Path]:
    """Each `LABEL/*.csv` and `LABEL/*.tsv`."""
    return visible_files(folder, "*/*.[cCtT][sS][vV]")


def read_table_folder(folder: Path, read: Callable[[Path], Dataset]) -> Dataset:
    """The rows of all the files, in the order of their names. `read` takes one, without labels."""
    files, parts = table_files(folder), list[Dataset]()
    for file in files:
        try:
            parts.append(_like(read(file), parts[0]) if parts else read(file))
        except InputError as error:
            raise InputError(f"{file.relative_to(folder).as_posix()}: {error}") from error
    lengths = [*map(len, parts)]
    # A file may hold several recordings, as where its clock starts again.
    inner = [np.zeros(len(each)) if each.recordings is None else each.recordings for each in parts]
    starts = np.concatenate([np.append(True, each[1:] != each[:-1]) for each in inner])
    unknown = {name: values for each in parts for name, values in each.unknown.items()}
    return replace(
        parts[0],
        x=np.concatenate([each.x for each in parts]),
        labels=np.repeat([file.parent.name for file in files], lengths),
        recordings=np.cumsum(starts),
        unknown=unknown,
    )


def _like(part: Dataset, first: Dataset) -> Dataset:
    """`part` with its columns in the order of `first`'s. They must be the same ones."""
    assert part.table and first.table
    if odd := set(part.table.feature_names) ^ set(first.table.feature_names):
        raise InputError(
            f"it and the first file differ in using {listed(sorted(odd))}; "
            "settle that with --ignore or --keep"
        )
    return rearranged(part, first.table)
