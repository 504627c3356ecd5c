"""From a model to a bitstream that meets timing."""

import logging
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from amaranth.build.run import LocalBuildProducts

from hdloom import defaults
from hdloom.boards import flow
from hdloom.boards.table import Board
from hdloom.boards.toolchain import Pll
from hdloom.cache import cached_value
from hdloom.errors import CheckFailed, InputError, as_input_error
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.emit import link_verilog, toolchain_digest
from hdloom.flow.simulate import timing
from hdloom.hardware.planner import Target, estimate, plan, what_would_fit
from hdloom.hardware.protocol import wire_bytes
from hdloom.hardware.stage import Folding
from hdloom.models.request import Subject
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT

_log = logging.getLogger(__name__)

_PLATFORM_FACTS = "device", "package", "speed", "default_clk", "resources", "connectors"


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
    baud: int
    folding: str
    model_bits: int
    training_bits: int


@dataclass(frozen=True)
class _Attempt:
    folder: Path
    mhz: float
    routed: flow.Routed | None
    """`None` if it did not fit."""


def build(
    model: Subject,
    folder: StrPath,
    *,
    board: str,
    clock_mhz: float | None = None,
    baud: int = defaults.BAUD,
    luts: int | None = None,
    folding: str | Folding | None = None,
    seed: int = 1,
    program: bool = False,
) -> Built:
    """Write a bitstream, its Verilog and its timing report to `folder`, only if timing is met.

    Without `clock_mhz` it starts from a usual clock for the FPGA, and slows down until timing is met.
    """
    target = plan(model, board, luts=luts, folding=folding)
    found = target.board
    assert found is not None
    bitstream = Path(folder, flow.bitstream_name(found).replace("top", "hdloom"))
    check_writable(bitstream)
    with as_input_error():
        found.check_link(baud)
        plls = found.plls()
    least, most = plls[0].mhz, plls[-1].mhz
    if clock_mhz is not None and not least <= clock_mhz <= most:
        raise InputError(
            f"the {found.name}'s PLL makes {least:g} to {most:g} MHz, not {clock_mhz:g}"
        )

    pll = min(plls, key=lambda pll: abs(pll.mhz - (clock_mhz or target.first_mhz)))
    while True:
        # Before routing, so that a missing simulator wastes no time.
        period, latency = timing(target)
        attempt = _attempt(target, found, pll, baud, seed)
        if attempt.routed is None:
            target = _smaller(target, found, chosen=folding is None)
            continue
        fmax = attempt.routed.fmax_mhz
        if fmax >= attempt.mhz:
            break
        floor, ceiling = MIN_CYCLES_PER_BIT * baud / 1e6, min(0.98 * fmax, 0.96 * pll.mhz)
        if clock_mhz is not None or not (slower := [p for p in plls if floor <= p.mhz <= ceiling]):
            advice = "leave out --clock to have one chosen" if clock_mhz else "lower --baud"
            raise CheckFailed(
                f"timing failed: the design reaches {fmax:.1f} MHz, not {attempt.mhz:g}; {advice}"
            )
        pll = slower[-1]

    products = {
        bitstream: flow.bitstream_name(found),
        bitstream.with_suffix(".v"): "design.v",
        bitstream.with_suffix(".timing.txt"): "top.tim",
    }
    write_files({path: (attempt.folder / name).read_bytes() for path, name in products.items()})
    if program:
        _program(found, attempt.folder)

    rate = 1e6 * attempt.mhz / period
    return Built(
        bitstream,
        **attempt.routed.used._asdict(),
        clock_mhz=attempt.mhz,
        fmax_mhz=round(fmax, 2),
        cycles_per_sample=period,
        samples_per_second=rate,
        latency_us=latency / attempt.mhz,
        link_samples_per_second=min(
            1e6 * attempt.mhz / latency, baud / 10 / wire_bytes(target.design)
        ),
        baud=baud,
        folding=target.design.folding_text,
        model_bits=target.design.memory_bits()[0],
        training_bits=target.design.memory_bits()[1],
    )


def _smaller(target: Target, board: Board, *, chosen: bool) -> Target:
    """What to try after a design that could not be placed or routed."""
    failure, request = f"could not be placed and routed on the {board.name}", target.design.request
    if not chosen:
        raise CheckFailed(f"that folding {failure}; leave out --folding to have one chosen")
    luts = int(0.85 * estimate(target.design, board).luts)
    try:
        smaller = plan(request, board.name, luts=luts, advise=False)
    except CheckFailed:
        advice = what_would_fit(request, board, luts, other_boards_only=True)
        raise CheckFailed(f"the design {failure}; {advice}") from None
    _log.info("That folding did not fit; trying a smaller one")
    return smaller


def board_key(board: Board) -> tuple[object, ...]:
    """All that a build depends on, apart from its design."""
    chip = {name: getattr(board.platform, name, None) for name in _PLATFORM_FACTS}
    overrides = {name: value for name, value in os.environ.items() if name.startswith("AMARANTH_")}
    return board.name, chip, sorted(overrides.items()), toolchain_digest()


def _attempt(target: Target, board: Board, pll: Pll, baud: int, seed: int) -> _Attempt:
    key = board_key(board)
    design = link_verilog(target, pll.mhz, baud)

    def make(folder: Path) -> flow.Routed | None:
        try:
            return flow.implement(design, board, pll, folder, seed=seed)
        except flow.Overflow:
            return None

    routed, folder = cached_value(
        "build", (*key, design.text.encode(), pll, seed), flow.Routed | None, make
    )
    return _Attempt(folder, pll.mhz, routed)


def _program(board: Board, folder: Path) -> None:
    _log.info("Programming the %s", board.name)
    try:
        board.platform().toolchain_program(LocalBuildProducts(folder), "top")
    except FileNotFoundError as error:
        raise CheckFailed(
            f"the bitstream is built, but programming needs {error.filename} on PATH"
        ) from error
    except (subprocess.CalledProcessError, NotImplementedError) as error:
        raise CheckFailed(f"the bitstream is built, but programming failed: {error}") from error
