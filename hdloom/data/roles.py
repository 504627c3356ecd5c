"""The role of each column in a table to train on: the label, a feature, or nothing."""

from typing import NamedTuple

import numpy as np

from hdloom.data.clocks import keeps_time, looks_like_a_counter, names_recordings, numbers_rows
from hdloom.data.dataset import Column
from hdloom.data.grid import LABEL_NAMES, Grid
from hdloom.errors import InputError


class Roles(NamedTuple):
    """The columns that are not plain features."""

    label: Column | None
    task: Column | None
    recording: Column | None
    text: Column | None


def bookkeeping(grid: Grid, columns: list[Column], *, signal: bool) -> dict[Column, str]:
    """Those of `columns` that say nothing about a sample, and why."""
    reasons = {}
    for column in columns:
        if not column.name and not grid.sample(column):
            reasons[column] = "empty"
        elif keeps_time(grid, column, signal=signal):
            reasons[column] = "keeps time"
        elif numbers_rows(grid, column):
            reasons[column] = "numbers the rows"
    return reasons


def _has_classes(grid: Grid, column: Column) -> bool:
    values = grid.sample(column)
    return len(values) == 2 if grid.is_numeric(column) else 1 < len(values) <= grid.rows // 2


def usual_label(grid: Grid, free: list[Column], *, has_text: bool) -> Column:
    """Among the `free` columns, one with the name of a label, or else the last.

    `class` and `target` are common names for features too, so they yield to no doubt.
    """
    named = [column for column in map(grid.called, LABEL_NAMES) if column in free and column]
    if named and named[0] == grid.called("label"):
        return named[0]
    if len(free) < (1 if has_text or named else 2):
        raise InputError("a table needs a label column and at least one feature column")

    first, last = free[0], free[-1]
    candidates = named + [last] * (not named or _has_classes(grid, last))
    if not named and not grid.is_numeric(first) and grid.categories(first):
        if grid.is_numeric(last):
            candidates = [first, last]
        elif len(free) == 2 and not grid.categories(last):  # A label, then its text.
            candidates = [first]
    label, *rivals = dict.fromkeys(candidates)
    if rivals:
        raise InputError(
            f"the label could be column {label.name!r} or {rivals[0].name!r}; give --label"
        )
    return label


def evident_label(grid: Grid, free: list[Column]) -> Column | None:
    """For a table that needs no label: a column with the name of one, or a last column of classes."""
    named = [column for column in map(grid.called, LABEL_NAMES) if column in free]
    last = [
        column
        for column in free[1:][-1:]
        if not grid.is_numeric(column) and grid.categories(column)
    ]
    return next(iter(named + last), None)


def feature_columns(
    grid: Grid, free: list[Column], *, trusted: list[Column], label: Column | None
) -> tuple[list[Column], dict[Column, str]]:
    """The features among the `free` columns, and why the others are none.

    A column that may be a counter is refused, unless it is `trusted`.
    """
    features, texts = [], []
    for column in free:
        grid.called(column.name)  # Refuses a name that is used twice.
        if grid.is_numeric(column):
            features.append(column)
            if column not in trusted and len(free) > 1 and looks_like_a_counter(grid, column):
                raise InputError(
                    f"column {column.name!r} looks like a counter or a clock, which could give the "
                    f"label away; give --ignore {column.name!r}, or --keep it if it is a measurement"
                )
        elif categories := grid.categories(column):
            is_suspect = len(free) > 1 and not column.exact and column not in trusted
            if is_suspect and label and names_recordings(grid, column, label):
                raise InputError(
                    f"column {column.name!r} looks like the name of a recording, which gives the label "
                    f"away; give --recording {column.name!r}, or --ignore or --keep it"
                )
            features.append(column.model_copy(update={"categories": categories}))
        else:
            texts.append(column)

    values = (features[0].categories if len(features) == 1 and not texts else None) or [""]
    if np.mean([value.count(" ") for value in values]) >= 2:  # Sentences that repeat.
        features, texts = [], features
    if not features and len(texts) == 1:
        return [as_text(texts[0])], {}
    if not features:
        raise InputError("the table has no feature columns" + "; give --text" * bool(texts))
    return features, dict.fromkeys(texts, "text with too many values")


def as_text(column: Column) -> Column:
    """The column as the one whose text is classified."""
    return column.model_copy(update={"text": True, "categories": None})
