"""Synthesis, place and route, and packing."""

import json
import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hdloom.boards import ecp5_netlist, yowasp
from hdloom.boards.table import Board, Resources
from hdloom.boards.top import BoardTop, Pll
from hdloom.boards.verilog import Verilog

_log = logging.getLogger(__name__)

_ONE_HOT_STATES = 'setattr -set fsm_encoding "one-hot" w:fsm_state'
"""Yosys leaves a state machine binary if it has an initial value. Ours are always reset first."""
_DEFINED_RAMS = """
    synth_ice40 -dsp -top {top} -run :map_ram
    memory_libmap -lib +/ice40/brams.txt
    setundef -zero -params t:$__ICE40_RAM4K_
"""
"""Yosys 0.71 shuffles a block RAM's contents with XORs, so unused bits spoil their neighbours."""
_SYNTHESIS = {
    # What comes before the family's own script, and that script's options.
    "ecp5": (_ONE_HOT_STATES, "-nowidelut"),
    "ice40": (_ONE_HOT_STATES + _DEFINED_RAMS, "-run map_ram:"),
}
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


def _tune(family: str, folder: Path) -> dict[str, Any]:
    """Take the last steps on Yosys's `top.json`, and return its top module."""
    netlist = json.loads((folder / "top.json").read_text())
    top = next(module for module in netlist["modules"].values() if "top" in module["attributes"])
    if family == "ecp5":
        ecp5_netlist.tune(top)
        (folder / "top.json").write_text(json.dumps(netlist))
    return dict(top)


def synthesise(design: Verilog, family: str, folder: Path) -> None:
    """Map `design` by itself, as `implement` would, to `top.json`."""
    (folder / "design.v").write_text(design.text)
    first, options = _SYNTHESIS[family]
    last = f"synth_{family} {options} -top {design.top} -json top.json"
    script = "read_verilog design.v", first.format(top=design.top), last
    (folder / "top.ys").write_text("\n".join(script))
    _log.info("Synthesising for %s", family)
    yowasp.run("yosys", "-q", "top.ys", folder=folder)


def netlist(design: Verilog, family: str, folder: Path) -> Verilog:
    """`design` as the cells that nextpnr would be given."""
    synthesise(design, family, folder)
    _tune(family, folder)
    script = f"read_json top.json; select {design.top}; splitnets; opt_clean -purge"
    yowasp.run(
        "yosys", "-q", "-p", f"{script}; write_verilog -noattr -selected top.v", folder=folder
    )
    return replace(design, text=(folder / "top.v").read_text().replace(".COUT(1'hx)", ".COUT()"))


def place_and_route(family: str, options: list[str], folder: Path, *, seed: int = 1) -> Routed:
    """Run nextpnr on Yosys's `top.json`. Missing the clock is not an error here."""
    top = _tune(family, folder)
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
    first, options = _SYNTHESIS[family]
    plan = platform.prepare(
        BoardTop(design.top, pll), script_after_read=first.format(top="top"), synth_opts=options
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
