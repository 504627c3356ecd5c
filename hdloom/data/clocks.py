"""Columns that number a table's rows or keep time.

In a file that is sorted by label they give the label away, and in the next file they mean nothing.
"""

import re

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Column
from hdloom.data.grid import Grid
from hdloom.data.ranges import ENOUGH_ROWS, follows_rows
from hdloom.data.spelling import DATE
from hdloom.errors import InputError

_TIME = re.compile(
    r"t|(.* )?(time|timestamp|stamp|ts|date|datetime|epoch|millis|micros|secs?|seconds|elapsed"
    r"|uptime|ticks?|clock|[mun]s)( .*)?"
)
_ROW = re.compile(
    r"|unnamed 0|index level 0|n|nr|no|sample|(.* )?(id|idx|index|row|seq|sequence|serial|counter"
    r"|frame|(sample|record|row|line|serial) (no|nr|num|number))"
)
_PACKED_DATE = re.compile(r"(19[5-9]|20\d)\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_ENOUGH_RUNS = 10
_UNIX_SECONDS = 1e9, 2.2e9


def _words(name: str) -> str:
    """`PassengerId` as `passenger id`, and `Time (s)` as `time s`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def _mostly_one_way(values: NDArray[np.float64]) -> bool:
    """As a clock that restarts now and then."""
    steps = np.diff(values)
    back, forth = sorted([np.sum(steps > 0), np.sum(steps < 0)])
    return bool(forth and back <= forth / 5)


def _is_unix_time(values: NDArray[np.float64]) -> bool:
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    return any(
        _UNIX_SECONDS[0] < least / 1000**n <= most / 1000**n < _UNIX_SECONDS[1] for n in range(4)
    )


def _wraps_round(values: NDArray[np.float64]) -> bool:
    """Nearly always rising by one same step, through many values, as a counter that overflows."""
    steps = np.diff(values[:2000])
    step = np.median(steps) if len(steps) >= ENOUGH_ROWS else 0
    return bool(step > 0 and np.isclose(steps, step).mean() > 0.96)


def keeps_time(grid: Grid, column: Column, *, signal: bool) -> bool:
    """A column of dates, or one that has the name of a clock and behaves as one.

    In a `signal` no channel moves in one direction only, so such a column needs no name.
    """
    if not grid.is_numeric(column):
        return all(map(DATE.fullmatch, grid.sample(column) or [""]))
    if all(map(_PACKED_DATE.fullmatch, grid.sample(column) or [""])):
        return True
    if not _TIME.fullmatch(words := _words(column.name)):
        return signal and follows_rows(grid.numbers(column))
    values = grid.numbers(column)
    if "stamp" in words or _is_unix_time(values):
        return True
    return _mostly_one_way(values) and (signal or column.name != "T")  # T is a temperature.


def numbers_rows(grid: Grid, column: Column) -> bool:
    """A column with the name of an ID, whose values name rows and measure nothing.

    `Id` may be a current, so numbers must be whole, and in order or all different. Without another
    word, as in `sample_id`, different ones must also be nearly consecutive.
    """
    if not grid.named or not _ROW.fullmatch(words := _words(column.name)):
        return False
    if not grid.is_numeric(column):
        return grid.is_unique(column)
    if np.nansum((values := grid.numbers(column)) % 1):
        return False
    if not grid.is_unique(column):
        return follows_rows(values) or _wraps_round(values)
    dense = np.ptp(values) < 2 * grid.rows
    return bool(dense or not words or words.endswith(" id") or _mostly_one_way(values))


def looks_like_a_counter(grid: Grid, column: Column) -> bool:
    """Whatever its name: it follows the rows, wraps round, is a Unix time, or has each number once."""
    if grid.rows < ENOUGH_ROWS:
        return False
    if (
        follows_rows(values := grid.numbers(column))
        or _is_unix_time(values)
        or _wraps_round(values)
    ):
        return True
    return bool(
        np.ptp(values) == grid.rows - 1 and not (values % 1).any() and grid.is_unique(column)
    )


def names_recordings(grid: Grid, column: Column, label: Column) -> bool:
    """Whether a column has many values, each in one run of rows that share a label, as a file's name."""
    runs = (cells := grid.cells(column)).rle_id()
    if not _ENOUGH_RUNS <= runs[-1] + 1 == cells.n_unique():
        return False
    labels = grid.cells(label)
    return bool(2 * labels.n_unique() < runs[-1] and (labels.rle_id().diff() <= runs.diff()).all())


def split_at_restarts(
    grid: Grid, clocks: list[Column], recordings: NDArray[np.generic] | None
) -> NDArray[np.generic] | None:
    """The recording of each row of a signal, with a new one wherever a clock goes back."""
    starts = np.zeros(grid.rows - 1, bool)
    for clock in filter(grid.is_numeric, clocks):
        if np.sum((steps := np.diff(grid.numbers(clock))) < 0) > np.sum(steps > 0):
            raise InputError(f"column {clock.name!r} runs backwards; put the oldest row first")
        starts |= steps < 0
    if not starts.any():
        return recordings
    if recordings is not None:
        starts |= recordings[1:] != recordings[:-1]
    return np.cumsum(np.append(0, starts))
