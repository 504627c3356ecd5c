"""Builds a design for cocotb, and runs a bench on it."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import Runner, Verilog, get_runner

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


def _runner(simulator: Simulator) -> Runner:
    runner = get_runner(simulator.name)
    runner.log.disabled = True
    return runner


def compile_bench(folder: Path, simulator: Simulator, *, sources: Sequence[Path], top: str) -> None:
    """Build, in `folder`, what `run_bench` runs."""
    log = folder / "build.log"
    flags = simulator.flags()
    with simulator.on_path():
        try:
            _runner(simulator).build(
                sources=[Verilog(source) for source in sources],
                hdl_toplevel=top,
                build_dir=folder,
                build_args=flags,
                timescale=("1ns", "1ps"),
                log_file=log,
            )
        except RuntimeError as error:
            raise SimulatorError(
                f"{simulator.name} could not build the design; see {log}"
            ) from error


def run_bench(
    folder: Path, simulator: Simulator, scenario: Scenario, *, top: str, bench: str = STREAM_BENCH
) -> int:
    """Return how many of the bench's tests ran, or raise `BenchFailure` with the first to fail."""
    with tempfile.TemporaryDirectory() as scratch, simulator.on_path():
        script, results, log = (Path(scratch, n) for n in ("scenario.json", "results.xml", "log"))
        content = {each.name: getattr(scenario, each.name) for each in fields(scenario)}
        script.write_text(
            json.dumps(content, default=lambda f: [w[::-1].tobytes().hex() for w in f])
        )
        with suppress(SystemExit, RuntimeError):  # Under pytest it exits; the results say why.
            _runner(simulator).test(
                bench,
                top,
                hdl_toplevel_lang="verilog",
                build_dir=folder,
                test_dir=scratch,
                results_xml=str(results),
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
