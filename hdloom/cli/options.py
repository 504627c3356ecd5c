"""Arguments and options that several verbs share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

import hdloom

if TYPE_CHECKING:
    from hdloom.data.dataset import Dataset
    from hdloom.model import Model

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.", show_default=False)]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table, an .npz file, a folder of IDX or text files, or a name (digits, "
        "mnist, fashion-mnist, kmnist) that may end in :train or :test.",
        show_default=False,
    ),
]
OutputFile = Annotated[
    Path, Option("--output", "-o", help="The file to write.", show_default=False)
]
OutputFolder = Annotated[Path, Option("--output", "-o", help="The folder to write to.")]
Label = Annotated[
    str | None, Option("--label", help="The label column, by name or index (-1 is the last).")
]
Labels = Annotated[
    Path | None, Option("--labels", metavar="FILE", help="A second file that has the labels.")
]
Recording = Annotated[
    str | None, Option("--recording", help="The column that says which recording a row is from.")
]
Text = Annotated[str | None, Option("--text", help="The column of text to classify.")]
Task = Annotated[str | None, Option("--task", help="The column that gives each sample's task.")]
TaskId = Annotated[str | None, Option("--task-id", help="The task of every sample.")]
Seed = Annotated[int, Option("--seed", help="The random seed.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

BOARD_HELP = "icebreaker, ulx3s-12f, ulx3s-25f, ulx3s-45f, ulx3s-85f, or module:Class."
Board = Annotated[str | None, Option("--board", help=BOARD_HELP)]
Luts = Annotated[
    int | None, Option("--luts", help="Use the fastest folding within this many LUTs.")
]
Folding = Annotated[
    str | None, Option("--folding", help="Use this folding, in the form that results print it.")
]
Baud = Annotated[int, Option("--baud", help="The serial link's rate.")]
Learning = Annotated[
    str | None,
    Option(
        "--learning",
        metavar="TASKS[,CLASSES]",
        help="Add on-chip learning, with room for this many.",
    ),
]
Split = Annotated[
    str | None, Option("--split", help="Make a task of each group of labels: 0,1/2,3.")
]
Features = Annotated[
    int | None, Option("--features", help="Keep only this many features, the most telling ones.")
]
Shift = Annotated[
    int | None, Option("--shift", metavar="PIXELS", help="Move images about while learning them.")
]
Epochs = Annotated[int | None, Option("--epochs", help="Epochs of the learned rule: 60.")]
NGram = Annotated[int | None, Option("--ngram", help="Steps that a sequence binds together: 3.")]
Window = Annotated[
    int | None, Option("--window", help="Rows of a signal, or characters of a text, in a sample.")
]
Stride = Annotated[int | None, Option("--stride", help="Rows between windows: half a window.")]
Clock = Annotated[float | None, Option("--clock", metavar="MHZ", help="The core's clock.")]


def reading(context: Context) -> dict[str, Any]:
    """The options, among a verb's own, that say how to read its data."""
    names = "label", "labels", "task", "recording", "text"
    return {name: value for name in names if (value := context.params[name]) is not None}


def training_data(context: Context) -> "Dataset":
    """A verb's data, for a new model."""
    given = context.params
    signal = bool(given["window"] or given["ngram"])
    return hdloom.read_data(given["data"], signal=signal, **reading(context))


def open_for(context: Context, *, labelled: bool) -> tuple["Model", "Dataset"]:
    """A verb's model, and the data to try it on."""
    given = context.params
    model = hdloom.load(given["model"])
    labelled = model.needs_labels(given["task_id"], labelled)
    return model, model.read_data(given["data"], labelled=labelled, part="test", **reading(context))


def with_learning(model: "Model", capacity: str | None) -> "Model":
    from hdloom.binary.model import BinaryModel

    if capacity is None:
        return model
    if not isinstance(model, BinaryModel) or not re.fullmatch(r"\d{1,9}(,\d{1,9})?", capacity):
        raise hdloom.InputError("--learning takes TASKS or TASKS,CLASSES, and a binary model")
    return model.learning(*map(int, capacity.split(",")))
