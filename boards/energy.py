"""The energy that a netlist of standard cells takes: OpenSTA prices each cell, and a simulation counts."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from hdloom.boards import asic, yowasp
from hdloom.boards.verilog import Port, Verilog

METER = "switched_femtojoules"
"""The port of a metered netlist that gives the total so far."""
_PERIOD_NS = 10
_PRICES = """
    foreach activity {0 1} {
        set_power_activity -global -activity $activity
        foreach cell [get_cells *] {
            puts "price [get_full_name $cell] [sta::instance_power $cell [sta::cmd_corner]]"
        }
    }
"""


@dataclass(frozen=True)
class Prices:
    toggle_femtojoules: dict[str, int]
    """By cell: what one change of its output takes, inside it and in the pins that it drives."""
    cycle_joules: float
    """What the clock takes inside all of the registers, whether they change or not."""
    leakage_watts: float


def prices(top: str, mapped: Path, folder: Path) -> Prices:
    """From the power of each cell in the folder `mapped`, when it never toggles and when it always does."""
    report = asic.sta(top, _PERIOD_NS, _PRICES, mapped, folder)
    rows = re.findall(r"^price (\S+) (\S+) (\S+) (\S+)", report, re.MULTILINE)
    joules = [(float(inside) + float(load)) * _PERIOD_NS / 1e9 for _, inside, load, _ in rows]
    cells = len(rows) // 2
    idle, busy = joules[:cells], joules[cells:]
    toggles = {row[0]: round(1e15 * (b - a)) for row, a, b in zip(rows, idle, busy, strict=False)}
    return Prices(toggles, sum(idle), sum(float(row[3]) for row in rows[:cells]))


def metered(design: Verilog, priced: Prices, mapped: Path, folder: Path) -> Verilog:
    """The cells in the folder `mapped`, with their RAMs, and with one more output, `METER`."""
    for name in (asic.WHOLE, "cells.lib"):
        (folder / name).write_bytes((mapped / name).read_bytes())
    script = f"""
        read_json {asic.WHOLE}
        read_liberty -overwrite -ignore_miss_func cells.lib
        hierarchy -top {design.top}
        flatten
        setundef -zero -undriven
        write_verilog -noattr metered.v
    """
    (folder / "meter.ys").write_text(script)
    yowasp.run("yosys", "-q", "meter.ys", folder=folder)
    cells = json.loads((folder / asic.WHOLE).read_text())["modules"][design.top]["cells"]
    weights = {
        f"\\{name}.{_output(cells[name]['port_directions'], cells[name]['connections'])} ": weight
        for name, weight in priced.toggle_femtojoules.items()
        if name in cells and weight > 0
    }
    text = (folder / "metered.v").read_text()
    text = text.replace(f"module {design.top}(", f"module {design.top}({METER}, ")
    text = text.replace("endmodule", f"{_meter(weights)}endmodule")
    return replace(design, text=text, ports=[*design.ports, Port(METER, "output", 64)])


def _output(directions: dict[str, str], connections: dict[str, object]) -> str:
    return next(pin for pin in connections if directions[pin] == "output")


def _meter(weights: dict[str, int]) -> str:
    """Verilog that adds up the weights of the nets that change: 64 nets, and one bit of weight, at a time."""
    nets, lines = list(weights), [f"output reg [63:0] {METER} = 0;"]
    steps = [f"total = {METER};"]
    for n, start in enumerate(range(0, len(nets), 64)):
        group = nets[start : start + 64]
        lines += [
            f"wire [63:0] now{n} = {{{', '.join(reversed(group))}}};",
            f"reg [63:0] was{n} = 0;",
        ]
        for bit in range(max(weights[net] for net in group).bit_length()):
            mask = sum((weights[net] >> bit & 1) << place for place, net in enumerate(group))
            steps.append(f"total = total + ($countones((now{n} ^ was{n}) & 64'd{mask}) << {bit});")
        steps.append(f"was{n} <= now{n};")
    lines += [
        "reg [63:0] total;",
        "always @(posedge clk) begin",
        *steps,
        f"{METER} <= total;",
        "end",
    ]
    return "".join(f"  {line}\n" for line in lines)
