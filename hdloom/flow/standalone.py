# amaranth: UnusedElaboratable=no
"""A design that stands alone, as Verilog: its clock, and the simulated board that tries it."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hdloom.boards.table import Board
from hdloom.boards.toolchain import Pll
from hdloom.boards.verilog import Verilog
from hdloom.errors import CheckFailed, InputError, as_input_error
from hdloom.flow.emit import contents, emit, header
from hdloom.flow.simulators import open_harness
from hdloom.golden import pdm
from hdloom.golden.bits import Integers
from hdloom.hardware.planner import Target
from hdloom.hardware.sensors import can_clock, device_hz, sensor_block
from hdloom.hardware.standalone import StandaloneDesign
from hdloom.models.sensors import Sensor
from hdloom.rtl.ports.spi import MIN_PERIOD
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT
from hdloom.sim.harness import Harness
from hdloom.sim.parts.board import SimulatedBoard
from hdloom.sim.parts.flash import NorFlash
from hdloom.sim.parts.sensors import PARTS
from hdloom.sim.words import Words, words


def steady_plls(board: Board) -> dict[float, Pll]:
    """A setting for each clock at which a design might run on a board, slowest first."""
    if not board.has_crystal:
        raise InputError(
            f"--sensor needs a steady clock, and the {board.name} has only the FPGA's own"
        )
    with as_input_error():
        plls = board.plls()
    return {
        pll.mhz: pll for pll in plls if pll.mhz <= max(board.toolchain.usual_mhz.fast, plls[0].mhz)
    }


def slowest_clock(sensor: Sensor, least_hz: float, choices_mhz: Iterable[float]) -> float:
    """The first of some rising clocks that is fast enough, and from which the sensor's can be made."""
    if least_hz == math.inf:
        raise InputError("at this --baud a line of text takes longer than an event; raise it")
    choices = list(choices_mhz)
    if least_hz > 1e6 * choices[-1]:
        raise CheckFailed(too_slow(sensor, least_hz / 1e6, choices[-1]))
    for mhz in choices:
        if 1e6 * mhz >= least_hz and can_clock(sensor, 1e6 * mhz):
            return mhz
    raise InputError(
        f"{sensor.rate:,} rows a second from {sensor.part.title} need a clock that is a multiple of "
        f"{device_hz(sensor) / 1e6:g} MHz, and none of those on offer is"
    )


def standalone_clock(target: Target, wanted_mhz: float | None, baud: int) -> float:
    """The clock that was asked for, if it will do; or else the slowest that will, of any board's."""
    alone = StandaloneDesign(target.design)
    choices = [
        n * device_hz(alone.sensor) / 1e6 for n in range(1, 1 + 10**9 // device_hz(alone.sensor))
    ]
    choices = list(steady_plls(target.board)) if target.board else choices
    return slowest_clock(
        alone.sensor, alone.least_hz(baud, target.family), [wanted_mhz] if wanted_mhz else choices
    )


def too_slow(sensor: Sensor, needed_mhz: float, mhz: float) -> str:
    return (
        f"the design is too slow for its sensor: {sensor.rate:,} rows a second need {needed_mhz:.1f} MHz, "
        f"and it can have {mhz:.1f}; lower the rate, or train with a longer --stride"
    )


def standalone_verilog(
    target: Target, mhz: float, baud: int, *, top: str = "hdloom_alone"
) -> Verilog:
    """The core between its sensor's pins and its reports, for a clock of `mhz`."""
    alone = StandaloneDesign(target.design)
    pins = f"{alone.sensor.part.title} at {alone.sensor.rate:,} Hz, from {mhz:g} MHz"
    return emit(
        lambda: alone.top(target.family, hz=1e6 * mhz, baud=baud, flash_start=target.flash_start),
        top,
        header(target, pins),
        (contents(target), alone.lines, alone.listener, baud, target.flash_start),
    )


def sensed(sensor: Sensor, inputs: Integers) -> tuple[Words, Integers]:
    """What a simulated sensor is given for these readings, and the readings that the chip then has."""
    rows = (
        inputs.clip(sensor.values[0], sensor.values[-1])
        .astype(np.int16)
        .reshape(-1, sensor.channels)
    )
    bits = PARTS[sensor.name](sensor_block(sensor, MIN_PERIOD * device_hz(sensor))).rows(rows)
    return words(row=bits), (pdm.decimate(bits) if sensor.name == "pdm" else rows).reshape(
        inputs.shape
    )


class SensingBoard:
    """A design that stands alone, with its sensor and its flash, at the slowest clock that keeps up.

    Its UART runs as fast as that allows, since every cycle has to be simulated.
    """

    def __init__(self, target: Target) -> None:
        self._target, self.alone = target, StandaloneDesign(target.design)
        sensor, text_cycles = (
            self.alone.sensor,
            10 * MIN_CYCLES_PER_BIT * max(map(len, self.alone.lines)),
        )
        least = (
            self.alone.least_hz(family=target.family)
            + text_cycles * sensor.rate / self.alone.raw.path.hop
        )
        self.hz = math.ceil(least / device_hz(sensor)) * device_hz(sensor)
        self.row_cycles = self.hz // sensor.rate
        self._keeper = self.alone.keeper(target.flash_start)

    @property
    def patience(self) -> int:
        """Cycles of silence after which it has surely stopped. Reading a byte of flash takes 64."""
        flash = 200 * (self._keeper.slots[-1] - self._keeper.start) if self._keeper else 0
        return self._target.design.patience + 4 * self.row_cycles * self.alone.raw.path.hop + flash

    def verilog(self) -> Verilog:
        target, alone, keeper = self._target, self.alone, self._keeper

        def board() -> SimulatedBoard:
            baud, start = self.hz / MIN_CYCLES_PER_BIT, target.flash_start
            return SimulatedBoard(
                alone.top(target.family, hz=self.hz, baud=baud, flash_start=start),
                PARTS[alone.sensor.name](sensor_block(alone.sensor, self.hz)),
                NorFlash(range(start, keeper.slots[-1]), writable=keeper.slots[0])
                if keeper
                else None,
                cycles_per_bit=MIN_CYCLES_PER_BIT,
            )

        key = contents(target), alone.lines, alone.listener, alone.sensor, target.flash_start
        return emit(board, "hdloom_board", "", key)

    @contextmanager
    def powered(self, *, waves: Path | None = None) -> Iterator[Harness]:
        """Just after power-on, with its flash as `build` would have it programmed."""
        with open_harness(self.verilog(), waves=waves) as harness:
            if image := self.alone.flash_image():
                harness.run(
                    {"programmer": words(byte=np.frombuffer(image, np.uint8))}, {}, patience=1
                )
                harness.reset()
            yield harness
