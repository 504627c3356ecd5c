"""Which cells of a table are missing, and which look like numbers."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Text = NDArray[Any]
"""An array of NumPy's variable-width strings."""

MISSING = ("", "na", "n/a", "nan", "null", "?", "#n/a")

SAMPLE_ROWS = 1000
_NUMBER = re.compile(
    r"[$€£]?[-+−]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?|inf(inity)?)[%$€£]?", re.IGNORECASE
)


def where(test: Callable[[str], object], text: Text) -> NDArray[np.bool_]:
    return np.fromiter(map(cache(lambda cell: bool(test(cell))), text.tolist()), bool, len(text))


def missing(text: Text) -> NDArray[np.bool_]:
    return where(lambda cell: cell.casefold() in MISSING, text)


def numeric(text: Text) -> NDArray[np.bool_]:
    """However they are grouped or marked."""
    return where(_NUMBER.fullmatch, text)


def wordy(text: Text) -> NDArray[np.bool_]:
    return ~numeric(text) & ~missing(text)


def mostly_numbers(text: Text) -> bool:
    sample = text[:: len(text) // SAMPLE_ROWS + 1]
    return bool(2 * numeric(sample).sum() >= (~missing(sample)).sum())
