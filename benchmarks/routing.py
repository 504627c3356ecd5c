"""Routes a block by itself, for the benchmarks that compare blocks."""

import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from amaranth import Cat, ClockDomain, ClockSignal, DomainRenamer, Module, Signal, Value
from amaranth.lib import wiring

from hdloom.boards import flow, verilog
from hdloom.boards.ecp5 import Ecp5Toolchain
from hdloom.boards.table import TOOLCHAINS
from hdloom.boards.toolchain import Netlist, Toolchain

SEEDS = 1, 2, 3
CHIPS = {
    "ecp5": ["nextpnr-ecp5", "--85k", "--package", "CABGA381", "--speed", "6"],
    "ice40": ["nextpnr-ice40", "--up5k", "--package", "sg48"],
}
HEADINGS = "LUTs | FFs | Block RAMs | MHz"


class StockEcp5(Ecp5Toolchain):
    """A user's own flow: `synth_ecp5 -nowidelut`, and no steps of ours."""

    before_synthesis, synthesis_options = "", "-nowidelut"

    def tune(self, netlist: Netlist) -> None:
        pass


class Figures(NamedTuple):
    luts: int
    ffs: int
    brams: int
    mhz: float
    """The fastest clock that meets timing: the median of the seeds."""

    def __str__(self) -> str:
        return f"{self.luts:,} | {self.ffs:,} | {self.brams} | {self.mhz:.0f}"


class _Fixture(wiring.Component):
    """Feeds every input, the reset included, from one shift register. The `seen` ports go to pins."""

    def __init__(self, block: wiring.Component, seen: Sequence[str], idle: Sequence[str]) -> None:
        self._block, inputs, outputs = block, [], []
        for path, member, value in block.signature.flatten(block):
            if (
                member.flow == wiring.In
                and path[0] not in idle
                and isinstance(value := Value.cast(value), Signal)
            ):
                inputs.append(value)
            elif member.flow == wiring.Out and path[0] in seen:
                outputs.append(value)
        self._inputs, self._outputs = Cat(inputs), Cat(outputs)
        self.fed = len(self._inputs) + 1
        super().__init__(
            {"bit": wiring.In(1), "shift": wiring.In(1), "pins": wiring.Out(len(self._outputs))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        feed = Signal(self.fed, reset_less=True)
        # Without an enable, Yosys would merge a stream block's input registers into the feed.
        with m.If(self.shift if hasattr(self._block, "i") else 1):
            m.d.sync += feed.eq(Cat(self.bit, feed))
        m.domains.inner = inner = ClockDomain()
        m.d.comb += [inner.clk.eq(ClockSignal()), inner.rst.eq(feed[0])]
        m.submodules.block = DomainRenamer("inner")(self._block)
        m.d.comb += [self._inputs.eq(feed[1:]), self.pins.eq(self._outputs)]
        return m


def route(
    block: wiring.Component,
    family: str,
    *,
    seen: Sequence[str] = ("i", "o"),
    idle: Sequence[str] = (),
    library: str = "",
    seeds: Sequence[int] = SEEDS,
    tools: Toolchain | None = None,
) -> Figures:
    """With `--freq 300`. The fixture's cells are not counted.

    The `idle` ports are left at zero. `library` is the Verilog of any modules that it instantiates.
    """
    fixture, runs, tools = _Fixture(block, seen, idle), [], tools or TOOLCHAINS[family]
    with tempfile.TemporaryDirectory() as scratch:
        design = verilog.emit(fixture, top="top", header="", folder=(folder := Path(scratch)))
        flow.synthesise(replace(design, text=design.text + library), tools, folder)
        netlist = (folder / "top.json").read_bytes()
        for seed in seeds:
            (folder / "top.json").write_bytes(netlist)
            options = [*CHIPS[family], "--json", "top.json", "--freq", "300"]
            runs.append(flow.place_and_route(tools, options, folder, seed=seed))
    used, mhz = runs[0].used, statistics.median(run.fmax_mhz for run in runs)
    return Figures(
        used.luts - fixture.fed * (family == "ice40"), used.ffs - fixture.fed, used.brams, mhz
    )
