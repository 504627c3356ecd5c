"""From a model to standard cells, for a first idea of an ASIC's area and speed."""

from dataclasses import dataclass
from pathlib import Path

from hdloom.boards import asic
from hdloom.cache import cached_value
from hdloom.errors import CheckFailed, InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.emit import core_verilog, toolchain_digest
from hdloom.flow.simulate import timing
from hdloom.hardware.planner import plan
from hdloom.hardware.stage import Folding
from hdloom.models.request import Subject


@dataclass(frozen=True)
class MappedCore:
    """Before placement: there are no wires, no clock tree, and no delay in the RAMs."""

    netlist: Path
    cells: int
    area: float
    """Of the cells, in the library's unit."""
    memory_bits: int
    """In the RAMs, which are not in `area`."""
    clock_mhz: float
    fmax_mhz: float
    cycles_per_sample: int
    samples_per_second: float
    latency_us: float
    folding: str


def map_to_cells(
    model: Subject,
    folder: StrPath,
    *,
    liberty: StrPath,
    clock_mhz: float | None = None,
    folding: str | Folding | None = None,
) -> MappedCore:
    """Write the portable core, its netlist of the cells in `liberty`, and its timing report."""
    check_writable(netlist := Path(folder, "hdloom.gates.v"))
    library = Path(liberty).read_bytes()
    if not asic.cell_names(library):
        raise InputError(f"{liberty} is not a liberty file")
    if clock_mhz is not None and not clock_mhz > 0:
        raise InputError(f"the clock must be positive, not {clock_mhz:g}")
    sta, target = asic.require_sta(), plan(model, folding=folding)
    design = core_verilog(target)
    key = design.text.encode(), library, sta, toolchain_digest()
    mapped, built = cached_value(
        "asic", key, asic.Mapped, lambda f: asic.implement(design, library, f)
    )
    if (mhz := clock_mhz or mapped.fmax_mhz * 10 // 1 / 10) > mapped.fmax_mhz:
        raise CheckFailed(
            f"timing failed: the design reaches {mapped.fmax_mhz:.1f} MHz, not {mhz:g}"
        )

    period, latency = timing(target)
    products = {
        netlist.name: asic.NETLIST,
        "hdloom.v": "design.v",
        "hdloom.timing.txt": asic.TIMING,
    }
    write_files({Path(folder, to): (built / of).read_bytes() for to, of in products.items()})
    return MappedCore(
        netlist,
        mapped.cells,
        mapped.area,
        mapped.ram_bits,
        mhz,
        round(mapped.fmax_mhz, 2),
        period,
        1e6 * mhz / period,
        latency / mhz,
        target.design.folding_text,
    )
