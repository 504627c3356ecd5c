"""Synthesis, place and route, and packing."""

import json
import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

from hdloom.boards import yowasp
from hdloom.boards.table import Board
from hdloom.boards.toolchain import Netlist, Pll, Resources, Toolchain
from hdloom.boards.top import BoardTop
from hdloom.boards.verilog import Verilog

_log = logging.getLogger(__name__)

_PATIENCE = 50_000
"""Steps that the router may always take without getting a fifth nearer to its end."""
_ONE_HOT_STATES = 'setattr -set fsm_encoding "one-hot" w:fsm_state'
"""Yosys leaves a state machine binary if it has an initial value. Ours are always reset first."""


class Overflow(RuntimeError):
    """The synthesised design needs more cells than the chip has, or than nextpnr can place or route."""


class RouterWatch:
    """Reads nextpnr's progress, and raises `Overflow` once its router has stopped converging.

    A congested design is ripped up and routed again for ever, without an error.
    """

    def __init__(self) -> None:
        self._arcs, self._least, self._improved_at = 0, 0, 0

    def __call__(self, line: str) -> None:
        if start := re.match(r"Info: Routing (\d+) arcs", line):
            self._arcs = self._least = int(start[1])
        elif progress := re.match(r"Info: +(\d+) \|.*\|.*\| +(\d+)\|", line):
            done, left = map(int, progress.groups())
            _log.info("Routing: %s of %s connections are left", f"{left:,}", f"{self._arcs:,}")
            if left < 0.8 * self._least:
                self._least, self._improved_at = left, done
            elif done > self._improved_at + max(_PATIENCE, 2 * self._arcs):
                raise Overflow(f"the router is stuck with {left:,} connections left")


@dataclass(frozen=True)
class Routed:
    used: Resources
    fmax_mhz: float


def _tune(toolchain: Toolchain, folder: Path) -> Netlist:
    """Take the last steps on Yosys's `top.json`, and return its top module."""
    netlist = json.loads((folder / "top.json").read_text())
    top = next(module for module in netlist["modules"].values() if "top" in module["attributes"])
    toolchain.tune(top)
    (folder / "top.json").write_text(json.dumps(netlist))
    return dict(top)


def _before_synthesis(toolchain: Toolchain, top: str) -> str:
    return f"{_ONE_HOT_STATES}\n{toolchain.before_synthesis.format(top=top)}"


def synthesise(design: Verilog, toolchain: Toolchain, folder: Path) -> None:
    """Map `design` by itself, as `implement` would, to `top.json`."""
    (folder / "design.v").write_text(design.text)
    last = f"synth_{toolchain.name} {toolchain.synthesis_options} -top {design.top} -json top.json"
    script = "read_verilog design.v", _before_synthesis(toolchain, design.top), last
    (folder / "top.ys").write_text("\n".join(script))
    _log.info("Synthesising for %s", toolchain.name)
    yowasp.run("yosys", "-q", "top.ys", folder=folder)


def netlist(design: Verilog, toolchain: Toolchain, folder: Path) -> Verilog:
    """`design` as the cells that nextpnr would be given."""
    synthesise(design, toolchain, folder)
    _tune(toolchain, folder)
    script = f"read_json top.json; select {design.top}; splitnets; opt_clean -purge"
    yowasp.run(
        "yosys", "-q", "-p", f"{script}; write_verilog -noattr -selected top.v", folder=folder
    )
    return replace(design, text=(folder / "top.v").read_text().replace(".COUT(1'hx)", ".COUT()"))


def place_and_route(
    toolchain: Toolchain, options: list[str], folder: Path, *, seed: int = 1
) -> Routed:
    """Run nextpnr on Yosys's `top.json`. Missing the clock is not an error here."""
    top = _tune(toolchain, folder)
    options = [option for option in options if option != "--quiet"]
    options = [*options, "--seed", str(seed), "--timing-allow-fail", "--report", "report.json"]
    try:
        yowasp.run(f"nextpnr-{toolchain.name}", *options, folder=folder, watch=RouterWatch())
    except yowasp.ToolError as error:
        if re.search("no BELs remaining|legal placement|Failed to expand region", error.output):
            raise Overflow(str(error)) from error
        raise

    report = json.loads((folder / "report.json").read_text())
    cells = {cell: entry["used"] for cell, entry in report["utilization"].items()}
    used = {name: cells.get(cell, 0) for name, cell in toolchain.cells.items()}
    used.setdefault("ffs", sum(cell["type"].startswith("SB_DFF") for cell in top["cells"].values()))
    fmax = min(clock["achieved"] for clock in report["fmax"].values())
    return Routed(Resources(**used), toolchain.true_fmax(fmax, Resources(**used)))


def bitstream_name(board: Board) -> str:
    """The file that `implement` writes."""
    return f"top{board.toolchain.bitstream_suffix}"


def implement(design: Verilog, board: Board, pll: Pll, folder: Path, *, seed: int = 1) -> Routed:
    """Build `design` for `board` in `folder`. There is a bitstream only if timing is met."""
    toolchain, platform = board.toolchain, board.platform()
    platform.add_file("design.v", design.text)
    plan = platform.prepare(
        BoardTop(design.top, board, pll),
        script_after_read=_before_synthesis(toolchain, "top"),
        synth_opts=toolchain.synthesis_options,
    )
    plan.extract(folder)
    commands = json.loads((folder / "build_top.json").read_text())["commands"]
    synthesis, routing, packing, *_ = commands

    _log.info("Synthesising for %s", board.name)
    yowasp.run(*synthesis, folder=folder)
    _log.info("Placing and routing at %g MHz", pll.mhz)
    routed = place_and_route(toolchain, [*routing[1:], "--freq", str(pll.mhz)], folder, seed=seed)
    if routed.fmax_mhz >= pll.mhz:
        yowasp.run(*packing, folder=folder)
    return routed
