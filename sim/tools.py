"""Verilator and Icarus: from PATH when they are new enough, and otherwise from conda-forge."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Name = Literal["verilator", "icarus"]

PACKAGES = {
    "verilator": ("verilator 5.052.*", "zlib", "lz4-c", "ccache"),
    "icarus": ("iverilog 13.*",),
}
"""Each is installed by itself, since conda-forge builds Icarus for fewer systems."""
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

    def environment(self) -> dict[str, str]:
        """This process's environment variables, changed so that the simulator is first on PATH."""
        if not self.prefix:
            return dict(os.environ)
        return dict(os.environ) | {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
            # Every build compiles Verilator's runtime, which takes longer than most designs.
            "OBJCACHE": "ccache",
            "CCACHE_DIR": str(self.prefix / "ccache"),
            # Its makefiles run the environment's Python, which must ignore cocotb's PYTHONPATH.
            "MAKEFLAGS": r"PYTHON3=python3\ -E",
        }

    def version(self) -> tuple[int, ...]:
        """Empty if it is not installed."""
        (command, _), environment = _VERSIONS[self.name], self.environment()
        if not shutil.which(command[0], path=environment.get("PATH")):
            return ()
        banner = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
        found = re.search(r"(\d+)\.(\d+)", banner)
        return tuple(map(int, found.groups())) if found else ()

    def new_enough(self) -> bool:
        return self.version() >= _VERSIONS[self.name][1]

    def flags(self, *, waves: bool = False) -> list[str]:
        """What it takes to compile the Verilog that Amaranth emits, and Yosys's cell models."""
        if self.name == "icarus":
            return ["-g2005"]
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


def install(prefix: Path, packages: Sequence[str]) -> None:
    """Make a conda environment of these packages from conda-forge."""
    import rattler

    async def solve_and_install() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
        await rattler.install(records, prefix, show_progress=False)

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs an event loop.
            thread.submit(asyncio.run, solve_and_install()).result()
    except Exception as error:  # Rattler's errors share no narrower base.
        raise SimulatorError(
            "could not download the simulators from conda-forge; put Verilator 5.036 or later "
            f"and Icarus Verilog 12 or later on PATH ({str(error).splitlines()[0]})"
        ) from error
