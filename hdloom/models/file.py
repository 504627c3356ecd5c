"""The model file: safetensors arrays, and JSON metadata with a format version and a checksum."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from hdloom.cache import digest
from hdloom.errors import InputError
from hdloom.files import StrPath, check_writable

FORMAT_VERSION = 3
"""Each version only adds to the one before. 2 has the kind `sequence` and the array `kept`; 3 has
`bounds`, each task's clusters, front ends, wired parts, heads, a schema for each block of a Bridge
network, and more about a table's columns."""

_SIGNATURE = b'"__metadata__":{"hdloom":'

Arrays = Mapping[str, NDArray[Any]]
Stored = dict[str, Any]
"""What a file holds, by name: arrays, and values that JSON can hold."""


def _checksum(kind: str, description: object, arrays: Arrays) -> str:
    contents = [
        part
        for name, a in sorted(arrays.items())
        for part in (name, a.dtype.str, a.shape, a.tobytes())
    ]
    return digest(kind, json.dumps(description, sort_keys=True), *contents)


def dumps(kind: str, stored: Stored) -> bytes:
    """The contents of a model file."""
    arrays = {k: np.ascontiguousarray(v) for k, v in stored.items() if isinstance(v, np.ndarray)}
    description = {name: value for name, value in stored.items() if name not in arrays}
    metadata = {
        "format": FORMAT_VERSION,
        "kind": kind,
        "checksum": _checksum(kind, description, arrays),
        "model": description,
    }
    return safetensors.numpy.save(arrays, {"hdloom": json.dumps(metadata)})


def read(path: StrPath) -> tuple[str, Stored]:
    """The kind of model in a file, and what it stores."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file")
    try:
        with safetensors.safe_open(Path(path), "numpy") as file:
            metadata = json.loads(file.metadata()["hdloom"])
            version = int(metadata["format"])
            if version <= FORMAT_VERSION:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                kind, description = metadata["kind"], metadata["model"]
                stored = description | arrays
                intact = metadata["checksum"] == _checksum(kind, description, arrays)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not an hdloom model, or it is damaged") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade hdloom to read it")
    if not intact:
        raise InputError(f"{path} is damaged: its checksum does not match")
    return kind, stored


def with_prefix(prefix: str, stored: Mapping[str, Any]) -> Stored:
    """What a part stores, under names that no other part has."""
    return {prefix + name: value for name, value in stored.items()}


def under(prefix: str, stored: Stored) -> Stored:
    """The inverse of `with_prefix`."""
    return {name.removeprefix(prefix): v for name, v in stored.items() if name.startswith(prefix)}


def require_shapes(arrays: Stored, **shapes: tuple[int, ...]) -> None:
    """Those of these arrays that a file has must be as large as its description says."""
    for name in shapes.keys() & arrays.keys():
        if arrays[name].shape != shapes[name]:
            raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shapes[name]}")


def check_replaceable(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds something other than a model."""
    check_writable(path)
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(64):
                raise InputError(f"{path} exists and is not a model; remove it, or write elsewhere")
