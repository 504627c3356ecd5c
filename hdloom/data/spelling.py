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

_QUANTITY = re.compile(
    rf"[<>≤≥~±]?=?\s*({_NUMBER.pattern})\s*[^\d\s]{{0,8}}[23²³]?|0x[\da-f]+|0b[01]+", re.IGNORECASE
)
"""A number with a unit or a bound, or in another base."""

_FEW_VALUES = 8

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[a-z]{3})\3\d{4}|\d\d?/\d\d?/\d\d)([ t]\d.*)?"
    rf"|(\w+,? )?(\d\d?(st|nd|rd|th|\.)? {_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?),? \d{{4}}(,? \d.*)?"
    r"|\d\d?:\d\d:\d\d([.,]\d+)?( ?[ap]m)?",
    re.IGNORECASE,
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


def holds_numbers(values: list[str]) -> bool:
    """Whether a column with these different values is meant as numbers, whatever else is in it.

    A few values such as `1st` and `2nd` are categories; many such as `36.7 mm` are not.
    """
    pattern = _QUANTITY if len(values) > _FEW_VALUES else _NUMBER
    numbers = (pattern.fullmatch(value) and not DATE.fullmatch(value) for value in values[:200])
    return 2 * sum(map(bool, numbers)) >= len(values[:200])
