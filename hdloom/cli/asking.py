"""The options that say what a model's hardware is to do, which the hardware verbs share."""

import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import hdloom
from hdloom.cli import options as o

if TYPE_CHECKING:
    from hdloom.models.model import Model
    from hdloom.models.request import Subject


def _option(kind: type, flag: str, help: str, metavar: str | None = None) -> Any:
    return Annotated[
        kind | None, Option(flag, help=help, metavar=metavar, rich_help_panel="The design")
    ]


_ROOM = "TASKS[,CLASSES]"

asks_for_hardware = o.sharing(
    {
        "learning": _option(
            str, "--learning", "Add on-chip learning, with room for this many.", _ROOM
        ),
        "room": _option(str, "--room", "Leave room to load a model that has this many.", _ROOM),
        "raw": _option(
            bool, "--raw", "Take integer readings, and do the host's share on the chip."
        ),
        "sensor": _option(str, "--sensor", f"Stand alone, and read this: {o.SENSOR_HELP}"),
        "rate": _option(
            int, "--rate", "The sensor's rows a second, unless it is the sound's.", "HZ"
        ),
    }
)
"""Gives a verb those options. It gets what they ask for with `requested`."""


def _room(option: str, text: str) -> list[int]:
    if not re.fullmatch(r"\d{1,9}(,\d{1,9})?", text):
        raise hdloom.InputError(f"{option} takes TASKS or TASKS,CLASSES")
    return [*map(int, text.split(","))]


def requested(context: Context, model: Model) -> Subject:
    from hdloom.models.binary import BinaryModel

    given, subject = context.params, model
    if (learning := given["learning"]) is not None:
        if not isinstance(model, BinaryModel):
            raise hdloom.InputError("--learning needs a binary model")
        subject = model.learning(*_room("--learning", learning))  # type: ignore[assignment]
    room = None if given["room"] is None else _room("--room", given["room"])
    return hdloom.request(
        subject, room=room, raw=bool(given["raw"]), sensor=given["sensor"], rate=given["rate"]
    )


def chosen_pins(pins: str | None, uart: str | None = None) -> dict[str, str]:
    """What `--pins` and `--uart` say."""
    if uart is not None and not re.fullmatch(r"\s*\w+\s*,\s*\w+\s*", uart):
        raise hdloom.InputError("--uart takes two of the FPGA's pins: RX,TX")
    pairs = [[part.strip() for part in pair.split("=")] for pair in pins.split(",")] if pins else []
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise hdloom.InputError("--pins takes NAME=PIN, with commas between them")
    pairs += zip(("rx", "tx"), map(str.strip, uart.split(",")), strict=True) if uart else []  # type: ignore[arg-type]
    if len(chosen := {name.lower(): pin for name, pin in pairs}) < len(pairs):
        raise hdloom.InputError("a signal is given two pins")
    return chosen
