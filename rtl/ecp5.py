"""Lattice ECP5 primitives."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Const, Instance, Module, Signal, Value

from hdloom.rtl.family import Family

_ZERO, _ONE = Const(0, 1), Const(1, 1)
_CHAIN_CELLS = 12
"""Longer chains waste fewer cells, but timing analysis follows the carry from end to end."""


@dataclass(frozen=True)
class _Cell:
    """Half a CCU2C. With `p = table[D, C, B, A]` and `g = table[0, 0, B, A]`, it gives
    `sum = p ^ carry` and passes on `carry if p else g`."""

    table: int
    inputs: tuple[Value, Value, Value, Value]
    sum: Value | None = None


def _full_adder(x: tuple[Value, ...], y: tuple[Value, ...], sum: Value) -> _Cell:
    """Add the carry and two operands, each one bit or the XOR of two."""
    if len(x) == 2:
        return _Cell(0x6996, (x[0], x[1], y[0], y[1]), sum)
    return _Cell(0x666A, (x[0], y[0], _ONE, _ONE), sum)


def _joint(x: tuple[Value, ...], sum: Value | None) -> _Cell:
    """End one adder and start the next: put the carry on `sum`, and make `x` the new carry."""
    if len(x) == 2:
        return _Cell(0x0006, (x[0], x[1], _ONE, _ONE), sum)
    return _Cell(0x000A, (x[0], _ONE, _ONE, _ONE), sum)


def _chain(m: Module, cells: list[_Cell]) -> None:
    # A chain starts and ends with a joint, so it needs neither a carry in nor a carry out.
    cells = cells + [_joint((_ONE,), None)] * (len(cells) % 2)
    carry = None
    for start in range(0, len(cells), 2):
        ports = {} if carry is None else {"i_CIN": carry}
        if start + 2 < len(cells):
            ports["o_COUT"] = carry = Signal(name="carry")
        for half, cell in enumerate(cells[start : start + 2]):
            ports[f"p_INIT{half}"] = Const(cell.table, 16)
            ports[f"p_INJECT1_{half}"] = "NO"
            ports |= {f"i_{pin}{half}": bit for pin, bit in zip("ABCD", cell.inputs, strict=True)}
            if cell.sum is not None:
                ports[f"o_S{half}"] = cell.sum
        m.submodules += Instance("CCU2C", **ports)


def _adders(m: Module, operands: list[tuple[Value, ...]]) -> list[Value]:
    """String adders along carry chains; `operands` is the carry, then two for each column."""
    count, span = len(operands[0][0]), len(operands) // 2
    total = [Signal(count, name="sum") for _ in range(span + 1)]
    per_chain = max(1, (_CHAIN_CELLS - 1) // (span + 1))
    for start in range(0, count, per_chain):
        cells, overflow = [], None
        for n in range(start, min(count, start + per_chain)):
            carry, *bits = (tuple(word[n] for word in operand) for operand in operands)
            cells.append(_joint(carry, overflow))
            cells += [_full_adder(bits[2 * k], bits[2 * k + 1], total[k][n]) for k in range(span)]
            overflow = total[span][n]
        _chain(m, [*cells, _joint((_ONE,), overflow)])
    return total


class ECP5(Family):
    """A full adder is one LUT on the carry chain, and the XORs of its operands come free."""

    name = "ecp5"
    adder_span = 8
    product_latency = 1

    def add_differences(self, m: Module, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
        return _adders(m, list(zip(a, b, strict=True)))

    def add(self, m: Module, carry: Value, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
        columns = [(word,) for pair in zip(a, b, strict=True) for word in pair]
        return _adders(m, [(carry,), *columns])

    def ram_style(self, width: int, depth: int) -> str:
        if depth == 1:
            return "logic"
        return "block" if depth > 32 or width > 128 else "distributed"
