"""Lattice iCE40 primitives."""

from collections.abc import Sequence

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value

from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import ceil_div

SPRAM_WIDTH, SPRAM_DEPTH = 16, 16384


class ICE40(Family):
    """Adders stay in LUTs: the carry chain saves few cells here, and is slower.

    By default every LUT is followed by the register in its cell, which gives the kernel its best
    speed per cell. `compact` puts two LUTs between registers. That is a fifth smaller, and still
    faster than the memories and control logic of a whole core.
    """

    name = "ice40"

    def __init__(self, *, compact: bool = False) -> None:
        self.first_level_latency, self.levels_per_stage = (1, 2) if compact else (2, 1)

    def deal(self, bits: Value, hands: int) -> list[Value]:
        """Each adder takes neighbouring bits, so that wires stay short."""
        return [Cat(bits[n::hands]) for n in range(hands)]

    def lut(self, table: int, pins: Sequence[Value | int], bit: Value) -> Instance:
        inputs = {f"i_I{n}": pin for n, pin in enumerate(pins)}
        return Instance("SB_LUT4", p_LUT_INIT=Const(table, 16), o_O=bit, **inputs)

    def ram_style(self, width: int, depth: int) -> str:
        return "block" if depth > 4 and width * depth > 64 else "logic"

    def single_port_ram(self, m: Module, address: Value, data: Value, write: Value) -> Value:
        if 1 << len(address) > SPRAM_DEPTH:
            raise ValueError(f"an SPRAM holds at most {SPRAM_DEPTH} words")
        width = ceil_div(len(data), SPRAM_WIDTH) * SPRAM_WIDTH
        word, data_in, data_out = Signal(range(SPRAM_DEPTH)), Signal(width), Signal(width)
        m.d.comb += [word.eq(address), data_in.eq(data)]
        for start in range(0, width, SPRAM_WIDTH):
            m.submodules += Instance(
                "SB_SPRAM256KA",
                i_CLOCK=ClockSignal(),
                i_ADDRESS=word,
                i_DATAIN=data_in[start : start + SPRAM_WIDTH],
                i_WREN=write,
                i_MASKWREN=Const(0b1111),
                i_CHIPSELECT=Const(1),
                i_STANDBY=Const(0),
                i_SLEEP=Const(0),
                i_POWEROFF=Const(1),  # Active low.
                o_DATAOUT=data_out[start : start + SPRAM_WIDTH],
            )
        return data_out[: len(data)]
