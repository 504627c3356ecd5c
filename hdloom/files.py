"""Writing results without damaging earlier ones."""

import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from hdloom.errors import InputError

StrPath = str | os.PathLike[str]


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write everything beside its target first, and only then move it all into place.

    As with an ordinary write, a link is followed, and a file that is replaced keeps its permissions.
    """
    for path in contents:
        check_writable(path)
    targets = {path.resolve(): content for path, content in contents.items()}
    drafts = {path: path.with_name(f".hdloom-{uuid.uuid4().hex}") for path in targets}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                file.write(targets[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Refuse a path at which no file can be made, before any long work is done for it."""
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not target.is_file():
        raise InputError(f"cannot write {path}: it exists, and is not a plain file")
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a folder that you can write to")
