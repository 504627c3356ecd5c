"""Verilator and Icarus: from PATH when they are new enough, and otherwise from conda-forge."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from unittest import mock

Name = Literal["verilator", "icarus"]

PACKAGES = ("verilator 5.052.*", "iverilog 13.*", "zlib", "lz4-c", "ccache")
_VERSIONS = {
    "verilator": (["verilator", "--version"], (5, 36)),
    "icarus": (["iverilog", "-V"], (12, 0)),
}


class SimulatorError(RuntimeError):
    """A simulator could not be installed, or could not build or run a design."""


@dataclass(frozen=True)
class Simulator:
    """A simulator in the conda environment `prefix`, or on PATH if that is `None`."""

    name: Name
    prefix: Path | None = None

    @contextmanager
    def on_path(self) -> Iterator[None]:
        """Put it first on PATH. cocotb's runner takes its environment from this process alone."""
        changes = {}
        if self.prefix:
            path = f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
            changes = {
                "PATH": path,
                # Every build compiles Verilator's runtime, which takes longer than most designs.
                "OBJCACHE": "ccache",
                "CCACHE_DIR": str(self.prefix / "ccache"),
                # Its makefiles run the environment's Python, which must ignore cocotb's PYTHONPATH.
                "MAKEFLAGS": r"PYTHON3=python3\ -E",
            }
        with mock.patch.dict(os.environ, changes):
            yield

    def version(self) -> tuple[int, ...]:
        """Empty if it is not installed."""
        command, _ = _VERSIONS[self.name]
        with self.on_path():
            if not shutil.which(command[0]):
                return ()
            banner = subprocess.run(command, capture_output=True, text=True).stdout
        found = re.search(r"(\d+)\.(\d+)", banner)
        return tuple(map(int, found.groups())) if found else ()

    def new_enough(self) -> bool:
        return self.version() >= _VERSIONS[self.name][1]

    def flags(self, *, waves: bool = False) -> list[str]:
        """What it takes to compile the Verilog that Amaranth emits, and Yosys's cell models."""
        if self.name == "icarus":
            return ["-g2005"]  # As SystemVerilog, `always @*` would start at X.
        flags = [
            "-Wno-lint",
            "-Wno-UNOPTFLAT",
            "-Wno-MULTIDRIVEN",
            "-Wno-TIMESCALEMOD",
            "-Wno-SPECIFYIGN",
            "--no-timing",
        ]
        if waves:
            flags.append("--trace-fst")
        if waves and self.prefix:
            include, lib = self.prefix / "include", self.prefix / "lib"
            flags += ["-CFLAGS", f"-I{include}", "-LDFLAGS", f"-L{lib} -Wl,-rpath,{lib}"]
        return flags


def install(prefix: Path, packages: Sequence[str] = PACKAGES) -> None:
    """By default both simulators, with a compiler of their own."""
    import rattler

    async def solve_and_install() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # Rattler's errors share no narrower base.
        raise SimulatorError(
            "could not download the simulators from conda-forge; put Verilator 5.036 or later "
            f"and Icarus Verilog 12 or later on PATH ({str(error).splitlines()[0]})"
        ) from error
