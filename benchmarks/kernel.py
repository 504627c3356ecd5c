"""The bare 512-bit Hamming kernel beside a pipelined adder tree, through the same tools.

The score is millions of bit comparisons per second per LUT.
"""

from amaranth import Module
from amaranth.lib import wiring
from routing import CHIPS, HEADINGS, StockEcp5, route

from hdloom.boards.table import FAMILIES
from hdloom.rtl.compressor import CompressorTree
from hdloom.rtl.hamming import HammingDistance
from hdloom.rtl.pipeline import delay

WIDTH = 512


class AdderTree(wiring.Component):
    """The baseline: binary adders, with a register after each."""

    latency = 9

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


if __name__ == "__main__":
    print(f"| FPGA | Design | {HEADINGS} | Latency, cycles | Score |")
    for family in CHIPS:
        kernels = {
            "pipelined adder tree": AdderTree(),
            "hdloom, portable": CompressorTree(width=WIDTH),
            "hdloom, tuned": CompressorTree(width=WIDTH, family=FAMILIES[family]),
        }
        for name, kernel in kernels.items():
            figures = route(kernel, family, seen=["count"])
            score = WIDTH * figures.mhz / figures.luts
            print(f"| {family} | {name} | {figures} | {kernel.latency} | {score:.1f} |", flush=True)
    block = HammingDistance(dim=WIDTH, lanes=WIDTH, family=FAMILIES["ecp5"])
    figures = route(block, "ecp5", tools=StockEcp5())
    score = WIDTH * figures.mhz / figures.luts
    print(f"| ecp5 | `block hamming` in stock Yosys | {figures} | {block.latency} | {score:.1f} |")
