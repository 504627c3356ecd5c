"""The columns of a signal's table that keep time, and what they say about its rows."""

import re

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Column
from hdloom.data.grid import Grid
from hdloom.errors import InputError

_NAME = re.compile(
    r"t|(.*[ _])?(time|timestamp|date|datetime|millis|micros)([ _(\[].*)?", re.IGNORECASE
)
_ENOUGH_ROWS = 50


def _steps(grid: Grid, column: Column) -> NDArray[np.float64]:
    return np.diff(grid.features(column)[:, 0]) if grid.is_numeric(column) else np.zeros(0)


def only_rises(grid: Grid, column: Column) -> bool:
    steps = _steps(grid, column) if grid.rows >= _ENOUGH_ROWS else np.zeros(0)
    return bool(steps.size and (steps > 0).all())


def find_clocks(grid: Grid, among: list[Column]) -> list[Column]:
    """A clock only ever rises, or else it has the name of one and nearly always moves one way."""

    def is_clock(column: Column) -> bool:
        if not _NAME.fullmatch(column.name):
            return only_rises(grid, column)
        steps = _steps(grid, column)
        return bool(min(np.sum(steps > 0), np.sum(steps < 0)) <= len(steps) / 5)

    return list(filter(is_clock, among))


def split_at_restarts(
    grid: Grid, clocks: list[Column], recordings: NDArray[np.generic] | None
) -> NDArray[np.generic] | None:
    """A clock that goes back starts a new recording."""
    starts = np.zeros(grid.rows - 1, bool)
    for clock in clocks:
        if np.sum((steps := _steps(grid, clock)) < 0) > np.sum(steps > 0):
            raise InputError(f"column {clock.name!r} runs backwards; put the oldest row first")
        starts |= steps < 0 if steps.size else False
    if not starts.any():
        return recordings
    if recordings is not None:
        starts |= recordings[1:] != recordings[:-1]
    return np.cumsum(np.append(0, starts))
