"""Results on stdout; progress, notices and errors on stderr."""

import dataclasses
import json
import logging
import math
import re
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

_QUIET_SECONDS = 5


class Progress(logging.Handler):
    """Shows the library's INFO records on one spinning line, or as plain lines in a log."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._console = Console(stderr=True)
        self._status = self._console.status("")
        self._quiet_until: dict[object, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.INFO and self._console.is_terminal:
            self._status.update(Text(record.getMessage()))
            self._status.start()
            return
        now, kind = (
            time.monotonic(),
            record.msg if record.levelno == logging.INFO else record.getMessage(),
        )
        if now >= self._quiet_until.get(kind, 0):
            self._quiet_until[kind] = now + _QUIET_SECONDS
            self._console.print(Text(record.getMessage()), soft_wrap=True)

    def flush(self) -> None:
        self._status.stop()
        self._quiet_until.clear()


progress = Progress()


def report(result: Any, lines: Iterable[object], *, as_json: bool) -> None:
    """Print a dataclass or a mapping as one JSON object, or else print `lines`."""
    progress.flush()
    if as_json:
        fields = result if isinstance(result, Mapping) else dataclasses.asdict(result)
        print(json.dumps(fields, default=str))
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)


def answer_lines(model: Any, answers: list[Any]) -> list[Any]:
    """Labels as they are, or a regression's numbers without meaningless digits."""
    if model.schema.target != "value":
        return answers
    decimals = max(0, 2 - math.floor(math.log10(model.value.scale)))
    return [f"{value:.{decimals}f}" for value in answers]


def aligned(rows: list[list[str]]) -> list[str]:
    """A table whose first column is set left, and its others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in rows
    ]


def wiring_lines(wiring: Iterable[str]) -> list[str]:
    return [f"{'' if n else 'Wiring':11}{line}" for n, line in enumerate(wiring)]


def complain(message: object) -> None:
    progress.flush()
    print("error:", re.sub(r"\s*\n\s*", " ", str(message)), file=sys.stderr)
