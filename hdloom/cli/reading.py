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

_BLOCKS = "A Bridge network's blocks"
Blocks = Annotated[
    list[str] | None,
    Option(
        "--block",
        metavar="NAME=DATA",
        help="Another block's data. Repeat it for others.",
        rich_help_panel=_BLOCKS,
    ),
]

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

takes_blocks = sharing(
    {
        "block": Blocks,
        "as_block": Annotated[
            str | None,
            Option(
                "--as", metavar="NAME", help="The block that DATA is for.", rich_help_panel=_BLOCKS
            ),
        ],
    }
)
"""Gives a verb the options that name a Bridge network's blocks. `open_for` reads those."""


def named_blocks(pairs: list[str] | None, *, taken: str) -> dict[str, str]:
    """What `--block` says. No block may have the name that is `taken`."""
    found = [pair.partition("=")[::2] for pair in pairs or ()]
    if not all(name and source for name, source in found):
        raise hdloom.InputError("--block takes NAME=DATA")
    given = [taken, *(name for name, _ in found)]
    for name in (name for name in given if given.count(name) > 1):
        raise hdloom.InputError(f"the block {name!r} is given twice")
    return dict(found)


def reading(context: Context) -> dict[str, Any]:
    """The reading options that were given, as arguments for `read_data`."""
    return {name: value for name in _OPTIONS if (value := context.params[name])}


def training_data(context: Context) -> Dataset:
    """A verb's data, for a new model."""
    given = context.params
    signal = bool(given.get("window") or given.get("ngram"))
    labelled = not given.get("one_class") and given.get("clusters") is None
    return hdloom.read_data(given["data"], signal=signal, labelled=labelled, **reading(context))


def open_for(context: Context, *, labelled: bool) -> tuple[Model, Dataset]:
    """A verb's model, and the data to try it on."""
    given = context.params
    model = hdloom.load(given["model"])
    labelled = model.needs_labels(given.get("task_id"), labelled)
    if not (given["block"] or given["as_block"]):
        return model, model.read_data(
            given["data"], labelled=labelled, part="test", **reading(context)
        )

    from hdloom.models.bridge import BridgeModel  # NumPy is slow to import.

    if not isinstance(model, BridgeModel):
        raise hdloom.InputError("--block and --as need a Bridge network")
    first = given["as_block"] or model.blocks[0]
    others = named_blocks(given["block"], taken=first)
    data = model.block(first).read_data(
        given["data"], labelled=labelled, part="test", **reading(context)
    )
    return model, model.arranged({first: data, **others}, labelled=labelled, part="test")
