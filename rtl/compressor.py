"""The XOR/popcount kernel that the encoder and the search share."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from amaranth import Cat, Const, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import delay, parts, require_positive, wire


class Adder(NamedTuple):
    """Takes `takes[n]` bits from column `column + n`. Gives one back to each, and a carry."""

    column: int
    takes: tuple[int, ...]


@cache
def plan_tree(width: int, span: int) -> list[Counter[Adder]]:
    """The levels of adders, after the first, that leave one bit in every column."""
    columns = width.bit_length()
    heights = [width // 3 + width % 3, width // 3, *[0] * columns][:columns]
    levels = []
    while max(heights) > 1:
        # Only full adders remove bits, so the others wait until nothing else can move a column.
        lowest = next(column for column, height in enumerate(heights) if height > 1)
        wanted = 2 if max(heights) > 2 else 0
        made, level = [0] * (columns + 1), Counter[Adder]()
        for column in range(columns):
            while heights[column] >= (2 if column == lowest and not made[column] else 3):
                takes = [min(3, heights[column])]
                for height in heights[column + 1 : column + span]:
                    if height < wanted:
                        break
                    takes.append(min(2, height))
                for offset, taken in enumerate(takes):
                    heights[column + offset] -= taken
                    made[column + offset] += 1
                made[column + len(takes)] += 1
                level[Adder(column, tuple(takes))] += 1
        heights = [left + new for left, new in zip(heights, made, strict=False)]
        levels.append(level)
    return levels


def tree_latency(width: int, family: Family) -> int:
    """The latency of a `CompressorTree`, without building one."""
    stages = parts(len(plan_tree(width, family.adder_span)), family.levels_per_stage)
    return family.first_level_latency + stages


class CompressorTree(wiring.Component):
    """`count = popcount(a ^ b)`, `latency` cycles later, for a new pair on every cycle.

    Bits of equal weight form a column. Each level of adders trades three bits of a column for
    one, and a carry into the next, until every column is a single bit of the count.
    """

    def __init__(self, *, width: int, family: Family = GENERIC) -> None:
        require_positive(width=width)
        self._family = family
        self.latency = tree_latency(width, family)
        super().__init__({"a": In(width), "b": In(width), "count": Out(range(width + 1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        third = len(self.a) // 3
        columns = [Cat() for _ in range(len(self.count))]

        if len(self.a) % 3:
            odd_ones = wire(m, self.a[3 * third :] ^ self.b[3 * third :], name="odd_ones")
            columns[0] = delay(m, odd_ones, self._family.first_level_latency - 1, name="odd_ones")
        if third:
            a, b = ([word.word_select(n, third) for n in range(3)] for word in (self.a, self.b))
            ones, columns[1] = self._family.add_differences(m, a, b)
            columns[0] = Cat(columns[0], ones)
        columns = self._cut(m, columns, level=0, register=True)

        levels = plan_tree(len(self.a), self._family.adder_span)
        for level, adders in enumerate(levels, start=1):
            register = level % self._family.levels_per_stage == 0 or level == len(levels)
            columns = self._cut(m, self._add(m, columns, adders), level=level, register=register)

        m.d.comb += self.count.eq(Cat(columns))
        return m

    def _add(self, m: Module, columns: list[Value], adders: Counter[Adder]) -> list[Value]:
        left, made = list(columns), [Cat() for _ in columns]

        def take(column: int, count: int) -> Value:
            taken, left[column] = left[column][:count], left[column][count:]
            return taken

        for (column, takes), count in adders.items():
            a, b, carry = (
                [
                    take(column + offset, count) if row < taken else Const(0, count)
                    for offset, taken in enumerate(takes)
                ]
                for row in range(3)
            )
            total = self._family.add(m, carry[0], a, b)
            # A carry out of the top column is always zero, and is dropped.
            for output, bits in zip(range(column, len(columns)), total, strict=False):
                made[output] = Cat(made[output], bits)
        return [Cat(old, new) for old, new in zip(left, made, strict=True)]

    @staticmethod
    def _cut(m: Module, columns: list[Value], *, level: int, register: bool) -> list[Value]:
        cut = delay if register else wire
        return [
            cut(m, bits, name=f"level{level}_weight{1 << column}") if len(bits) else bits
            for column, bits in enumerate(columns)
        ]
