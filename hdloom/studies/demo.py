"""The whole path in one call, on data that needs no download."""

import sys
from dataclasses import dataclass
from pathlib import Path

from hdloom.binary.training import train
from hdloom.data.source import read_data
from hdloom.errors import CheckFailed
from hdloom.files import StrPath, check_writable
from hdloom.flow.build import Built, build
from hdloom.flow.emit import core_verilog
from hdloom.flow.generate import generate
from hdloom.flow.simulate import Simulated, scenario, simulate
from hdloom.flow.simulators import check_with_cocotb
from hdloom.hardware.planner import plan
from hdloom.sim.runner import BenchFailure
from hdloom.sim.tools import Name

BOARD = "icebreaker"
_BENCH_SAMPLES = 6


@dataclass(frozen=True)
class Demo:
    model: Path
    verilog: Path
    cocotb_tests: int
    simulated: Simulated
    built: Built


def demo(folder: StrPath = "hdloom-demo") -> Demo:
    """Learn five two-digit tasks in one memory, check the Verilog, and build it for the iCEBreaker."""
    check_writable(path := Path(folder, "digits.hdloom"))
    model = train("digits:train", split="0,1/2,3/4,5/6,7/8,9")
    model.save(path)
    [verilog] = generate(model, folder, board=BOARD).verilog

    test, tasks = model.read(read_data("digits:test"), None, labelled=True)
    target = plan(model, BOARD)
    few = next(model.inputs(test[:_BENCH_SAMPLES], tasks[:_BENCH_SAMPLES]))
    # cocotb cannot link Verilator's output against a library whose path has a space in it.
    simulator: Name = "icarus" if " " in sys.prefix else "verilator"
    try:
        passed = check_with_cocotb(core_verilog(target), scenario(target.design, *few), simulator)
    except BenchFailure as failure:
        raise CheckFailed(str(failure)) from failure
    simulated = simulate(model, test, board=BOARD)
    simulated.check()
    return Demo(path, verilog, passed, simulated, build(model, folder, board=BOARD))
