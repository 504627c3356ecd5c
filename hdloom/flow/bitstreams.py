"""From Verilog to a bitstream for a board, by steps that are each kept in the cache."""

import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from amaranth.build.run import LocalBuildProducts

from hdloom.boards import flow
from hdloom.boards.pins import Wire
from hdloom.boards.table import Board
from hdloom.boards.toolchain import Pll
from hdloom.boards.top import BoardTop
from hdloom.boards.verilog import Verilog
from hdloom.boards.wiring import wires
from hdloom.cache import cached, cached_value
from hdloom.errors import CheckFailed, as_input_error
from hdloom.flow.emit import toolchain_digest
from hdloom.rtl.ports.uart import BitTimer

_log = logging.getLogger(__name__)

_PLATFORM_FACTS = "device", "part", "package", "speed", "default_clk", "resources", "connectors"
_HOLD_SEEDS = 4


def board_key(board: Board) -> tuple[object, ...]:
    """All that a build depends on, apart from its design."""
    chip = {name: getattr(board.platform, name, None) for name in _PLATFORM_FACTS}
    overrides = {name: value for name, value in os.environ.items() if name.startswith("AMARANTH_")}
    return board.name, chip, sorted(overrides.items()), toolchain_digest()


@dataclass(frozen=True)
class Layout:
    """A design that has been placed and routed, with its `pll` as the aim."""

    board: Board
    pll: Pll
    wires: list[Wire]
    routed: flow.Routed
    folder: Path

    def bitstream(self, pll: Pll | None = None, bit_step: int | None = None) -> bytes:
        """With another `pll` and the `bit_step` for that, if they are given."""
        folder = cached(
            "bitstream",
            (self.folder.name, pll, bit_step),
            lambda folder: flow.pack(self.board, self.folder, folder, pll, bit_step),
        )
        return (folder / f"top{self.board.toolchain.bitstream_suffix}").read_bytes()

    def timing_report(self, mhz: float) -> str:
        """nextpnr's, and the clock that was chosen."""
        note = (
            f"The clock is {mhz:g} MHz. With the limits that nextpnr does not check, timing is met"
        )
        return f"{(self.folder / 'top.tim').read_text()}\n{note} up to {self.routed.fmax_mhz:.2f} MHz.\n"


def lay_out(
    design: Verilog,
    board: Board,
    pll: Pll,
    pins: Mapping[str, str],
    seed: int,
    timed_bit: float | None = None,
    *,
    crowded: bool = False,
) -> Layout | None:
    """`None` if it does not fit. With a `timed_bit`, of about so many cycles, a `BitTimer` is added."""
    with as_input_error():
        joined = wires(board, design.ports, pins)
    for attempt in range(seed, seed + _HOLD_SEEDS):

        def make(folder: Path, attempt: int = attempt) -> flow.Routed | None:
            timer = BitTimer(cycles_per_bit=timed_bit) if timed_bit else None
            top = BoardTop(design, board.toolchain, pll, joined, timer)
            try:
                with as_input_error():
                    return flow.implement(top, board, folder, seed=attempt, crowded=crowded)
            except flow.Overflow:
                return None

        key = *board_key(board), design.text.encode(), pll, joined, attempt, timed_bit, crowded
        routed, folder = cached_value("build", key, flow.Routed | None, make)
        if routed is None or routed.holds:
            return Layout(board, pll, joined, routed, folder) if routed else None
        _log.info("A path is too short for its hold time; placing it again")
    raise CheckFailed(f"hold timing failed at {_HOLD_SEEDS} seeds; try another --seed or --folding")


def program(board: Board, bitstream: Path, *, to_flash: bool) -> None:
    """Send a bitstream to the board: to its flash if asked, and otherwise as its platform does."""
    _log.info("Programming the %s", board.name)
    try:
        if to_flash and board.known.to_flash:
            tool = os.environ.get("OPENFPGALOADER", str(board.known.programmer))
            subprocess.run([tool, *board.known.to_flash, bitstream.absolute()], check=True)
            return
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(bitstream, Path(scratch, f"top{bitstream.suffix}"))
            board.platform().toolchain_program(LocalBuildProducts(scratch), "top")
    except FileNotFoundError as error:
        raise CheckFailed(
            f"the bitstream is built, but programming needs {error.filename} on PATH"
        ) from error
    except (subprocess.CalledProcessError, NotImplementedError) as error:
        raise CheckFailed(f"the bitstream is built, but programming failed: {error}") from error


def wiring_text(joined: list[Wire], ties: str) -> list[str]:
    """How to connect a sensor and the outputs: a line for each pin."""
    lines = []
    for port, bit, pin in sorted(joined, key=lambda wire: not str(wire.port).startswith("sensor_")):
        if port and not port.startswith("flash_"):
            name = port.removeprefix("sensor_") + str(bit) * (port == "label")
            lines.append(f"{name:7} FPGA pin {pin.name} ({pin.place})")
    return [f"The sensor takes 3.3 V and GND{'; ' * bool(ties)}{ties}", *lines]
