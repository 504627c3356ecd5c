"""Arguments and options that several verbs share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hdloom

if TYPE_CHECKING:
    from hdloom.data.dataset import Dataset
    from hdloom.model import Model

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.", show_default=False)]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table, an .npz file, a folder of IDX files, or a name (digits, mnist, "
        "fashion-mnist, kmnist) that may end in :train or :test.",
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
Clock = Annotated[float | None, Option("--clock", metavar="MHZ", help="The core's clock.")]


def open_for(
    path: Path,
    data: str,
    label: str | None,
    task: str | None,
    task_id: str | None,
    *,
    labelled: bool,
) -> tuple["Model", "Dataset"]:
    """A model, and data to try it on."""
    model = hdloom.load(path)
    labelled = model.needs_labels(task_id, labelled)
    return model, hdloom.read_data(
        data, label=label, task=task, like=model.layout, labelled=labelled, part="test"
    )


def with_learning(model: "Model", capacity: str | None) -> "Model":
    from hdloom.binary.model import BinaryModel

    if capacity is None:
        return model
    if not isinstance(model, BinaryModel) or not re.fullmatch(r"\d{1,9}(,\d{1,9})?", capacity):
        raise hdloom.InputError("--learning takes TASKS or TASKS,CLASSES, and a binary model")
    return model.learning(*map(int, capacity.split(",")))
