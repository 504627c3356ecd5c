"""Writing results without damaging earlier ones, and the cache of slow work."""

import hashlib
import os
import shutil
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


def cached(kind: str, key: tuple[object, ...], make: Callable[[Path], object]) -> Path:
    """The folder that `make` filled for `key`, now or in an earlier run that finished."""
    folder = cache_root() / kind / digest(*key)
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
