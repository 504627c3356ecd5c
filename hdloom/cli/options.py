"""Arguments and options that several verbs share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Verb = Callable[..., None]

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.", show_default=False)]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table (text, .gz, .xlsx, .parquet, .npy, or - for standard input), an .npz file, "
        "a folder of IDX or text files, or a name (digits, glyphs, mnist, fashion-mnist, kmnist) "
        "that may end in :train or :test.",
        show_default=False,
    ),
]
OutputFile = Annotated[
    Path, Option("--output", "-o", help="The file to write.", show_default=False)
]
OutputFolder = Annotated[Path, Option("--output", "-o", help="The folder to write to.")]
TaskId = Annotated[str | None, Option("--task-id", help="The task of every sample.")]
Seed = Annotated[int, Option("--seed", help="The random seed.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

BOARD_HELP = (
    "One that `hdloom boards` lists, such as icebreaker; or module:Class, or file.py:Class."
)
Board = Annotated[str | None, Option("--board", help=BOARD_HELP)]
FAMILY_HELP = "generic, ice40, ecp5, gowin or xilinx."
Family = Annotated[str | None, Option("--family", help=f"In place of --board: {FAMILY_HELP}")]
BuiltBaud = Annotated[
    int | None, Option("--baud", help="The UART's rate: 3,000,000, or 115,200 with --sensor.")
]
Pins = Annotated[
    str | None,
    Option("--pins", metavar="NAME=PIN,…", help="The FPGA's pin for a signal, such as sck=4."),
]
Uart = Annotated[
    str | None,
    Option("--uart", metavar="RX,TX", help="The FPGA's pins for a UART, if the board has none."),
]
SENSOR_HELP = "i2s, pdm, adc or adxl345."
Rate = Annotated[int | None, Option("--rate", metavar="HZ", help="The sensor's rows a second.")]
Luts = Annotated[
    int | None, Option("--luts", help="Use the fastest folding within this many LUTs.")
]
Folding = Annotated[
    str | None, Option("--folding", help="Use this folding, in the form that results print it.")
]
FoundBaud = Annotated[
    int | None, Option("--baud", help="The serial link's rate, if it is not found.")
]
BuiltRaw = Annotated[bool, Option("--raw", help="That board was built with --raw.")]
Split = Annotated[
    str | None, Option("--split", help="Make a task of each group of labels: 0,1/2,3.")
]
Memory = Annotated[
    str | None, Option("--memory", help="With --rule wired: wired, or ram for rows that reload.")
]
Features = Annotated[
    int | None, Option("--features", help="Keep only this many features, the most telling ones.")
]
Shift = Annotated[
    int | None, Option("--shift", metavar="PIXELS", help="Move images about while learning them.")
]
Epochs = Annotated[int | None, Option("--epochs", help="Epochs of the learned or the wired rule.")]
FrontEnd = Annotated[
    str | None,
    Option("--front-end", help="For a signal: auto (the usual one), stats, bank, counts or none."),
]
NGram = Annotated[
    int | None,
    Option("--ngram", help="Steps to bind together: 3 for text. A signal then has no front end."),
]
Window = Annotated[
    int | None, Option("--window", help="Rows of a signal, or characters of a text, in a sample.")
]
Stride = Annotated[int | None, Option("--stride", help="Rows between windows: half a window.")]


def _head(flag: str, help: str, metavar: str | None = None) -> Any:
    return Option(flag, help=help, metavar=metavar, rich_help_panel="Answers beyond a label")


Reject = Annotated[
    float | None,
    _head(
        "--reject",
        "Answer unknown for this share of samples like these, and for strange ones.",
        "SHARE",
    ),
]
Balanced = Annotated[bool, _head("--balanced", "Let rare classes count as much as common ones.")]
OneClass = Annotated[bool, _head("--one-class", "Learn what is normal, with no labels.")]
Clusters = Annotated[
    int | None, _head("--clusters", "Find this many classes, with no labels.", "K")
]
Regress = Annotated[bool, _head("--regress", "The label is a number, to be predicted.")]
Clock = Annotated[float | None, Option("--clock", metavar="MHZ", help="The core's clock.")]


def sharing(options: Mapping[str, Any]) -> Callable[[Verb], Verb]:
    """Give a verb these annotated options too. It gets their values from its context."""

    def decorate(verb: Verb) -> Verb:
        @functools.wraps(verb)
        def with_options(**given: Any) -> None:
            verb(**{name: value for name, value in given.items() if name not in options})

        signature, kind = inspect.signature(verb), inspect.Parameter.KEYWORD_ONLY
        more = (
            inspect.Parameter(name, kind, default=None, annotation=a) for name, a in options.items()
        )
        with_options.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=[*signature.parameters.values(), *more]
        )
        return with_options

    return decorate
