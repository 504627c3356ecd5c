"""The options that say how to read `DATA`, which every verb that takes it shares."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import hdloom
from hdloom.cli.options import sharing

if TYPE_CHECKING:
    from hdloom.data.dataset import Dataset
    from hdloom.models.model import Model

_OPTIONS = {
    "label": (str, "COLUMN", "The label column, by name or index (-1 is the last)."),
    "labels": (Path, "FILE", "A second file that has the labels."),
    "task": (str, "COLUMN", "The column that gives each sample's task."),
    "recording": (str, "COLUMN", "The column that says which recording a row is from."),
    "text": (str, "COLUMN", "The column of text to classify."),
    "ignore": (list[str], "COLUMN", "Leave this column out. Repeat it for others."),
    "keep": (list[str], "COLUMN", "Use this column, though it looks like a counter or a clock."),
    "names": (list[str], "COLUMN", "Its cells are names exactly as spelled, even NA or 1.5."),
    "missing": (list[str], "TEXT", "One more spelling of a missing value."),
}


reads_data = sharing(
    {
        name: Annotated[
            kind | None,
            Option(f"--{name}", metavar=metavar, help=help, rich_help_panel="Reading DATA"),
        ]
        for name, (kind, metavar, help) in _OPTIONS.items()
    }
)
"""Gives a verb the reading options. It gets their values with `reading`."""


def reading(context: Context) -> dict[str, Any]:
    """The reading options that were given, as arguments for `read_data`."""
    return {name: value for name in _OPTIONS if (value := context.params[name])}


def training_data(context: Context) -> "Dataset":
    """A verb's data, for a new model."""
    given = context.params
    signal = bool(given.get("window") or given.get("ngram"))
    labelled = not given.get("one_class") and given.get("clusters") is None
    return hdloom.read_data(given["data"], signal=signal, labelled=labelled, **reading(context))


def open_for(context: Context, *, labelled: bool) -> tuple["Model", "Dataset"]:
    """A verb's model, and the data to try it on."""
    given = context.params
    model = hdloom.load(given["model"])
    labelled = model.needs_labels(given["task_id"], labelled)
    return model, model.read_data(given["data"], labelled=labelled, part="test", **reading(context))
