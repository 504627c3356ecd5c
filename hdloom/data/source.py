"""Everything that `DATA` can be."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from hdloom.data.arrays import find_idx, read_idx_pair, read_npy, read_npz
from hdloom.data.choices import Choices
from hdloom.data.dataset import Dataset, Table
from hdloom.data.named import NAMES, read_named
from hdloom.data.sounds import read_sounds, sound_files
from hdloom.data.table_folders import read_table_folder, table_files
from hdloom.data.texts import is_lines, read_lines, read_text_folder, text_files
from hdloom.errors import InputError
from hdloom.files import StrPath

Data = Dataset | StrPath
"""Samples, or anything from which `read_data` reads them."""

Columns = str | int | Sequence[str | int]
"""One column or several, each by name or index."""


def read_data(
    source: StrPath,
    *,
    label: str | int | None = None,
    task: str | int | None = None,
    recording: str | int | None = None,
    text: str | int | None = None,
    ignore: Columns = (),
    keep: Columns = (),
    names: Columns = (),
    missing: str | Sequence[str] = (),
    labels: StrPath | None = None,
    like: Table | int | None = None,
    labelled: bool = True,
    signal: bool = False,
    part: str = "train",
) -> Dataset:
    """Read a table, a NumPy file, a folder of IDX, text, CSV or WAV files, a named set, or `-` for stdin.

    A name or a folder may end in `:train` or `:test`, and otherwise gives `part`. A workbook may end
    in `:SHEET`. `labels` is a second file that has the labels. `like` is a model's `layout`. The rows
    of a `signal` are steps in time.

    `label`, `task`, `recording` and `text` choose a table's columns for those roles. `ignore` leaves
    columns out, and `keep` makes features of those that look like counters. The cells of `names` are
    names exactly as spelled, even `NA` or `1.5`. `missing` are more spellings of a missing value.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"data is a path or a Dataset, not a {type(source).__name__}; see Dataset.from_arrays"
        )
    given = os.fspath(source)
    stem, _, suffix = given.rpartition(":")
    has_parts = suffix in ("train", "test") or stem.lower().endswith((".xlsx", ".xlsm"))
    name, piece = (
        (stem, suffix) if stem and has_parts and not Path(given).exists() else (given, None)
    )
    choices = Choices(
        _one(label),
        _one(task),
        _one(recording),
        _one(text),
        *map(_several, (ignore, keep, names, missing)),
    )
    label_file = None if labels is None else Path(labels)

    def table(path: Path, *, labelled: bool) -> Dataset:
        from hdloom.data.table import read_table  # Polars is slow to import.

        return read_table(
            path,
            choices,
            sheet=piece,
            labels=label_file,
            like=like,
            labelled=labelled,
            signal=signal,
        )

    try:
        with _as_file(name) as path:
            if not piece and _is_table_folder(path):
                if label_file or any(each is not None for each in (label, task, text)):
                    raise InputError("its folders are the labels, and no option can name others")
                return read_table_folder(path, partial(table, labelled=False))
            data = _read_untabled(path, piece, part, choices, like, bool(label_file))
            if data is None:
                return table(path, labelled=labelled)
        if label_file:
            from hdloom.data.label_file import read_label_file

            data = replace(data, labels=read_label_file(label_file, choices, len(data))[0])
            choices = choices._replace(label=None, names=())
        _check_arrays(data, choices)
        return data
    except InputError as error:
        raise InputError(f"{given}: {error}") from error


def _one(column: str | int | None) -> str | None:
    return None if column is None else str(column)


def _several(values: Columns) -> tuple[str, ...]:
    return tuple(map(str, [values] if isinstance(values, str | int) else values))


@contextmanager
def _as_file(name: str) -> Iterator[Path]:
    """The path `name`, or for `-` a copy of the standard input."""
    if name != "-":
        yield Path(name)
        return
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "stdin.txt")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield path


def _is_table_folder(path: Path) -> bool:
    others = any(path.glob("*idx*")) or sound_files(path) or text_files(path)
    return not others and bool(table_files(path))


def _read_untabled(
    path: Path,
    piece: str | None,
    part: str,
    choices: Choices,
    like: Table | int | None,
    has_label_file: bool,
) -> Dataset | None:
    """The data at `path`, or `None` if that is a table. `piece` is what followed a colon."""
    has_idx, suffix = any(path.glob("*idx*")), path.suffix.lower()
    if not (piece or has_idx) and sound_files(path):
        return read_sounds(path)
    if str(path).lower() in NAMES and not (path.is_file() or has_idx or text_files(path)):
        return read_named(str(path).lower(), piece or part)
    if path.is_dir() and not piece and not has_idx and text_files(path):
        return read_text_folder(path)
    if path.is_dir():
        return read_idx_pair(*find_idx(path, piece or part, or_only=not piece))
    if not path.exists():
        raise InputError(f"there is no such file, and it is not one of {', '.join(NAMES)}")
    if piece and suffix not in (".xlsx", ".xlsm"):
        raise InputError("only a named set or a folder of IDX files has parts")
    if suffix == ".npz":
        return read_npz(path)
    if suffix == ".npy":
        x, features = read_npy(path), like.feature_count if isinstance(like, Table) else like
        bare = x.ndim != 2 or has_label_file or (x.shape[1] == features and not any(choices))
        return Dataset.from_arrays(x) if bare else None
    if isinstance(like, Table) and not any(choices) and is_lines(path, like):
        return read_lines(path)
    return None


def _check_arrays(data: Dataset, choices: Choices) -> None:
    """What is not a table has no columns to choose, only arrays with fixed names."""
    arrays = {"y": data.labels, "task": data.tasks, "recording": data.recordings, "x": data.x}
    allowed = dict(zip(choices.roles, arrays, strict=True))
    for option, choice in choices._asdict().items():
        if choice and choice != allowed.get(option):
            raise InputError(f"--{option} is for the columns of a table, and this is not one")
        if choice and arrays[choice] is None:
            raise InputError(f"it has no array `{choice}`")
