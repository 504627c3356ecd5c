"""Opening a text file, and how far into one a reader looks to find its layout."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hdloom.errors import InputError

MAX_TEXT_BYTES = 1 << 31
HEAD_LINES = 200
TITLE_ROWS = 10
"""A table's header is among this many rows."""

SEPARATORS = "\t;|,"
"""In order of preference: commas may be decimal points."""


def check_text_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"it is past the limit for text, {MAX_TEXT_BYTES:,} bytes, so use .npz")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, which is gzipped if its name ends in `.gz`."""
    try:
        if zipped := path.suffix.lower() == ".gz":
            with gzip.open(path) as packed:
                check_text_size(packed.seek(MAX_TEXT_BYTES + 1))
        check_text_size(path.stat().st_size)
        with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text; save it as CSV or text in UTF-8") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"it is not a whole gzip file: {error}") from error
