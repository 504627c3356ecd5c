"""Gowin primitives."""

from collections.abc import Sequence

from amaranth import Cat, Const, Instance, Value

from hdloom.rtl.family import Family


class Gowin(Family):
    """Each full adder is two LUTs of its own, so that no tool merges them into wider, slower ones.

    The carry chain would save none: its cells cannot take in an XOR, and each end of it costs one.
    """

    name = "gowin"
    threshold_latency = 1

    def deal(self, bits: Value, hands: int) -> list[Value]:
        """Each adder takes neighbouring bits, so that wires stay short."""
        return [Cat(bits[n::hands]) for n in range(hands)]

    def lut(self, table: int, pins: Sequence[Value | int], bit: Value) -> Instance:
        inputs = {f"i_I{n}": pin for n, pin in enumerate(pins)}
        return Instance("LUT4", p_INIT=Const(table, 16), o_F=bit, **inputs)

    def ram_style(self, width: int, depth: int) -> str:
        if depth == 1:
            return "logic"
        return "block" if depth > 16 else "distributed"
