"""The bare 512-bit Hamming kernel beside a pipelined adder tree, through the same tools.

Both are fed from shift registers, whose cells are not counted, and are routed with `--freq 300`.
The score is millions of bit comparisons per second per LUT.
"""

import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from amaranth import Cat, Module, Signal
from amaranth.back import rtlil
from amaranth.lib import wiring

from hdloom.boards import flow, yowasp
from hdloom.boards.table import FAMILIES
from hdloom.rtl.compressor import CompressorTree
from hdloom.rtl.pipeline import delay

WIDTH = 512
SEEDS = 1, 2, 3
CHIPS = {
    "ecp5": ["--85k", "--package", "CABGA381", "--speed", "6"],
    "ice40": ["--up5k", "--package", "sg48"],
}


class AdderTree(wiring.Component):
    """The baseline: binary adders, with a register after each."""

    def __init__(self) -> None:
        super().__init__({"a": wiring.In(WIDTH), "b": wiring.In(WIDTH), "count": wiring.Out(10)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        terms = list(self.a ^ self.b)
        while len(terms) > 1:
            terms = [
                delay(m, x + y, name="sum") for x, y in zip(terms[::2], terms[1::2], strict=True)
            ]
        m.d.comb += self.count.eq(terms[0])
        return m


def route(kernel: wiring.Component, family: str) -> tuple[int, int, float]:
    """LUTs, flip-flops, and the median clock of the seeds."""
    m = Module()
    m.submodules.kernel = kernel
    pins, a, b = Signal(2), Signal(WIDTH, reset_less=True), Signal(WIDTH, reset_less=True)
    m.d.sync += [a.eq(Cat(pins[0], a)), b.eq(Cat(pins[1], b))]
    m.d.comb += [kernel.a.eq(a), kernel.b.eq(b)]
    design = rtlil.convert(m, ports=[pins, kernel.count])

    def with_seed(seed: int) -> flow.Routed:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch)).joinpath("top.il").write_text(design)
            script = (
                f"read_rtlil top.il; synth_{family} {flow.SYNTH_OPTIONS[family]} -json top.json"
            )
            yowasp.run("yosys", "-q", "-p", script, folder=folder)
            options = [*CHIPS[family], "--json", "top.json", "--freq", "300"]
            return flow.place_and_route(family, options, folder, seed=seed)

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(with_seed, SEEDS))
    luts = runs[0].used.luts - 2 * WIDTH * (family == "ice40")
    return luts, runs[0].used.ffs - 2 * WIDTH, statistics.median(run.fmax_mhz for run in runs)


if __name__ == "__main__":
    print("| FPGA | Design | LUTs | FFs | MHz | Score |\n|---|---|---|---|---|---|")
    for family in CHIPS:
        kernels = {
            "pipelined adder tree": AdderTree(),
            "hdloom, portable": CompressorTree(width=WIDTH),
            "hdloom, tuned": CompressorTree(width=WIDTH, family=FAMILIES[family]),
        }
        for name, kernel in kernels.items():
            luts, ffs, mhz = route(kernel, family)
            print(
                f"| {family} | {name} | {luts} | {ffs} | {mhz:.0f} | {WIDTH * mhz / luts:.1f} |",
                flush=True,
            )
