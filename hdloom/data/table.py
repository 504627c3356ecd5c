"""From a table to a data set: which columns are the features, the label and the task."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hdloom.data import names
from hdloom.data.cells import read_cells
from hdloom.data.dataset import Column, Dataset, Table, check_size
from hdloom.data.grid import Grid
from hdloom.errors import InputError, some

_log = logging.getLogger(__name__)

_LABEL_NAMES = ("label", "class", "target")
_ROW_NAMES = ("", "id", "index", "unnamed: 0")
"""Row numbers give away the label in a sorted file, and mean nothing in the next one."""

_Roles = tuple[list[Column], Column | None, Column | None]
"""The features, the label and the task."""


def read_table(
    path: Path, *, label: str | None, task: str | None, like: Table | int | None, labelled: bool
) -> Dataset:
    """Read a table to train on, or one laid out `like` a model's table or number of features.

    Labels are read only if `labelled`.
    """
    known = [name for name in (*_LABEL_NAMES, label, task) if name]
    if isinstance(like, Table) and like.named:
        known += [column.name for column in (*like.features, like.label) if column]
    grid = Grid(
        read_cells(path),
        known,
        header_likely=like.named if isinstance(like, Table) else like is None,
    )

    chosen = _chosen(grid, "--label", label), _chosen(grid, "--task", task)
    if like is None:
        features, labels, tasks = _for_training(grid, *chosen)
    elif isinstance(like, Table):
        features, labels, tasks = _like_table(grid, like, *chosen)
    else:
        features, labels, tasks = _like_array(grid, like, *chosen)

    widths = [len(column.categories or [0]) for column in features]
    check_size(grid.rows, sum(widths))
    x = np.empty((grid.rows, sum(widths)), order="F")
    for column, end, width in zip(features, np.cumsum(widths), widths, strict=True):
        x[:, end - width : end] = grid.features(column)
    return Dataset(
        x,
        grid.names(labels) if labels and labelled else None,
        grid.names(tasks) if tasks else None,
        x.shape[1:],
        Table(
            width=grid.width, named=grid.named, features=tuple(features), label=labels, task=tasks
        ),
    )


def _chosen(grid: Grid, option: str, choice: str | None) -> Column | None:
    """The column that an option gives, by name or else by index."""
    if choice is None:
        return None
    if column := grid.called(choice):
        return column
    if re.fullmatch(r"-?\d+", choice) and -grid.width <= int(choice) < grid.width:
        return grid.columns[int(choice)]
    listed = some(column.name for column in grid.columns)
    raise InputError(f"{option} {choice!r} is not a column; the columns are {listed}")


def _others(grid: Grid, *taken: Column | None) -> list[Column]:
    numbering = (column for name in _ROW_NAMES for column in grid.all_called(name))
    skipped = {*taken, *filter(grid.is_row_number, numbering)}
    return [column for column in grid.columns if column not in skipped]


def _usual_label(grid: Grid, task: Column | None) -> Column:
    for name in _LABEL_NAMES:
        if column := grid.called(name):
            return column
    if len(columns := _others(grid, task)) < 2:
        raise InputError("a table needs a label column and at least one feature column")
    first, last = columns[0], columns[-1]
    if grid.is_numeric(last) and not grid.is_numeric(first) and grid.categories(first):
        raise InputError(f"the label could be column {first.name!r} or {last.name!r}; give --label")
    _log.warning("The label is the last column, %r; --label chooses another", last.name)
    return last


def _for_training(grid: Grid, label: Column | None, task: Column | None) -> _Roles:
    label = label or _usual_label(grid, task)
    if label == task:
        raise InputError(f"column {label.name!r} cannot be both the label and the task")
    features = []
    for column in _others(grid, label, task):
        grid.called(column.name)  # Refuses a name that is used twice.
        if grid.is_numeric(column):
            features.append(column)
        elif categories := grid.categories(column):
            features.append(column.model_copy(update={"categories": categories}))
        else:
            _log.warning("Column %r is free text, so it is not a feature", column.name)
    if not features:
        raise InputError("the table has no feature columns")
    return features, label, task


def _like_table(grid: Grid, like: Table, label: Column | None, task: Column | None) -> _Roles:
    """Find a model's columns: by name if both tables have names, and otherwise by position."""
    places = None if like.named and grid.named else _places(grid, like, label)

    def locate(column: Column | None) -> Column | None:
        if column is None:
            return None
        return grid.called(column.name) if places is None else places.get(column.position)

    features = []
    for column in like.features:
        if not (found := locate(column)):
            raise InputError(f"the model needs a column {column.name!r}, which the table lacks")
        features.append(found.model_copy(update={"categories": column.categories}))
    return features, label or locate(like.label), task or locate(like.task)


def _places(grid: Grid, like: Table, label: Column | None) -> dict[int, Column]:
    """What is now at each position of the training table. The label, then the task, may be gone."""
    optional = [column.position for column in (like.label, like.task) if column]
    gone = optional[: max(0, like.width - grid.width)]
    kept = [position for position in range(like.width) if position not in gone]
    if len(kept) != grid.width:
        raise InputError(f"it has {grid.width} columns, and the training table had {like.width}")
    if label and like.label and not gone:  # It may have moved.
        kept.remove(like.label.position)
        kept.insert(label.position, like.label.position)
    return dict(zip(kept, grid.columns, strict=True))


def _like_array(grid: Grid, features: int, label: Column | None, task: Column | None) -> _Roles:
    task = task or grid.called("task")
    if not label and len(_others(grid, task)) == features + 1:
        label = _usual_label(grid, task)
    if len(columns := _others(grid, label, task)) != features:
        raise InputError(f"the model takes {features} features, and it has {len(columns)} columns")
    return columns, label, task


def rearranged(data: Dataset, like: Table) -> Dataset:
    """A table that was read by itself, with its features put where a model's `like` has them."""
    if not (data.table and data.table.named and like.named) or data.table.features == like.features:
        return data

    def features(table: Table) -> list[tuple[str, str | None]]:
        return [
            (names.folded(c.name), category)
            for c in table.features
            for category in c.categories or [None]
        ]

    places = {feature: place for place, feature in enumerate(features(data.table))}
    present = {(name, category is None) for name, category in places}
    x = np.zeros((len(data), len(wanted := features(like))))
    for place, (name, category) in enumerate(wanted):
        if (name, category is None) not in present:
            raise InputError(
                f"the model needs a column {name!r}; read the table with `like=model.layout`"
            )
        if (name, category) in places:
            x[:, place] = data.x[:, places[name, category]]
    return replace(data, x=x, sample_shape=x.shape[1:], table=like)
