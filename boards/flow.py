"""Synthesis, place and route, and packing."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from hdloom.boards import ecp5_netlist, yowasp
from hdloom.boards.table import Board, Resources
from hdloom.boards.top import BoardTop, Pll
from hdloom.boards.verilog import Verilog

_log = logging.getLogger(__name__)

SYNTH_OPTIONS = {"ecp5": "-nowidelut", "ice40": "-dsp"}
_ONE_HOT_STATES = 'setattr -set fsm_encoding "one-hot" w:fsm_state'
"""Yosys leaves a state machine binary if it has an initial value. Ours are always reset first."""
_CELLS = {
    "ecp5": {"luts": "TRELLIS_COMB", "ffs": "TRELLIS_FF", "brams": "DP16KD", "dsps": "MULT18X18D"},
    "ice40": {
        "luts": "ICESTORM_LC",
        "brams": "ICESTORM_RAM",
        "sprams": "ICESTORM_SPRAM",
        "dsps": "ICESTORM_DSP",
    },
}


class Overflow(RuntimeError):
    """The synthesised design needs more cells than the chip has, or than nextpnr can place."""


@dataclass(frozen=True)
class Routed:
    used: Resources
    fmax_mhz: float


def place_and_route(family: str, options: list[str], folder: Path, *, seed: int = 1) -> Routed:
    """Run nextpnr on Yosys's `top.json`. Missing the clock is not an error here."""
    netlist = json.loads((folder / "top.json").read_text())
    top = next(module for module in netlist["modules"].values() if "top" in module["attributes"])
    if family == "ecp5":
        ecp5_netlist.tune(top)
        (folder / "top.json").write_text(json.dumps(netlist))

    options = [*options, "--seed", str(seed), "--timing-allow-fail", "--report", "report.json"]
    try:
        yowasp.run(f"nextpnr-{family}", *options, folder=folder)
    except yowasp.ToolError as error:
        if re.search("no BELs remaining|legal placement|Failed to expand region", error.output):
            raise Overflow(str(error)) from error
        raise

    report = json.loads((folder / "report.json").read_text())
    cells = {cell: entry["used"] for cell, entry in report["utilization"].items()}
    used = {name: cells.get(cell, 0) for name, cell in _CELLS[family].items()}
    used.setdefault("ffs", sum(cell["type"].startswith("SB_DFF") for cell in top["cells"].values()))
    return Routed(Resources(**used), min(clock["achieved"] for clock in report["fmax"].values()))


def bitstream_name(board: Board) -> str:
    """The file that `implement` writes."""
    return "top.bit" if board.family.name == "ecp5" else "top.bin"


def implement(design: Verilog, board: Board, pll: Pll, folder: Path, *, seed: int = 1) -> Routed:
    """Build `design` for `board` in `folder`. There is a bitstream only if timing is met."""
    family, platform = board.family.name, board.platform()
    platform.add_file("design.v", design.text)
    plan = platform.prepare(
        BoardTop(design.top, pll),
        synth_opts=SYNTH_OPTIONS[family],
        script_after_read=_ONE_HOT_STATES,
    )
    plan.extract(folder)
    commands = json.loads((folder / "build_top.json").read_text())["commands"]
    synthesis, routing, packing, *_ = commands

    _log.info("Synthesising for %s", board.name)
    yowasp.run(*synthesis, folder=folder)
    _log.info("Placing and routing at %g MHz", pll.mhz)
    routed = place_and_route(family, [*routing[1:], "--freq", str(pll.mhz)], folder, seed=seed)
    if routed.fmax_mhz >= pll.mhz:
        yowasp.run(*packing, folder=folder)
    return routed
