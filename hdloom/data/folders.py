"""The files of a data set that is a folder."""

from pathlib import Path


def visible_files(folder: Path, *patterns: str) -> list[Path]:
    """Those that match any pattern, in the order of their names. Hidden ones do not count."""
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted(path for path in found if "/." not in f"/{path.relative_to(folder).as_posix()}")
