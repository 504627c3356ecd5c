"""From a model to a bitstream that meets timing."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hdloom import defaults
from hdloom.boards.table import Board
from hdloom.boards.toolchain import Pll
from hdloom.boards.verilog import Verilog, with_input_tied
from hdloom.errors import CheckFailed, InputError, as_input_error
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow import bitstreams
from hdloom.flow.bitstreams import Layout, lay_out
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulate import timing
from hdloom.flow.standalone import standalone_clock, standalone_verilog, too_slow
from hdloom.hardware.planner import Target, estimate, plan, what_would_fit
from hdloom.hardware.protocol import wire_bytes
from hdloom.hardware.stage import Folding
from hdloom.hardware.standalone import StandaloneDesign
from hdloom.models.request import Subject
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT, phase_turn

_log = logging.getLogger(__name__)

_OWN_OSCILLATOR_ERROR = 0.1
"""The most by which an iCE40's oscillator is off, between 0 and 85 °C."""
_SLOW_BAUDS = 1_000_000, 115_200


@dataclass(frozen=True)
class Built:
    """Areas are for the whole bitstream. Speeds are at the core's ports, except for the link's."""

    bitstream: Path
    luts: int
    ffs: int
    brams: int
    sprams: int
    dsps: int
    clock_mhz: float
    fmax_mhz: float
    cycles_per_sample: int
    samples_per_second: float
    latency_us: float
    link_samples_per_second: float
    """With a sensor, the windows that it judges in a second."""
    baud: int
    folding: str
    model_bits: int
    training_bits: int
    wiring: list[str] = field(default_factory=list)
    """With a sensor, how to connect that and the outputs."""


class _Options(NamedTuple):
    board: Board
    clock_mhz: float | None
    baud: int
    pins: Mapping[str, str]
    seed: int


class _Made(NamedTuple):
    layout: Layout
    mhz: float
    bitstream: bytes
    verilog: Verilog


def build(
    model: Subject,
    folder: StrPath,
    *,
    board: str,
    clock_mhz: float | None = None,
    baud: int | None = None,
    luts: int | None = None,
    folding: str | Folding | None = None,
    pins: Mapping[str, str] | None = None,
    seed: int = 1,
    program: bool = False,
    flash: bool = False,
) -> Built:
    """Write a bitstream, its Verilog and its timing report to `folder`, only if timing is met.

    Without `clock_mhz` the clock is the fastest that meets timing or, with a sensor, the slowest that
    keeps up. `pins` gives the FPGA's pin for any of `rx`, `tx` and a sensor's signals. `program` sends
    the bitstream to the board, and with `flash` or a sensor it stays there when the power goes.
    """
    target = plan(model, board, luts=luts, folding=folding)
    found, sensor = target.board, target.design.request.sensor
    assert found is not None
    check_writable(path := Path(folder, f"hdloom{found.toolchain.bitstream_suffix}"))
    with as_input_error():
        least, most = (found.plls()[n].mhz for n in (0, -1))
        baud = _usual_baud(found, bool(sensor), clock_mhz or most) if baud is None else baud
        found.check_link(baud)
    if baud < 1:
        raise InputError(f"the baud rate must be positive, not {baud}")
    if clock_mhz is not None and not least <= clock_mhz <= most:
        raise InputError(f"the {found.name} can have {least:g} to {most:g} MHz, not {clock_mhz:g}")

    options, make = (
        _Options(found, clock_mhz, baud, pins or {}, seed),
        _alone if sensor else _linked,
    )
    while True:
        # Before routing, so that a missing simulator wastes no time.
        design = target.design
        period, latency = (
            (design.cycles, design.latency(target.family) or 0) if sensor else timing(target)
        )
        if made := make(target, options):
            break
        target = _smaller(target, found, chosen=folding is None)

    layout, mhz = made.layout, made.mhz
    texts = {".v": made.verilog.text, ".timing.txt": layout.timing_report(mhz)}
    write_files(
        {path: made.bitstream} | {path.with_suffix(end): t.encode() for end, t in texts.items()}
    )
    if program or flash:
        bitstreams.program(found, path, to_flash=flash or bool(sensor))
    rate = 1e6 * mhz / period
    return Built(
        path,
        **layout.routed.used._asdict(),
        clock_mhz=mhz,
        fmax_mhz=round(layout.routed.fmax_mhz, 2),
        cycles_per_sample=period,
        samples_per_second=rate,
        latency_us=latency / mhz,
        link_samples_per_second=sensor.rate / (design.ports.inlet.size / sensor.channels)
        if sensor
        else min(rate, baud / 10 / wire_bytes(design)),
        baud=baud,
        folding=design.folding_text,
        model_bits=design.memory_bits()[0],
        training_bits=design.memory_bits()[1],
        wiring=bitstreams.wiring_text(layout.wires, sensor.part.ties) if sensor else [],
    )


def _usual_baud(board: Board, stands_alone: bool, most_mhz: float) -> int:
    if stands_alone:
        return defaults.TEXT_BAUD
    rates = board.known.baud or defaults.BAUD, *_SLOW_BAUDS
    return next((baud for baud in rates if MIN_CYCLES_PER_BIT * baud <= 1e6 * most_mhz), rates[-1])


def _nearest(board: Board, mhz: float) -> Pll:
    return min(board.plls(), key=lambda pll: abs(pll.mhz - mhz))


def _linked(target: Target, options: _Options) -> _Made | None:
    """It is routed once. Unless a clock was asked for, the PLL and the UART are then set to suit."""
    board, clock_mhz, baud, pins, seed = options
    error = 0 if board.has_crystal else _OWN_OSCILLATOR_ERROR
    floor = MIN_CYCLES_PER_BIT * baud / 1e6 / (1 - error)
    aim = _nearest(board, clock_mhz or max(target.first_mhz, floor))
    is_free, bit = clock_mhz is None and not aim.is_bypassed, 1e6 * aim.mhz / baud
    if (
        error and is_free
    ):  # Its timer could not follow a new clock, so it gets one that is easy to meet.
        return _linked(
            target, options._replace(clock_mhz=_nearest(board, max(floor, 0.7 * aim.mhz)).mhz)
        )
    design = link_verilog(target, aim.mhz, baud, adjustable=is_free or bool(error))
    if not (
        layout := lay_out(
            design, board, aim, pins, seed, bit if error else None, crowded=target.is_crowded
        )
    ):
        return None

    fmax = layout.routed.fmax_mhz
    floor = max(floor, aim.mhz / 3)  # Below that the UART's step would not fit its port.
    met = [pll for pll in (board.plls() if is_free else [aim]) if pll.mhz * (1 + error) <= fmax]
    if not met or (is_free and met[-1].mhz < floor):
        advice = "give a slower --clock, or none" if clock_mhz else "lower --baud"
        raise CheckFailed(
            f"timing failed: the design reaches {fmax:.1f} MHz, not "
            f"{floor if is_free else aim.mhz * (1 + error):.4g}; {advice}"
        )
    step = round(phase_turn(bit) * baud / (1e6 * met[-1].mhz))
    if "bit_step" in (port.name for port in design.ports):
        note = (
            f"Its UART is set for {met[-1].mhz:g} MHz, in place of the clock that is named below."
        )
        design = with_input_tied(design, "bit_step", step, note)
    bitstream = layout.bitstream(met[-1], step) if is_free else layout.bitstream()
    return _Made(layout, met[-1].mhz, bitstream, design)


def _alone(target: Target, options: _Options) -> _Made | None:
    board, clock_mhz, baud, pins, seed = options
    alone, wanted = StandaloneDesign(target.design), clock_mhz and _nearest(board, clock_mhz).mhz
    pll = _nearest(board, standalone_clock(target, wanted, baud))
    design = standalone_verilog(target, pll.mhz, baud)
    if not (layout := lay_out(design, board, pll, pins, seed, crowded=target.is_crowded)):
        return None
    if layout.routed.fmax_mhz < pll.mhz:
        raise CheckFailed(too_slow(alone.sensor, pll.mhz, layout.routed.fmax_mhz))
    bitstream = layout.bitstream()
    if image := alone.flash_image():  # The file is then all that the flash must hold.
        bitstream = bitstream.ljust(target.flash_start, b"\xff") + image
    return _Made(layout, pll.mhz, bitstream, design)


def _smaller(target: Target, board: Board, *, chosen: bool) -> Target:
    """What to try after a design that could not be placed or routed."""
    failure, request = f"could not be placed and routed on the {board.name}", target.design.request
    if not chosen:
        raise CheckFailed(f"that folding {failure}; leave out --folding to have one chosen")
    for share in (0.85, 0.99):
        luts = int(share * estimate(target.design, board).luts)
        with suppress(CheckFailed):
            smaller = plan(request, board.name, luts=luts, advise=False)
            _log.info("That folding did not fit; trying a smaller one")
            return smaller
    advice = what_would_fit(request, board, int(0.85 * luts), other_boards_only=True)
    raise CheckFailed(f"the design {failure}; {advice}")
