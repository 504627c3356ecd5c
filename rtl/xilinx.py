"""Xilinx 7-series primitives."""

from collections import Counter
from collections.abc import Sequence

from amaranth import Cat, Const, Instance, Module, Signal, Value

from hdloom.rtl.family import Adder, Family

_PINS = 6


def _bits_of(m: Module, totals: Sequence[int], pins: Sequence[Value]) -> list[Value]:
    """A LUT for each bit of the one of `totals` whose number the `pins` spell."""
    inputs, bits = {f"i_I{n}": pin for n, pin in enumerate(pins)}, Signal(max(totals).bit_length())
    for place, bit in enumerate(bits):
        table = sum((total >> place & 1) << number for number, total in enumerate(totals))
        m.submodules += Instance(
            f"LUT{len(pins)}", p_INIT=Const(table, len(totals)), o_O=bit, **inputs
        )
    return list(bits)


class Xilinx(Family):
    """With six inputs, two LUTs add three XORs, and three LUTs count six bits."""

    name = "xilinx"
    counter_bits = _PINS
    threshold_latency = 1

    def add_differences(self, m: Module, a: Value, b: Value) -> list[Value]:
        totals = [((number ^ number >> 3) & 0b111).bit_count() for number in range(1 << _PINS)]
        sums = (_bits_of(m, totals, [*a[n : n + 3], *b[n : n + 3]]) for n in range(0, len(a), 3))
        return [Cat(column) for column in zip(*sums, strict=True)]

    def add(self, m: Module, columns: Sequence[Value], adders: Counter[Adder]) -> list[Value]:
        left, made = [list(bits) for bits in columns], [list[Value]() for _ in columns]
        for column, (taken, *_) in adders.elements():
            pins, left[column] = left[column][:taken], left[column][taken:]
            totals = [number.bit_count() for number in range(1 << taken)]
            for bits, bit in zip(made[column:], _bits_of(m, totals, pins), strict=False):
                bits.append(bit)
        return [Cat(*old, *new) for old, new in zip(left, made, strict=True)]

    def ram_style(self, width: int, depth: int) -> str:
        if depth == 1:
            return "logic"
        return "block" if depth > 64 else "distributed"
