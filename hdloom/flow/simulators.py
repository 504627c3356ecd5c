"""Simulators and their builds, kept in the cache."""

import json
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import metadata
from itertools import count
from pathlib import Path

from hdloom.boards.verilog import Verilog
from hdloom.cache import cached, plain_cache_root
from hdloom.flow.emit import toolchain_digest
from hdloom.sim import harness, runner, tools
from hdloom.sim.harness import Harness
from hdloom.sim.runner import Scenario
from hdloom.sim.tools import Simulator

_log = logging.getLogger(__name__)

_WORD = r"\[\d+\] = \d+'(?:h[0-9a-f]+|d\d+);\n"
_CONTENTS = re.compile(
    rf"  initial begin\n    (?P<name>\S+ ?){_WORD}(?:    (?P=name){_WORD}){{63,}}+  end\n"
)
"""How Yosys writes the contents of a memory, if that has 64 words or more."""


def _cached(kind: str, key: tuple[object, ...], make: Callable[[Path], object]) -> Path:
    def make_and_tidy(folder: Path) -> None:
        make(folder)
        for header in folder.glob("*.gch"):  # Precompiled, and over 100 MB for each design.
            header.unlink()

    return cached(kind, key, make_and_tidy, root=plain_cache_root())


@cache
def find_simulator(name: tools.Name) -> Simulator:
    if Simulator(name).new_enough():
        return Simulator(name)

    def install(prefix: Path) -> None:
        _log.info("Downloading %s from conda-forge, only once", name.title())
        tools.install(prefix / "env", tools.PACKAGES[name])

    return Simulator(name, _cached("simulators", tools.PACKAGES[name], install) / "env")


def with_contents_in_files(text: str, folder: Path) -> str:
    """The same Verilog, reading each large memory's contents from a file in `folder`.

    Verilator would make a C++ statement of every word, and those take most of a large core's compiling.
    """
    paths = (folder / f"memory{n}.hex" for n in count())

    def read_from_file(block: re.Match[str]) -> str:
        words = re.findall(r"\[(\d+)\] = \d+'([hd])(\w+)", block[0])
        lines = (f"@{int(at):x} {n if base == 'h' else f'{int(n):x}'}\n" for at, base, n in words)
        (path := next(paths)).write_text("".join(lines))
        return (
            f"  initial $readmemh({json.dumps(str(path), ensure_ascii=False)}, {block['name']});\n"
        )

    return _CONTENTS.sub(read_from_file, text)


def _sources(design: Verilog, folder: Path) -> list[Path]:
    text = with_contents_in_files(design.text, folder)
    (folder / "design.v").write_text(text + design.cell_models())
    return [folder / "design.v"]


def _key(design: Verilog, simulator: Simulator) -> tuple[object, ...]:
    return design.text.encode(), simulator, simulator.version(), toolchain_digest()


def open_harness(design: Verilog, *, waves: Path | None = None) -> Harness:
    """The design, compiled by Verilator and just out of reset."""
    verilator = find_simulator("verilator")

    def make(folder: Path) -> None:
        _log.info("Compiling the Verilog with Verilator")
        ports = [port.name for port in design.ports]
        harness.compile_harness(
            folder,
            verilator,
            sources=_sources(design, folder),
            top=design.top,
            ports=ports,
            waves=bool(waves),
        )

    return Harness(_cached("harness", (*_key(design, verilator), bool(waves)), make), waves=waves)


def check_with_cocotb(
    design: Verilog,
    scenario: Scenario,
    simulator_name: tools.Name = "verilator",
    bench: str = runner.STREAM_BENCH,
) -> int:
    """Run the module `bench`, and return how many tests passed. Raises `BenchFailure` otherwise."""
    simulator = find_simulator(simulator_name)

    def make(folder: Path) -> None:
        _log.info("Compiling the Verilog for cocotb")
        runner.compile_bench(folder, simulator, sources=_sources(design, folder), top=design.top)

    folder = _cached(
        "cocotb", (*_key(design, simulator), metadata.version("cocotb"), sys.prefix), make
    )
    _log.info("Running the cocotb bench")
    return runner.run_bench(folder, simulator, scenario, top=design.top, bench=bench)
