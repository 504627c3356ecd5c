"""Lattice ECP5 primitives."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from amaranth import Cat, Const, Instance, Module, Signal, Value

from hdloom.rtl.family import Adder, Family

_ZERO, _ONE = Const(0, 1), Const(1, 1)
_CHAIN_CELLS = 16
"""Longer chains waste fewer cells, but timing analysis follows the carry from end to end."""

# What a cell does with its inputs A, B, C and D. Unused ones are high.
_START, _START_XOR = 0x000A, 0x0006
"""Make A, or A ^ B, the carry into a new adder."""
_ADD, _ADD_XORS, _ADD_ANDS = 0x666A, 0x6996, 0x7888
"""Add to the carry A and B; or A ^ B and C ^ D; or A & B and C & D."""


class _Cell(NamedTuple):
    """Half a CCU2C. With `p = table[D, C, B, A]` and `g = table[0, 0, B, A]`, it gives
    `sum = p ^ carry` and passes on `carry if p else g`."""

    table: int
    inputs: Sequence[Value]


def _chain(m: Module, cells: list[_Cell]) -> Value:
    """The sum output of each cell, and then the last carry. The first must start an adder.

    A spare half of the last CCU2C gives out that carry. Otherwise the placer adds a slice to do so,
    which it would add in any case after Yosys has tied the chain's end.
    """
    whole = cells + [_Cell(_START, [])] * (len(cells) % 2)
    sums, carry = Signal(len(whole), name="sums"), None
    for start in range(0, len(whole), 2):
        ports = {} if carry is None else {"i_CIN": carry}
        if start + 2 <= len(cells):
            ports["o_COUT"] = carry = Signal(name="carry")
        for half, (table, inputs) in enumerate(whole[start : start + 2]):
            pins = zip("ABCD", [*inputs, *[_ONE] * 4], strict=False)
            ports |= {f"i_{pin}{half}": bit for pin, bit in pins}
            ports |= {f"p_INIT{half}": Const(table, 16), f"p_INJECT1_{half}": "NO"}
            ports[f"o_S{half}"] = sums[start + half]
        m.submodules += Instance("CCU2C", **ports)
    return sums if len(cells) % 2 else Cat(sums, carry)


def _strung(m: Module, adders: Iterable[list[_Cell]]) -> list[Value]:
    """The total of each adder. They share chains: the cell that starts one ends the one before."""
    chains: list[list[list[_Cell]]] = []
    for adder in adders:
        if not chains or sum(map(len, chains[-1])) + len(adder) >= _CHAIN_CELLS:
            chains.append([])
        chains[-1].append(adder)
    totals = []
    for chain in chains:
        sums = _chain(m, [cell for adder in chain for cell in adder])
        start = 1
        for adder in chain:
            totals.append(sums[start : start + len(adder)])
            start += len(adder)
    return totals


def _cells(operands: list[list[Value]]) -> list[_Cell]:
    """An adder of these bits of each column. Four take two cells: a + b = (a ^ b) + 2 (a & b)."""
    cells = [_Cell(_START, [operands[0].pop() if len(operands[0]) % 2 else _ZERO])]
    for below, bits in pairwise([[], *operands]):
        if len(bits) == 4:
            cells.append(_Cell(_ADD_XORS, bits))
        elif len(below) == 4:
            cells.append(_Cell(_ADD_ANDS, below))
        else:
            cells.append(_Cell(_ADD, [*bits, _ZERO, _ZERO][:2]))
    return cells


class ECP5(Family):
    """A full adder is one LUT on the carry chain, and the XORs of its operands come free.

    Each adder takes neighbouring bits, and keeps its place among them, so that wires stay short.
    """

    name = "ecp5"
    adder_span = 8
    product_latency = threshold_latency = 1

    def add_differences(self, m: Module, a: Value, b: Value) -> list[Value]:
        adders = (
            [
                _Cell(_START_XOR, [a[n], b[n]]),
                _Cell(_ADD_XORS, [a[n + 1], b[n + 1], a[n + 2], b[n + 2]]),
            ]
            for n in range(0, len(a), 3)
        )
        return [Cat(column) for column in zip(*_strung(m, adders), strict=True)]

    def add(self, m: Module, columns: Sequence[Value], adders: Counter[Adder]) -> list[Value]:
        places = (((n + 0.5) / count, each) for each, count in adders.items() for n in range(count))
        in_order, left = [adder for _, adder in sorted(places)], [iter(bits) for bits in columns]
        cells = [
            _cells([list(islice(left[column + n], taken)) for n, taken in enumerate(takes)])
            for column, takes in in_order
        ]
        made: list[list[Value]] = [[] for _ in columns]
        for adder, total in zip(in_order, _strung(m, cells), strict=True):
            for column, bit in zip(made[adder.column :], total, strict=False):
                column.append(bit)
        return [Cat(*new, *old) for new, old in zip(made, left, strict=True)]

    def lut(self, table: int, pins: Sequence[Value | int], bit: Value) -> Instance:
        inputs = {f"i_{name}": pin for name, pin in zip("ABCD", pins, strict=True)}
        return Instance("LUT4", p_INIT=Const(table, 16), o_Z=bit, **inputs)

    def ram_style(self, width: int, depth: int) -> str:
        if depth == 1:
            return "logic"
        return "block" if depth > 32 or width > 128 else "distributed"
