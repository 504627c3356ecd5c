"""A folder with a model's Verilog, and all that it takes to use that without Python."""

from dataclasses import dataclass
from pathlib import Path

from hdloom import defaults
from hdloom.errors import InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.buses import BUSES
from hdloom.flow.emit import check_module_name, core_verilog, link_verilog
from hdloom.flow.ip.folder import Core, render
from hdloom.hardware.planner import plan
from hdloom.hardware.stage import Folding
from hdloom.models.request import Subject


@dataclass(frozen=True)
class Generated:
    verilog: list[Path]
    top: str
    folding: str
    cycles_per_sample: int
    model_bits: int
    """Rows, thresholds and any stored IDs or weights."""
    training_bits: int
    """Counters that are there only for on-chip learning."""
    files: list[Path]
    """Everything that was written."""


def generate(
    model: Subject,
    folder: StrPath,
    *,
    board: str | None = None,
    bus: str = "stream",
    name: str = "hdloom_core",
    luts: int | None = None,
    folding: str | Folding | None = None,
    clock_mhz: float | None = None,
    baud: int = defaults.BAUD,
) -> Generated:
    """Write the module `name` to `folder`: portable Verilog, or tuned to `board`'s FPGA.

    Beside it go memory images, a test bench, a data sheet, a FuseSoC core and a C driver.
    `clock_mhz` and `baud` set the bit time when `bus` is `uart`.
    """
    if (bus := bus.lower()) not in BUSES:
        raise InputError(f"unknown bus {bus!r}; use {', '.join(BUSES)}")
    check_module_name(name)
    check_writable(path := Path(folder, f"{name}.v"))
    target = plan(model, board, luts=luts, folding=folding)
    design = target.design
    mhz = target.usual_mhz if clock_mhz is None else clock_mhz
    if BUSES[bus].serial:
        verilog = link_verilog(target, mhz, baud, top=name)
    else:
        verilog = core_verilog(target, bus, top=name)
    texts = render(Core(target, verilog, BUSES[bus], mhz, baud))
    write_files(files := {Path(folder, file): text.encode() for file, text in texts.items()})
    return Generated(
        [path], name, design.folding_text, design.cycles, *design.memory_bits(), [*files]
    )
