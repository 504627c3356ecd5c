"""A folder with a model's Verilog, and all that it takes to use that without Python."""

from dataclasses import dataclass
from pathlib import Path

from hdloom import defaults
from hdloom.errors import InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.buses import BUSES
from hdloom.flow.emit import check_module_name, core_verilog, link_verilog, netlist_of
from hdloom.flow.ip.folder import Core, render
from hdloom.flow.standalone import standalone_clock, standalone_verilog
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
    family: str | None = None,
    bus: str = "stream",
    name: str = "hdloom_core",
    luts: int | None = None,
    folding: str | Folding | None = None,
    clock_mhz: float | None = None,
    baud: int | None = None,
    netlist: bool = False,
) -> Generated:
    """Write the module `name` to `folder`: portable Verilog, or tuned to `board`'s FPGA or to a `family`.

    Beside it go memory images, a test bench, a data sheet, a FuseSoC core and a C driver, and if asked
    its `netlist`. `clock_mhz` and `baud` set the bit time of a UART, and the rate of a sensor.
    """
    if (bus := bus.lower()) not in BUSES:
        raise InputError(f"unknown bus {bus!r}; use {', '.join(BUSES)}")
    check_module_name(name)
    check_writable(path := Path(folder, f"{name}.v"))
    target = plan(model, board, family=family, luts=luts, folding=folding)
    design = target.design
    mhz = target.usual_mhz if clock_mhz is None else clock_mhz
    baud = (
        (defaults.TEXT_BAUD if design.request.sensor else defaults.BAUD) if baud is None else baud
    )
    if not (baud > 0 and 0 < mhz < 1000):
        raise InputError("the baud rate must be positive, and the clock between 0 and 1000 MHz")
    if design.request.sensor:
        if bus != "stream":
            raise InputError("a design with a sensor has pins of its own, and takes no --bus")
        mhz = standalone_clock(target, clock_mhz, baud)
        verilog = standalone_verilog(target, mhz, baud, top=name)
    elif BUSES[bus].serial:
        verilog = link_verilog(target, mhz, baud, top=name)
    else:
        verilog = core_verilog(target, bus, top=name)
    cells = netlist_of(verilog, target.chip) if netlist else None
    contents = render(Core(target, verilog, BUSES[bus], mhz, baud, cells))
    write_files(files := {Path(folder, file): content for file, content in contents.items()})
    return Generated(
        [path], name, design.folding_text, design.cycles, *design.memory_bits(), [*files]
    )
