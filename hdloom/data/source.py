"""Everything that `DATA` can be."""

import os
from pathlib import Path

from hdloom.data.arrays import find_idx, read_idx_pair, read_npz
from hdloom.data.dataset import Dataset, Table
from hdloom.data.named import NAMES, read_named
from hdloom.data.table import read_table
from hdloom.errors import InputError
from hdloom.files import StrPath


def read_data(
    source: StrPath,
    *,
    label: str | int | None = None,
    task: str | int | None = None,
    like: Table | int | None = None,
    labelled: bool = True,
    part: str = "train",
) -> Dataset:
    """Read a table, an `.npz` file, a folder of IDX files, or a named set.

    A name or a folder may end in `:train` or `:test`, and otherwise gives `part`. `label` and
    `task` choose a table's columns, by name or index. `like` is a model's `layout`.
    """
    text = os.fspath(source)
    stem, _, suffix = text.rpartition(":")
    explicit = suffix in ("train", "test") and bool(stem) and not Path(text).exists()
    name, part = (stem, suffix) if explicit else (text, part)
    path = Path(name)
    try:
        if name.lower() in NAMES and not path.is_file() and not any(path.glob("*idx*")):
            data = read_named(name.lower(), part)
        elif path.is_dir():
            data = read_idx_pair(*find_idx(path, part, or_only=not explicit))
        elif not path.exists():
            raise InputError(f"there is no such file, and it is not one of {', '.join(NAMES)}")
        elif explicit:
            raise InputError("only a named set or a folder of IDX files has parts")
        elif path.suffix.lower() == ".npz":
            data = read_npz(path)
        else:
            label, task = (None if choice is None else str(choice) for choice in (label, task))
            return read_table(path, label=label, task=task, like=like, labelled=labelled)
        if label not in (None, "y") or task not in (None, "task"):
            raise InputError("--label and --task choose columns of a table, and this is not one")
        if task and data.tasks is None:
            raise InputError("it has no array `task`")
        return data
    except InputError as error:
        raise InputError(f"{text}: {error}") from error
