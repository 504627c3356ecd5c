"""From a model to standard cells, for a first idea of an ASIC's area and speed."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from hdloom.boards import asic, energy
from hdloom.cache import cached_value
from hdloom.data.source import Data
from hdloom.errors import CheckFailed, InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.emit import core_verilog, toolchain_digest
from hdloom.flow.rigs import CoreRig
from hdloom.flow.simulate import first_wrong_stage, timing
from hdloom.hardware.planner import Target, plan
from hdloom.hardware.stage import Folding
from hdloom.models.raw import Feed
from hdloom.models.request import Subject

_METERED_SAMPLES = 100


@dataclass(frozen=True)
class Energy:
    """Nanojoules for each decision at full rate. It leaves out RAMs, wires, the clock tree and glitches."""

    switching: float
    clocking: float
    """Inside the registers, none of whose clocks is gated."""
    leakage: float
    total: float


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
    energy_nj: Energy | None
    """If there was data to simulate."""


def map_to_cells(
    model: Subject,
    folder: StrPath,
    *,
    liberty: StrPath,
    clock_mhz: float | None = None,
    folding: str | Folding | None = None,
    data: Data | None = None,
    task: ArrayLike | None = None,
) -> MappedCore:
    """Write the portable core, its netlist of the cells in `liberty`, and its timing report.

    With `data`, its first samples go through those cells, which gives the energy of a decision.
    """
    check_writable(netlist := Path(folder, "hdloom.gates.v"))
    library = Path(liberty).read_bytes()
    if not asic.cell_names(library):
        raise InputError(f"{liberty} is not a liberty file")
    if clock_mhz is not None and not clock_mhz > 0:
        raise InputError(f"the clock must be positive, not {clock_mhz:g}")
    sta, target = asic.require_sta(), plan(model, folding=folding)
    request, feed = target.design.request, None
    if data is not None:
        samples = request.read(data, task, labelled=False)
        feed = next(request.feeds(samples, slice(_METERED_SAMPLES)))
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
    spent = _energy(target, built, feed, period, mhz) if feed else None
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
        spent,
    )


def _energy(target: Target, mapped: Path, feed: Feed, period: int, mhz: float) -> Energy:
    rig = CoreRig(target)
    with tempfile.TemporaryDirectory() as scratch:
        prices = energy.prices(rig.verilog.top, mapped, Path(scratch))
        rig.verilog = energy.metered(rig.verilog, prices, mapped, Path(scratch))
    with rig.powered() as harness:
        rig.trial(harness, feed.inputs[:1], feed.tasks[:1])  # The nets leave their first values.
        before, trial = harness[energy.METER], rig.trial(harness, feed.inputs, feed.tasks)
        switched = harness[energy.METER] - before
    if (first_wrong_stage(rig.shows, trial) < len(rig.shows)).any():
        raise CheckFailed("the netlist of standard cells differs from the golden model")
    parts = (
        switched / len(feed.inputs) / 1e6,
        period * prices.cycle_joules * 1e9,
        period / mhz * prices.leakage_watts * 1e3,
    )
    return Energy(*parts, sum(parts))
