"""Compressor trees, and the XOR/popcount kernel that the encoder and the search share.

Bits of equal weight form a column. Each level of adders trades three bits of a column for one,
and a carry into the next, until every column is a single bit of the sum.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from amaranth import Cat, Const, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import GENERIC, Adder, Family
from hdloom.rtl.pipeline import Cut, ceil_div, delay, require_positive, wire

Heights = tuple[int, ...]
"""How many bits each column has, from the least significant up."""


def _takes(heights: Sequence[int], wanted: int) -> tuple[int, ...]:
    """The longest adder over these columns, as far as each has `wanted` bits.

    It takes two bits from each, and a carry in from the first. A column much taller than the next
    gives up four bits for both.
    """
    takes: list[int] = []
    while rest := heights[len(takes) :]:
        carry = not takes
        if len(rest) > 1 and rest[0] >= max(4 + carry, 2 * rest[1] + 1):
            takes += [4 + carry, 0]
        elif rest[0] >= wanted:
            takes.append(min(2 + carry, rest[0]))
        else:
            break
    return tuple(takes)


@cache
def plan_tree(start: Heights, family: Family) -> list[Counter[Adder]]:
    """The levels of adders that leave at most one bit in every column."""
    columns = sum(height << column for column, height in enumerate(start)).bit_length()
    heights = [*start, *[0] * columns][:columns]
    levels = []
    while max(heights) > 1:
        # Only full adders remove bits, so the others wait until nothing else can move a column.
        lowest = next(column for column, height in enumerate(heights) if height > 1)
        wanted = 2 if max(heights) > 2 else 0
        made, level = [0] * (columns + 1), Counter[Adder]()
        for column in range(columns):
            while heights[column] >= (2 if column == lowest and not made[column] else 3):
                takes = _takes(heights[column : column + family.adder_span], wanted)
                if min(heights[column], family.counter_bits) > 4 and column + 1 < columns:
                    takes = min(heights[column], family.counter_bits), 0
                for offset, taken in enumerate(takes):
                    heights[column + offset] -= taken
                    made[column + offset] += 1
                made[column + len(takes)] += 1
                level[Adder(column, takes)] += 1
        heights = [left + new for left, new in zip(heights, made, strict=False)]
        levels.append(level)
    return levels


def compress_latency(heights: Heights, family: Family) -> int:
    return ceil_div(len(plan_tree(heights, family)), family.levels_per_stage)


def compress(
    m: Module, columns: Sequence[Value], family: Family, cuts: Sequence[Cut] = ()
) -> Value:
    """The sum of all the bits, `compress_latency` cycles later unless `cuts` follow its levels."""
    heights = tuple(map(len, columns))
    width = sum(height << column for column, height in enumerate(heights)).bit_length()
    columns = [*columns, *[Cat()] * width][:width]
    levels = plan_tree(heights, family)
    for level, adders in enumerate(levels, start=1):
        usual = delay if level % family.levels_per_stage == 0 or level == len(levels) else wire
        cut = cuts[level - 1] if cuts else usual
        columns = [
            cut(m, bits, name=f"level{level}_weight{1 << column}") if len(bits) else bits
            for column, bits in enumerate(family.add(m, columns, adders))
        ]
    return Cat(bits if len(bits) else Const(0, 1) for bits in columns)


def kernel_heights(width: int) -> Heights:
    """The columns after the kernel's first level, which takes in the XORs."""
    return width // 3 + width % 3, width // 3


def tree_latency(width: int, family: Family) -> int:
    """The latency of a `CompressorTree`, without building one."""
    return family.first_level_latency + compress_latency(kernel_heights(width), family)


class CompressorTree(wiring.Component):
    """`count = popcount(a ^ b)`, `latency` cycles later, for a new pair on every cycle."""

    def __init__(self, *, width: int, family: Family = GENERIC) -> None:
        require_positive(width=width)
        self._family = family
        self.latency = tree_latency(width, family)
        super().__init__({"a": In(width), "b": In(width), "count": Out(range(width + 1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        family, third = self._family, len(self.a) // 3
        ones, twos = Cat(), Cat()
        if third:
            columns = family.add_differences(m, self.a[: 3 * third], self.b[: 3 * third])
            ones, twos = (delay(m, bits, name="level0") for bits in columns)
        if len(self.a) % 3:
            rest = self.a[3 * third :] ^ self.b[3 * third :]
            ones = Cat(ones, delay(m, rest, family.first_level_latency, name="level0_rest"))
        m.d.comb += self.count.eq(compress(m, [ones, twos], family))
        return m
