"""Builds a design for cocotb, and runs a bench on it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from cocotb_tools.check_results import get_results

from hdloom.sim.tools import Simulator, SimulatorError
from hdloom.sim.words import Words

STREAM_BENCH = "hdloom.sim.stream_bench"


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """What goes into a block's streams, and exactly what must come out. They include `i` and `o`."""

    inputs: Mapping[str, Words]
    outputs: Mapping[str, Words]
    samples: int
    load: Words = field(default_factory=dict)
    """Written to the `load` port first."""
    rewrites_itself: bool = False
    """Whether the inputs change the memories, so that `load` is needed again after a reset."""
    ties: Mapping[str, int] = field(default_factory=dict)
    """Inputs that are held at one value."""
    period: int | None = None
    """Cycles from one sample's result to the next, at full rate."""
    latency: int | None = None
    """Cycles from the last word into `i` to the last word out of `o`, at full rate."""
    patience: int = 10_000
    """The bench fails if no word moves for this many cycles."""


class BenchFailure(AssertionError):
    """The design did not do what the scenario says."""


def _call(simulator: Simulator, method: str, **keywords: object) -> bool:
    """Whether a method of cocotb's runner succeeded."""
    script = str(Path(__file__).with_name("cocotb_call.py"))
    command = [
        sys.executable,
        "-P",
        script,
        simulator.name,
        method,
        json.dumps(keywords, default=str),
    ]
    environment = simulator.environment() | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return not subprocess.run(command, env=environment, capture_output=True).returncode


def compile_bench(folder: Path, simulator: Simulator, *, sources: Sequence[Path], top: str) -> None:
    """Build, in `folder`, what `run_bench` runs."""
    log = folder / "build.log"
    if not _call(
        simulator,
        "build",
        sources=sources,
        hdl_toplevel=top,
        build_dir=folder,
        build_args=simulator.flags(),
        timescale=("1ns", "1ps"),
        log_file=log,
    ):
        raise SimulatorError(f"{simulator.name} could not build the design; see {log}")


def run_bench(
    folder: Path, simulator: Simulator, scenario: Scenario, *, top: str, bench: str = STREAM_BENCH
) -> int:
    """Return how many of the bench's tests ran, or raise `BenchFailure` with the first to fail."""
    with tempfile.TemporaryDirectory() as scratch:
        script, results, log = (Path(scratch, n) for n in ("scenario.json", "results.xml", "log"))
        content = {each.name: getattr(scenario, each.name) for each in fields(scenario)}
        script.write_text(
            json.dumps(content, default=lambda f: [w[::-1].tobytes().hex() for w in f])
        )
        _call(
            simulator,
            "test",
            test_module=bench,
            hdl_toplevel=top,
            hdl_toplevel_lang="verilog",
            build_dir=folder,
            test_dir=scratch,
            results_xml=results,
            plusargs=[f"+scenario={script}"],
            seed=1,
            log_file=log,
        )
        ran, failed = get_results(results) if results.exists() else (0, 0)
        lines = log.read_text().strip().splitlines() if log.exists() else ["no output"]
        if not ran:
            raise SimulatorError(f"cocotb ran no test: {lines[-1]}")
        if failed:
            reason = next((line for line in lines if "Error: " in line), lines[-1]).strip()
            raise BenchFailure(f"{failed} of {ran} cocotb tests failed; first: {reason}")
        return ran
