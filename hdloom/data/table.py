"""From a table to a data set: which columns are the features, the label and the task."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hdloom.data import names
from hdloom.data.cells import read_cells
from hdloom.data.clocks import find_clocks, only_rises, split_at_restarts
from hdloom.data.dataset import Column, Dataset, Table, check_size
from hdloom.data.grid import LABEL_NAMES, Grid
from hdloom.data.label_file import read_label_file
from hdloom.errors import InputError
from hdloom.golden.bits import Numbers

_log = logging.getLogger(__name__)

_ROW_NAMES = ("", "id", "index", "unnamed: 0")
"""Row numbers give away the label in a sorted file, and mean nothing in the next one."""
_CHECKED_COLUMNS = 4
"""Columns that keep count come first in a table."""


class Choices(NamedTuple):
    """The columns that the user chose, by name or index."""

    label: str | None = None
    task: str | None = None
    recording: str | None = None
    text: str | None = None


class _Roles(NamedTuple):
    label: Column | None
    task: Column | None
    recording: Column | None
    text: Column | None


def read_table(
    path: Path,
    choices: Choices,
    *,
    labels: Path | None,
    like: Table | int | None,
    labelled: bool,
    signal: bool,
) -> Dataset:
    """Read a table to train on, or one laid out `like` a model's table or number of features.

    Labels are read only if `labelled`, from the table or from the file `labels`.
    """
    known = [name for name in (*LABEL_NAMES, *choices) if name]
    only = None
    if isinstance(like, Table) and like.named:
        known += [column.name for column in (*like.features, like.label) if column]
        only = like.features[0].name if len(like.features) == 1 else None
    wants_text = bool(choices.text) or (isinstance(like, Table) and like.is_text)
    grid = Grid(
        read_cells(path, spaces=not wants_text, only=only),
        known,
        header_likely=like.named if isinstance(like, Table) else like is None,
        prose=wants_text and isinstance(like, Table) and not like.named,
    )
    signal = signal or bool(choices.recording)
    given, unused = None, list[Column]()
    if labels:
        given, unused = read_label_file(labels, choices.label, grid.rows, grid)
        choices = choices._replace(label=None)
    roles = _Roles(
        *(grid.chosen(f"--{role}", choice) for role, choice in choices._asdict().items())
    )
    if signal:
        roles = roles._replace(recording=roles.recording or grid.called("recording"))
    unused += (clocks := find_clocks(grid, _others(grid, *roles, *unused)) if signal else [])

    if like is None:
        if not labels:
            roles = roles._replace(label=roles.label or _usual_label(grid, roles, unused))
        features = _for_training(grid, roles, unused)
        _point_out_leaks(grid, features, clocks, signal=signal)
    elif isinstance(like, Table):
        features, roles = _like_table(grid, like, roles)
        clocks = [
            each for each in clocks if each.position not in {column.position for column in features}
        ]
    else:
        features, roles = _like_array(grid, like, roles, unused)

    if given is None and roles.label and labelled:
        given = grid.names(roles.label)
    x = grid.cells(features[0])[:, None] if features[0].text else _numbers(grid, features)
    table = Table(
        width=grid.width,
        named=grid.named,
        features=tuple(features),
        signal=signal,
        **roles._asdict(),
    )
    tasks, recordings = (
        grid.names(column) if column else None for column in (roles.task, roles.recording)
    )
    return Dataset(x, given, tasks, x.shape[1:], table, split_at_restarts(grid, clocks, recordings))


def _numbers(grid: Grid, features: list[Column]) -> Numbers:
    widths = [len(column.categories or [0]) for column in features]
    check_size(grid.rows, sum(widths))
    x = np.empty((grid.rows, sum(widths)), order="F")
    for column, end, width in zip(features, np.cumsum(widths), widths, strict=True):
        x[:, end - width : end] = grid.features(column)
    return x


def _others(grid: Grid, *taken: Column | None) -> list[Column]:
    numbering = (column for name in _ROW_NAMES for column in grid.all_called(name))
    blank = (column for column in grid.all_called("") if not grid.cells(column).any())
    skipped = {*taken, *blank, *filter(grid.is_row_number, numbering)}
    return [column for column in grid.columns if column not in skipped]


def _usual_label(grid: Grid, roles: _Roles, unused: list[Column]) -> Column:
    for name in LABEL_NAMES:
        if column := grid.called(name):
            return column
    if len(columns := _others(grid, *roles, *unused)) < (1 if roles.text else 2):
        raise InputError("a table needs a label column and at least one feature column")
    first, last = columns[0], columns[-1]
    if not grid.is_numeric(first) and grid.categories(first):
        if grid.is_numeric(last):
            raise InputError(
                f"the label could be column {first.name!r} or {last.name!r}; give --label"
            )
        if len(columns) == 2 and not grid.categories(last):  # A label, then its text.
            return first
    _log.warning("The label is the last column, %r; --label chooses another", last.name)
    return last


def _for_training(grid: Grid, roles: _Roles, unused: list[Column]) -> list[Column]:
    for role, column in roles._asdict().items():
        if column and (first := roles._fields[roles.index(column)]) != role:
            raise InputError(f"column {column.name!r} cannot be both the {first} and the {role}")
    features, texts = [], [roles.text] if roles.text else []
    for column in [] if roles.text else _others(grid, *roles, *unused):
        grid.called(column.name)  # Refuses a name that is used twice.
        if grid.is_numeric(column):
            features.append(column)
        elif categories := grid.categories(column):
            features.append(column.model_copy(update={"categories": categories}))
        else:
            texts.append(column)
    values = (features[0].categories if len(features) == 1 and not texts else None) or [""]
    if np.mean([value.count(" ") for value in values]) >= 2:  # Sentences that repeat.
        features, texts = [], features
    if not features and len(texts) == 1:
        return [texts[0].model_copy(update={"text": True, "categories": None})]
    if not features:
        raise InputError("the table has no feature columns" + "; give --text" * bool(texts))
    for column in texts:
        _log.warning("Column %r is text with too many values to be a feature", column.name)
    return features


def _point_out_leaks(
    grid: Grid, features: list[Column], clocks: list[Column], *, signal: bool
) -> None:
    for clock in clocks:
        _log.warning("Column %r keeps time, so it is not a channel", clock.name)
    for column in features[:_CHECKED_COLUMNS]:
        cells = grid.cells(column)
        if signal and column.categories and 20 * np.sum(cells[1:] != cells[:-1]) < grid.rows:
            _log.warning(
                "Column %r seldom changes; if it names recordings, give --recording", column.name
            )
        elif not signal and (names.folded(column.name) == "recording" or only_rises(grid, column)):
            _log.warning(
                "Column %r follows the order of the rows; for a signal, give --window", column.name
            )


def _like_table(grid: Grid, like: Table, roles: _Roles) -> tuple[list[Column], _Roles]:
    """Find a model's columns: by name if both tables have names, and otherwise by position."""
    places = None if like.named and grid.named else _places(grid, like, roles.label)

    def locate(column: Column | None) -> Column | None:
        if column is None:
            return None
        return grid.called(column.name) if places is None else places.get(column.position)

    features = []
    for column in like.features:
        if not (found := (column.text and roles.text) or locate(column)):
            advice = "; --text names another" * column.text
            raise InputError(
                f"the model needs a column {column.name!r}, which the table lacks{advice}"
            )
        features.append(column.model_copy(update={"name": found.name, "position": found.position}))
    return features, roles._replace(
        label=roles.label or locate(like.label),
        task=roles.task or locate(like.task),
        recording=roles.recording or locate(like.recording),
    )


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


def _like_array(
    grid: Grid, features: int, roles: _Roles, unused: list[Column]
) -> tuple[list[Column], _Roles]:
    roles = roles._replace(task=roles.task or grid.called("task"))
    if not roles.label and len(_others(grid, *roles, *unused)) == features + 1:
        roles = roles._replace(label=_usual_label(grid, roles, unused))
    if len(columns := _others(grid, *roles, *unused)) != features:
        raise InputError(f"the model takes {features} features, and it has {len(columns)} columns")
    return columns, roles


def rearranged(data: Dataset, like: Table) -> Dataset:
    """A table that was read by itself, with its features put where a model's `like` has them."""
    if not (data.table and data.table.named and like.named) or data.table.features == like.features:
        return data
    if data.is_text or like.is_text:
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
                f"the model needs a column {name!r}; read a file with `model.read_data`, "
                "or give an array in the model's order"
            )
        if (name, category) in places:
            x[:, place] = data.x[:, places[name, category]]
    return replace(
        data,
        x=x,
        sample_shape=x.shape[1:],
        table=like.model_copy(update={"signal": data.table.signal}),
    )
