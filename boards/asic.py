"""Standard cells from a liberty file, by Yosys, and their timing, by OpenSTA."""

import json
import logging
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hdloom.boards import yowasp
from hdloom.boards.verilog import Verilog

_log = logging.getLogger(__name__)

NETLIST, TIMING = "gates.v", "timing.txt"
WHOLE = "whole.json"
"""The same netlist, with its RAMs."""
_MACROS = "t:$mem_v2 r:WR_PORTS>0 %i r:SIZE>16 %i"
"""Shallower memories, and those that are never written, become cells."""


@dataclass(frozen=True)
class Mapped:
    cells: int
    area: float
    """In the library's unit, which is usually µm². It leaves out the RAMs."""
    ram_bits: int
    fmax_mhz: float


def require_sta() -> str:
    """OpenSTA's version."""
    if not shutil.which("sta"):
        raise FileNotFoundError("timing needs OpenSTA's `sta` on PATH; Debian's package is opensta")
    return subprocess.run(["sta", "-version"], capture_output=True, text=True).stdout


def cell_names(liberty: bytes) -> list[str]:
    return [name.decode() for name in re.findall(rb'\bcell\s*\(\s*"?(\w+)', liberty)]


def implement(design: Verilog, liberty: bytes, folder: Path) -> Mapped:
    """Map `design` in `folder`, and time it."""
    cells, area, ram_bits = map_cells(design, liberty, folder)
    period = 1.001 - _slack_ns(design.top, 1, folder)
    _slack_ns(design.top, period, folder)  # So that the report is for a clock that is met.
    return Mapped(cells, area, ram_bits, 1000 / period)


def map_cells(design: Verilog, liberty: bytes, folder: Path) -> tuple[int, float, int]:
    """Write `NETLIST`, and return its cells, their area and the bits of RAM.

    Each RAM is left out, and its pins become ports of the netlist.
    """
    (folder / "design.v").write_text(design.text)
    (folder / "cells.lib").write_bytes(liberty)
    # ABC buffers a register's output only if it is told that something of finite strength drives it.
    cells = cell_names(liberty)
    driver = min((cell for cell in cells if "inv" in cell.lower()), key=len, default=cells[0])
    (folder / "inputs.constr").write_text(f"set_driving_cell {driver}\nset_load 10\n")
    script = f"""
        read_liberty -lib -ignore_miss_func cells.lib
        read_verilog design.v
        synth -top {design.top} -flatten -run :fine
        json -o rams.json {_MACROS}
        opt -fast -full
        memory_map t:$mem_v2 {_MACROS} %d
        opt -full
        techmap
        opt -fast
        setattr -unset init
        dfflibmap -liberty cells.lib
        abc -liberty cells.lib -constr inputs.constr
        opt_clean -purge
        rename -enumerate -pattern g% t:*
        write_json {WHOLE}
        expose -evert t:$mem_v2
        delete -output w:*.RD_CLK w:*.WR_CLK
        splitnets
        opt_clean -purge
        tee -o area.json stat -json -liberty cells.lib
        write_verilog -noattr -noexpr -nohex -nodec -simple-lhs {NETLIST}
    """
    (folder / "map.ys").write_text(script)
    _log.info("Mapping to standard cells")
    yowasp.run("yosys", "-q", "map.ys", folder=folder)
    totals = json.loads((folder / "area.json").read_text())["design"]
    modules = json.loads((folder / "rams.json").read_text())["modules"].values()
    rams = [cell["parameters"] for module in modules for cell in module["cells"].values()]
    bits = sum(int(ram["SIZE"], 2) * int(ram["WIDTH"], 2) for ram in rams)
    return totals["num_cells"], totals["area"], bits


def sta(top: str, period_ns: float, commands: str, mapped: Path, folder: Path) -> str:
    """What OpenSTA prints for some commands, on the netlist in `mapped`, with `folder` for scratch.

    The clock is ideal, and there are no wires. Ports, and so the RAMs, add no delay.
    """
    script = f"""
        read_liberty cells.lib
        set_cmd_units -time ns
        read_verilog {NETLIST}
        link_design {top}
        create_clock -name clk -period {period_ns:.3f} [get_ports clk]
        set_input_delay -clock clk 0 [lsearch -all -inline -not [all_inputs] [get_ports clk]]
        set_output_delay -clock clk 0 [all_outputs]
        {commands}
    """
    (path := folder.resolve() / "sta.tcl").write_text(script)
    command = ["sta", "-no_init", "-no_splash", "-exit", str(path)]
    done = subprocess.run(command, cwd=mapped, capture_output=True, text=True)
    if "Error" in (report := done.stdout + done.stderr):
        raise yowasp.ToolError("OpenSTA", report)
    return report


def _slack_ns(top: str, period_ns: float, folder: Path) -> float:
    report = sta(top, period_ns, "report_checks -digits 3", folder, folder)
    if not (slack := re.search(r"(-?[\d.]+) +slack", report)):
        raise yowasp.ToolError("OpenSTA", report)
    (folder / TIMING).write_text(report)
    return float(slack[1])
