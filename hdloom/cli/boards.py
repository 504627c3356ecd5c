"""The verbs about boards, which take no model."""

from typing import Annotated

from typer import Argument, Option

import hdloom
from hdloom import defaults
from hdloom.cli import options as o
from hdloom.cli.asking import chosen_pins
from hdloom.cli.console import aligned, report


def boards(as_json: o.Json = False) -> None:
    """List the boards that `--board` takes."""
    from hdloom.boards.table import (
        BOARDS,
        find_board,
        library_boards,
    )  # Amaranth is slow to import.

    named = [*map(find_board, BOARDS)]
    others = [
        each
        for each in library_boards()
        if each.platform not in (board.platform for board in named)
    ]
    found = [
        {
            "name": board.name,
            "family": board.toolchain.name,
            "chip": board.chip,
            "luts": board.capacity.luts,
            "has_uart": board.has_uart,
            "programmer": board.known.programmer,
        }
        for board in (*named, *others)
    ]
    rows = [
        [
            board.name,
            board.chip,
            f"{board.capacity.luts:,}",
            board.known.programmer or "",
            "--uart" * (not board.has_uart),
        ]
        for board in (*named, *others)
    ]
    report(
        {"boards": found},
        aligned([["Board", "Chip", "LUTs", "Programmer", "Needs"], *rows]),
        as_json=as_json,
    )


def capture(
    folder: Annotated[
        str, Argument(help="The folder that has one for each label.", show_default=False)
    ],
    label: Annotated[str, Argument(help="What these recordings are of.", show_default=False)],
    sensor: Annotated[str, Option(help=o.SENSOR_HELP, show_default=False)],
    rate: o.Rate = None,
    channels: Annotated[int | None, Option(help="Of an ADC, or 2 for two I2S microphones.")] = None,
    seconds: Annotated[float, Option(help="The length of each recording.")] = 1.5,
    takes: Annotated[int, Option(help="How many recordings to make.")] = 10,
    board: Annotated[
        str | None, Option(help="First build a recorder for this board, and program it.")
    ] = None,
    pins: o.Pins = None,
    uart: o.Uart = None,
    port: Annotated[
        str, Option(help="A serial port; auto finds it, and sim is a simulated board.")
    ] = "auto",
    baud: Annotated[int, Option(help="The recorder's rate.")] = defaults.BAUD,
    play: Annotated[
        str | None, Option(metavar="FILE", help="With --port sim, what the sensor hears.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Record training data through a board's sensor."""
    result = hdloom.capture(
        folder,
        label,
        sensor=sensor,
        rate=rate,
        channels=channels,
        seconds=seconds,
        takes=takes,
        port=port,
        baud=baud,
        board=board,
        pins=chosen_pins(pins, uart),
        play=play,
    )
    line = f"{result.files[0].parent}: {len(result.files)} more recordings at {result.rate:,} Hz"
    report(result, [line], as_json=as_json)
