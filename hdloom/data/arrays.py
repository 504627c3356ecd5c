"""Data sets stored as arrays: NumPy's files, and the IDX files of MNIST and its relatives."""

import gzip
import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import MAX_VALUES, Dataset, check_size
from hdloom.errors import InputError, listed
from hdloom.golden.bits import Numbers

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IDX_PREFIXES = {"train": ("train",), "test": ("t10k", "test")}


_UNREADABLE = ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error


def _read_array(name: str, file: IO[bytes], stored_bytes: int) -> NDArray[Any]:
    """NumPy makes room for an array on the word of its header, so that is checked first."""
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    check_size(math.prod(shape[:1]), math.prod(shape[1:]))
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > stored_bytes:
        raise InputError(f"it is damaged: `{name}` is too short for its shape {shape}")
    file.seek(0)
    return npy.read_array(file)


@contextmanager
def _numpy_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(
            f"it is not a readable NumPy file of plain numbers or `astype(str)` text: {error}"
        ) from error


def read_npy(path: Path) -> NDArray[Any]:
    with _numpy_errors(), path.open("rb") as file:
        return _read_array(path.name, file, path.stat().st_size)


def read_npz(path: Path) -> Dataset:
    arrays = {}
    with _numpy_errors(), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy").lower()
            if name in ("x", "y", "task", "recording"):
                with archive.open(member) as file:
                    arrays[name] = _read_array(name, file, member.file_size)
        if "x" not in arrays:
            raise InputError(f"it needs arrays `x` and `y`, but has {listed(archive.namelist())}")
    return Dataset.from_arrays(**arrays)


def read_idx(path: Path) -> Numbers:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            zero, kind, dimensions = struct.unpack(">HBB", file.read(4))
            if zero or kind not in _IDX_TYPES or not 1 <= dimensions <= 8:
                raise InputError(f"{path.name} is not an IDX file")
            shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
            if max(math.prod(shape), *shape) > MAX_VALUES:
                raise InputError(
                    f"{path.name} has the shape {shape}; the limit is {MAX_VALUES:,} values"
                )
            dtype = np.dtype(_IDX_TYPES[kind])
            size = math.prod(shape) * dtype.itemsize
            content = bytearray()  # Grown as it is read, because the header may lie.
            while len(content) <= size and (block := file.read(1 << 22)):
                content += block
    except (struct.error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path.name} is damaged: {error}") from error
    if len(content) != size:
        raise InputError(f"{path.name} is damaged: its length does not match its shape {shape}")
    return np.frombuffer(content, dtype).reshape(shape)


def find_idx(folder: Path, part: str, *, or_only: bool = False) -> tuple[Path, Path | None]:
    """The image and label files of `part`; with `or_only`, failing that, the only ones there."""
    files = sorted(
        path for path in folder.iterdir() if path.is_file() and "idx" in path.name.lower()
    )
    marked = [
        path for path in files if any(word in path.name.lower() for word in _IDX_PREFIXES[part])
    ]

    def only(word: str) -> Path | None:
        found = [
            path for path in (marked or files if or_only else marked) if word in path.name.lower()
        ]
        if len({path.name.removesuffix(".gz") for path in found}) > 1:
            raise InputError(
                f"it has several IDX files of {word}: {listed(path.name for path in found)}"
            )
        return found[0] if found else None

    if not (images := only("images")):
        raise InputError(
            f"it has no IDX file of {part} images, such as {_IDX_PREFIXES[part][0]}-images-idx3-ubyte"
        )
    return images, only("labels")


def read_idx_pair(images: Path, labels: Path | None) -> Dataset:
    return Dataset.from_arrays(read_idx(images), read_idx(labels) if labels else None)
