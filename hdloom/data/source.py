"""Everything that `DATA` can be."""

import os
from dataclasses import replace
from pathlib import Path

from hdloom.data.arrays import find_idx, read_idx_pair, read_npz
from hdloom.data.dataset import Dataset, Table
from hdloom.data.label_file import read_label_file
from hdloom.data.named import NAMES, read_named
from hdloom.data.table import Choices, read_table
from hdloom.data.texts import is_lines, read_lines, read_text_folder, text_files
from hdloom.errors import InputError
from hdloom.files import StrPath


def read_data(
    source: StrPath,
    *,
    label: str | int | None = None,
    task: str | int | None = None,
    recording: str | int | None = None,
    text: str | int | None = None,
    labels: StrPath | None = None,
    like: Table | int | None = None,
    labelled: bool = True,
    signal: bool = False,
    part: str = "train",
) -> Dataset:
    """Read a table, an `.npz` file, a folder of IDX or text files, or a named set.

    A name or a folder may end in `:train` or `:test`, and otherwise gives `part`. `label`, `task`,
    `recording` and `text` choose a table's columns, by name or index. `labels` is a second file
    that has the labels. `like` is a model's `layout`. The rows of a `signal` are steps in time:
    a column called `recording` then marks recordings, and one that keeps time is no feature.
    """
    given = os.fspath(source)
    stem, _, suffix = given.rpartition(":")
    explicit = suffix in ("train", "test") and bool(stem) and not Path(given).exists()
    name, part = (stem, suffix) if explicit else (given, part)
    path, label_file = Path(name), None if labels is None else Path(labels)
    choices = Choices(*(None if c is None else str(c) for c in (label, task, recording, text)))
    has_idx = any(path.glob("*idx*"))
    try:
        if name.lower() in NAMES and not (path.is_file() or has_idx or text_files(path)):
            data = read_named(name.lower(), part)
        elif path.is_dir() and not explicit and not has_idx and text_files(path):
            data = read_text_folder(path)
        elif path.is_dir():
            data = read_idx_pair(*find_idx(path, part, or_only=not explicit))
        elif not path.exists():
            raise InputError(f"there is no such file, and it is not one of {', '.join(NAMES)}")
        elif explicit:
            raise InputError("only a named set or a folder of IDX files has parts")
        elif path.suffix.lower() == ".npz":
            data = read_npz(path, recordings=signal or bool(choices.recording))
        elif isinstance(like, Table) and not any(choices) and is_lines(path, like):
            data = read_lines(path)
        else:
            return read_table(
                path, choices, labels=label_file, like=like, labelled=labelled, signal=signal
            )
        if label_file:
            data = replace(data, labels=read_label_file(label_file, choices.label, len(data))[0])
            choices = choices._replace(label=None)
        _check_arrays(data, choices)
        return data
    except InputError as error:
        raise InputError(f"{given}: {error}") from error


def _check_arrays(data: Dataset, choices: Choices) -> None:
    """What is not a table has no columns to choose, only arrays with fixed names."""
    arrays = {"y": data.labels, "task": data.tasks, "recording": data.recordings, "x": data.x}
    for (role, choice), (name, array) in zip(
        choices._asdict().items(), arrays.items(), strict=True
    ):
        if choice not in (None, name):
            raise InputError(f"--{role} chooses a column of a table, and this is not one")
        if choice and array is None:
            raise InputError(f"it has no array `{name}`")
