"""From a table to a data set, either to train on or for a model that knows its columns."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from hdloom.data import names
from hdloom.data.choices import Choices
from hdloom.data.clocks import split_at_restarts
from hdloom.data.dataset import TEXT, Column, Dataset, Table, check_size
from hdloom.data.formats import open_table
from hdloom.data.grid import LABEL_NAMES, Grid
from hdloom.data.label_file import read_label_file
from hdloom.data.roles import (
    Roles,
    as_text,
    bookkeeping,
    evident_label,
    feature_columns,
    usual_label,
)
from hdloom.errors import InputError
from hdloom.golden.bits import Numbers


def read_table(
    path: Path,
    choices: Choices,
    *,
    sheet: str | None,
    labels: Path | None,
    like: Table | int | None,
    labelled: bool,
    signal: bool,
) -> Dataset:
    """Read a table to train on, or one laid out `like` a model's table or number of features.

    Labels are read only if `labelled`, from the table or from the file `labels`.
    """
    model = like if isinstance(like, Table) else None
    missing = (*choices.missing, *(model.missing if model else ()))
    grid = _open(path, sheet, choices, like, missing)
    spelled_out = [name for name in choices.names if not labels or grid.called(name)]
    exact = _chosen(grid, "--names", spelled_out)  # The others may be in the file of labels.

    def spelled(column: Column) -> Column:
        is_exact = column.exact or any(column.position == each.position for each in exact)
        return column.model_copy(update={"exact": is_exact})

    given, dropped = None, dict.fromkeys(_chosen(grid, "--ignore", choices.ignore), "ignored")
    if labels:
        given, keys = read_label_file(labels, choices, grid.rows, grid)
        dropped |= dict.fromkeys(keys, "pairs the labels")
    wanted = choices.roles | ({"label": None} if labels else {})
    roles = Roles(*(grid.chosen(f"--{role}", c) if c else None for role, c in wanted.items()))
    signal = signal or bool(choices.recording)

    if model:
        features, roles = _like_table(grid, model, roles)
        clocks = _find(grid, [name for name, why in model.dropped if why == "keeps time"])
    else:
        kept = _chosen(grid, "--keep", choices.keep) + exact
        roles = _with_named(grid, roles, "recording", [*dropped, *kept])
        roles = _with_named(grid, roles, "task", [*dropped, *kept]) if like else roles
        doubtful = _without(grid.columns, *roles, *dropped, *kept)
        dropped |= bookkeeping(grid, doubtful, signal=signal)
        clocks = [column for column, why in dropped.items() if why == "keeps time"]
        free = _without(grid.columns, *roles, *dropped)
        if not (roles.label or labels or labelled) and like is None:
            roles = roles._replace(label=evident_label(grid, free))
        elif not (roles.label or labels) and (like is None or len(free) - 1 == like):
            roles = roles._replace(label=usual_label(grid, free, has_text=bool(roles.text)))
        features = [spelled(column) for column in _without(free, roles.label)]
        _check_roles(roles)
        if roles.text:
            features, dropped = (
                [as_text(roles.text)],
                dropped | dict.fromkeys(features, "not the text"),
            )
        elif like is None:
            features, texts = feature_columns(grid, features, trusted=kept, label=roles.label)
            dropped |= texts
        elif len(features) != like:
            raise InputError(f"the model takes {like} features, and it has {len(features)} columns")

    label, task, recording = (column and spelled(column) for column in roles[:3])
    if given is None and label and labelled:
        given = grid.names(label)
    elif given is None and label and not (model and grid.named):
        with suppress(InputError):  # They are not needed, but can show that columns are misplaced.
            given = grid.names(label)
    table = Table(
        width=grid.width,
        named=grid.named,
        features=tuple(features),
        label=label,
        task=task,
        recording=recording,
        signal=signal,
        missing=missing,
        dropped=tuple((column.name, why) for column, why in dropped.items() if why != "empty"),
    )
    tasks, recordings = (grid.names(column) if column else None for column in (task, recording))
    sources = split_at_restarts(grid, clocks, recordings) if signal else recordings
    x, unknown = _samples(grid, features)
    return Dataset(x, given, tasks, x.shape[1:], table, sources, unknown)


def _open(
    path: Path,
    sheet: str | None,
    choices: Choices,
    like: Table | int | None,
    missing: Sequence[str],
) -> Grid:
    model = like if isinstance(like, Table) else None
    known, only = [*LABEL_NAMES, *filter(None, choices.roles.values())], None
    if model and model.named:
        known += [column.name for column in (*model.features, model.label) if column]
        only = model.features[0].name if len(model.features) == 1 else None
    wants_text = bool(choices.text or (model and model.is_text))
    return Grid(
        open_table(path, sheet=sheet, spaces=not wants_text, only=only),
        known,
        header_likely=model.named if model else like is None,
        prose=bool(wants_text and model and not model.named),
        missing=missing,
    )


def _chosen(grid: Grid, option: str, choices: Sequence[str]) -> list[Column]:
    return [grid.chosen(option, choice) for choice in choices]


def _find(grid: Grid, wanted: Sequence[str]) -> list[Column]:
    places = names.find_columns(wanted, [column.name for column in grid.columns])
    return [grid.columns[place] for place in places if place is not None]


def _without(columns: list[Column], *taken: Column | None) -> list[Column]:
    positions = {column.position for column in taken if column}
    return [column for column in columns if column.position not in positions]


def _with_named(grid: Grid, roles: Roles, role: str, taken: list[Column]) -> Roles:
    """Give a role that is still open to the column of that name, unless that has another."""
    if getattr(roles, role) or (column := grid.called(role)) in (*roles, *taken):
        return roles
    return roles._replace(**{role: column})


def _check_roles(roles: Roles) -> None:
    for role, column in roles._asdict().items():
        if column and (first := roles._fields[roles.index(column)]) != role:
            raise InputError(f"column {column.name!r} cannot be both the {first} and the {role}")


def _samples(grid: Grid, features: list[Column]) -> tuple[Numbers, dict[str, list[str]]]:
    """The features of every row, and each column's values that are none of its categories."""
    if features[0].text:
        return np.array(grid.cells(features[0]).to_list(), TEXT)[:, None], {}
    widths = [len(column.categories or [0]) for column in features]
    check_size(grid.rows, sum(widths))
    x, unknown = np.empty((grid.rows, sum(widths)), order="F"), {}
    for column, end, width in zip(features, np.cumsum(widths), widths, strict=True):
        if column.categories:
            x[:, end - width : end], unknown[column.name] = grid.one_hot(column)
        else:
            x[:, end - 1] = grid.numbers(column)
    return x, {name: values for name, values in unknown.items() if values}


def _like_table(grid: Grid, like: Table, roles: Roles) -> tuple[list[Column], Roles]:
    """Find a model's columns: by name if both tables have names, and otherwise by position."""
    known = [c for c in (*like.features, like.label, like.task, like.recording) if c]
    if like.named and grid.named:
        wanted = [column.name for column in known] + [name for name, _ in like.dropped]
        found = names.find_columns(wanted, [column.name for column in grid.columns])
        places = {
            c.position: grid.columns[n] for c, n in zip(known, found, strict=False) if n is not None
        }
    else:
        places = _places(grid, like, roles.label)

    def located(column: Column | None, chosen: Column | None) -> Column | None:
        if not column or not (now := chosen or places.get(column.position)):
            return chosen
        return column.model_copy(update={"name": now.name, "position": now.position})

    features = []
    for column in like.features:
        if not (feature := located(column, roles.text if column.text else None)):
            advice = "; --text names another" * column.text
            raise InputError(
                f"the model needs a column {column.name!r}, which the table lacks{advice}"
            )
        features.append(feature)
    return features, Roles(
        *map(located, (like.label, like.task, like.recording, None), roles, strict=True)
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
