"""Synthesis, place and route, and packing."""

import json
import logging
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from hdloom.boards import yowasp
from hdloom.boards.table import Board
from hdloom.boards.toolchain import Commands, Netlist, Pll, Resources, Synthesiser, Toolchain
from hdloom.boards.top import STEP_CELLS, BoardTop
from hdloom.boards.verilog import Verilog

_log = logging.getLogger(__name__)

_PATIENCE = 50_000
"""Steps that the router may always take without getting a fifth nearer to its end."""
_ONE_HOT_STATES = """
    setattr -set fsm_encoding "one-hot" w:fsm_state
    select -set machines w:fsm_state %m
    proc @machines; opt -nodffe -nosdff @machines; fsm @machines
"""
"""Yosys leaves a state machine binary if it has an initial value. Ours are always reset first.
They are recoded before flattening, after which Yosys 0.72 aborts on one that reads another's outputs."""
_NO_SUCH_PIN = (
    r"does not have a pin named '(\w+)'|to pin '(\w+)', which does not exist|Pin (\w+) not found"
)
"""As each nextpnr says it."""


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
    holds: bool = True
    """Whether every path meets its hold time, which no slower clock would mend."""


def _tune(chip: Synthesiser, folder: Path) -> Netlist:
    """Take the last steps on Yosys's `top.json`, and return its top module."""
    netlist = json.loads((folder / "top.json").read_text())
    top = next(module for module in netlist["modules"].values() if "top" in module["attributes"])
    chip.tune(top)
    (folder / "top.json").write_text(json.dumps(netlist))
    return dict(top)


def _before_synthesis(chip: Synthesiser, top: str, folder: Path) -> str:
    for name, text in chip.script_files().items():
        (folder / name).write_text(text)
    return f"{_ONE_HOT_STATES}\n{chip.before_synthesis.format(top=top)}"


def synthesise(design: Verilog, chip: Synthesiser, folder: Path, *, inner: bool = False) -> None:
    """Map `design` by itself, as `implement` would, to `top.json`. An `inner` one gets no pins."""
    (folder / "design.v").write_text(design.text)
    options = f"{chip.synthesis_options} {chip.inner_options * inner} -top {design.top}"
    first = "read_verilog design.v", _before_synthesis(chip, design.top, folder)
    (folder / "top.ys").write_text(
        "\n".join([*first, f"synth_{chip.name} {options}", "write_json top.json"])
    )
    _log.info("Synthesising for %s", chip.name)
    yowasp.run("yosys", "-q", "top.ys", folder=folder)


def netlist(design: Verilog, chip: Synthesiser, folder: Path) -> Verilog:
    """`design` as the cells that a placer would be given."""
    synthesise(design, chip, folder, inner=True)
    _tune(chip, folder)
    script = f"read_json top.json; select {design.top}; splitnets; opt_clean -purge"
    yowasp.run(
        "yosys", "-q", "-p", f"{script}; write_verilog -noattr -selected top.v", folder=folder
    )
    text = (folder / "top.v").read_text().replace(".COUT(1'hx)", ".COUT()")
    comment = design.text[: design.text.index("\nmodule ")]
    return replace(design, text=comment + text.split("\n", 1)[1], family=chip.name)


def place_and_route(
    toolchain: Toolchain, command: list[str], folder: Path, *, seed: int = 1
) -> Routed:
    """Run nextpnr on Yosys's `top.json`. Missing the clock is not an error here."""
    top = _tune(toolchain, folder)
    command = [word for word in command if word != "--quiet"]
    command = [*command, "--seed", str(seed), "--timing-allow-fail", "--report", "report.json"]
    try:
        log = yowasp.run(*command, folder=folder, watch=RouterWatch())
    except yowasp.ToolError as error:
        if re.search("no BELs remaining|legal placement|Failed to expand region", error.output):
            raise Overflow(str(error)) from error
        if pin := re.search(_NO_SUCH_PIN, error.output):
            raise ValueError(f"the FPGA's package has no pin {pin[pin.lastindex or 0]}") from error
        raise
    report = json.loads((folder / "report.json").read_text())
    counts = {cell: entry["used"] for cell, entry in report["utilization"].items()}
    used = {
        name: sum(count for cell, count in counts.items() if re.fullmatch(cells, cell))
        for name, cells in toolchain.cells.items()
    }
    used.setdefault("ffs", sum(cell["type"].startswith("SB_DFF") for cell in top["cells"].values()))
    fmax = min(clock["achieved"] for clock in report["fmax"].values())
    holds = "Hold/min time violation" not in log[log.rindex("Routing") :]
    return Routed(Resources(**used), toolchain.true_fmax(fmax, Resources(**used)), holds)


def implement(
    top: BoardTop, board: Board, folder: Path, *, seed: int = 1, crowded: bool = False
) -> Routed:
    """Synthesise, place and route in `folder`, aiming for the clock of its PLL. A `crowded` design nearly
    fills the chip.
    """
    toolchain, platform = board.toolchain, board.platform()
    platform.add_file("design.v", top.design.text)
    platform.prepare(top).extract(folder)
    # Not as options of `prepare`, which some platforms mishandle.
    script, steps = folder / "top.ys", _before_synthesis(toolchain, "top", folder)
    options = f"{toolchain.synthesis_options} {toolchain.crowded_options * crowded}"
    ours = f"{steps}\nsynth_{toolchain.name} {options}"
    script.write_text(script.read_text().replace(f"\nsynth_{toolchain.name}", f"\n{ours}"))
    commands = _commands(board, folder)
    _log.info("Synthesising for %s", board.name)
    yowasp.run(*commands.synthesis, folder=folder)
    _log.info("Placing and routing for %g MHz", top.pll.mhz)
    return place_and_route(
        toolchain, [*commands.routing, "--freq", str(top.pll.mhz)], folder, seed=seed
    )


def _commands(board: Board, folder: Path) -> Commands:
    given = json.loads((folder / "build_top.json").read_text())["commands"]
    return board.toolchain.commands(board.platform(), given)


def pack(board: Board, routed: Path, folder: Path, pll: Pll | None, bit_step: int | None) -> Path:
    """Make a bitstream in `folder`, from a design that `implement` left in `routed`.

    No wire moves, but it gets another `pll` and the UART's `bit_step`, where those are given.
    """
    for name in ("routed.json", "top.asc", "top.config"):
        if (routed / name).exists():
            shutil.copy(routed / name, folder)
    commands, cells = _commands(board, routed), STEP_CELLS * (bit_step is not None)
    if pll:
        bits = {name: (bit_step or 0) >> n & 1 for n, name in enumerate(cells)}
        board.toolchain.retime(folder, commands, pll, bits)
    _log.info("Packing the bitstream")
    yowasp.run(*commands.packing, folder=folder)
    (folder / "routed.json").unlink()
    return folder / f"top{board.toolchain.bitstream_suffix}"
