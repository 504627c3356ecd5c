"""The cache of slow work. Each entry is keyed by all that went into it."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock
from pydantic import TypeAdapter

from hdloom.errors import InputError


def cache_root() -> Path:
    return Path(os.environ.get("HDLOOM_CACHE") or platformdirs.user_cache_dir("hdloom")).absolute()


def plain_cache_root() -> Path:
    """The cache's folder, or a private one if its path has a space.

    make, Verilator and Icarus cannot work in such a place.
    """
    if not re.search(r"\s", str(root := cache_root().resolve())):
        return root
    (root := Path(tempfile.gettempdir(), f"hdloom-{os.getuid()}")).mkdir(mode=0o700, exist_ok=True)
    if (found := root.lstat()).st_uid != os.getuid() or found.st_mode & 0o077:
        raise InputError(f"{root} is not private; set HDLOOM_CACHE to a path with no space in it")
    return root


def digest(*key: object) -> str:
    """A short hash of bytes, and of anything whose `repr` says all there is to say about it."""
    sha = hashlib.sha256()
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # NumPy would shorten arrays.
        for part in key:
            content = part if isinstance(part, bytes) else repr(part).encode()
            sha.update(hashlib.sha256(content).digest())
    return sha.hexdigest()[:20]


@cache
def source_digest(*packages: str) -> str:
    """A hash of every file in these subpackages, however deep; by default, of all hdloom's files."""
    root, files = Path(__file__).parent, []
    for package in packages or [""]:
        for folder, inner, names in os.walk(root / package, followlinks=True):
            inner[:] = [name for name in inner if name != "__pycache__"]
            files += [Path(folder, name) for name in names if not name.startswith(".")]
    return digest(*(path.read_bytes() for path in sorted(files)))


def cached(
    kind: str, key: tuple[object, ...], make: Callable[[Path], object], *, root: Path | None = None
) -> Path:
    """The folder that `make` filled for `key`, now or in an earlier run that finished."""
    folder = (root or cache_root()) / kind / digest(*key)
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder / ".finished"
    with FileLock(folder.with_suffix(".lock")):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            finished.touch()
    return folder


def cached_value[T](
    kind: str, key: tuple[object, ...], form: Any, make: Callable[[Path], T]
) -> tuple[T, Path]:
    """What `make` returned for `key`, which is of the type `form`, and the folder that it filled."""
    adapter = TypeAdapter[T](form)
    folder = cached(kind, key, lambda f: (f / "value.json").write_bytes(adapter.dump_json(make(f))))
    return adapter.validate_json((folder / "value.json").read_bytes()), folder
