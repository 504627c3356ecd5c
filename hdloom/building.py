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
from hdloom.boards.top import Pll, clock_step_mhz, design_pll
from hdloom.cache import cached_value
from hdloom.emitting import link_verilog, toolchain_digest
from hdloom.errors import CheckFailed, InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.model import Model
from hdloom.planner import Folding, Target, estimate, plan
from hdloom.protocol import wire_bytes
from hdloom.rtl.uart import MIN_CYCLES_PER_BIT
from hdloom.simulating import timing

_log = logging.getLogger(__name__)

_PLATFORM_FACTS = "device", "package", "speed", "default_clk", "resources", "connectors"
_PLL_RANGE_MHZ = {"ice40": (16, 275), "ecp5": (3.125, 400)}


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
    model: Model,
    folder: StrPath,
    *,
    board: str,
    clock_mhz: float | None = None,
    baud: int = defaults.BAUD,
    luts: int | None = None,
    folding: Folding | None = None,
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
    least, most = _PLL_RANGE_MHZ[found.family.name]
    if clock_mhz is not None and not least <= clock_mhz <= most:
        raise InputError(f"the {found.name}'s PLL makes {least} to {most} MHz, not {clock_mhz:g}")

    step = clock_step_mhz(found)
    mhz = clock_mhz or target.first_mhz // step * step
    while True:
        attempt = _attempt(target, found, mhz, baud, seed)
        if attempt.routed is None:
            if folding is not None:
                raise CheckFailed(
                    f"that folding does not fit the {found.name}; leave out --folding to have one chosen"
                )
            _log.info("That folding did not fit; trying a smaller one")
            target = plan(model, board, luts=int(0.85 * estimate(target.design, found).luts))
            continue
        fmax = attempt.routed.fmax_mhz
        if fmax >= attempt.mhz:
            break
        mhz = min(0.99 * fmax, mhz - step) // step * step
        if clock_mhz is not None or mhz < max(least, MIN_CYCLES_PER_BIT * baud / 1e6):
            advice = "leave out --clock to have one chosen" if clock_mhz else "lower --baud"
            raise CheckFailed(
                f"timing failed: the design reaches {fmax:.1f} MHz, not {attempt.mhz:g}; {advice}"
            )

    period, latency = timing(target)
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


def board_key(board: Board) -> tuple[object, ...]:
    """All that a build depends on, apart from its design."""
    chip = {name: getattr(board.platform, name, None) for name in _PLATFORM_FACTS}
    overrides = {name: value for name, value in os.environ.items() if name.startswith("AMARANTH_")}
    return board.name, chip, sorted(overrides.items()), toolchain_digest()


def _attempt(target: Target, board: Board, mhz: float, baud: int, seed: int) -> _Attempt:
    key = board_key(board)
    pll, _ = cached_value("pll", (*key, mhz), Pll, lambda folder: design_pll(board, mhz, folder))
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
