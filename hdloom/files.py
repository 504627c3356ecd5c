"""Writing results without damaging earlier ones, and the cache of slow work."""

import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from filelock import FileLock
from pydantic import TypeAdapter

from hdloom.errors import InputError

T = TypeVar("T")
StrPath = str | os.PathLike[str]


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write everything beside its target first, and only then move it all into place."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}") for path in contents}
    for path in contents:
        check_writable(path)
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Refuse a path at which no file can be made, before any long work is done for it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists, and is not a plain file")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a folder that you can write to")


def cache_root() -> Path:
    return Path(os.environ.get("HDLOOM_CACHE") or platformdirs.user_cache_dir("hdloom")).absolute()


def plain_cache_root() -> Path:
    """The same, unless it has a space in it. make, Verilator and Icarus cannot work in such a place."""
    if not re.search(r"\s", str(root := cache_root().resolve())):
        return root
    (root := Path(tempfile.gettempdir(), f"hdloom-{os.getuid()}")).mkdir(mode=0o700, exist_ok=True)
    if (found := root.lstat()).st_uid != os.getuid() or found.st_mode & 0o077:
        raise InputError(f"{root} is not private; set HDLOOM_CACHE to a path with no space in it")
    return root


def digest(*key: object) -> str:
    """A short hash of bytes, and of anything whose `repr` says all there is to say about it."""
    sha = hashlib.sha256()
    for part in key:
        sha.update(
            hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest()
        )
    return sha.hexdigest()[:20]


@cache
def source_digest() -> str:
    """Changes when any of hdloom's own files does."""
    folders = [Path(__file__).parent, *Path(__file__).parent.glob("*/")]
    files = sorted(
        path for folder in folders for path in folder.glob("*.*") if path.suffix != ".pyc"
    )
    return digest(*(path.read_bytes() for path in files))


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


def cached_value(
    kind: str, key: tuple[object, ...], form: Any, make: Callable[[Path], T]
) -> tuple[T, Path]:
    """The same, with what `make` returned, which is of the type `form`."""
    adapter = TypeAdapter[T](form)
    folder = cached(kind, key, lambda f: (f / "value.json").write_bytes(adapter.dump_json(make(f))))
    return adapter.validate_json((folder / "value.json").read_bytes()), folder
