"""The least of some distances that all arrive at once, as a pipeline for the fastest clocks."""

import operator
from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from amaranth import Cat, Const, Module, Value

from hdloom.rtl.pipeline import Cut, Cuts, ceil_div, wire


class Leader(NamedTuple):
    """The nearest of some neighbouring rows. `row` counts from the first of them."""

    row: Value
    distance: Value


def _less(a: Value, b: Value) -> Value:
    """`a < b` as a tree of gates. For so few bits that is smaller and quicker than a carry chain."""
    if len(a) == 1:
        return ~a & b
    half = 2 * (len(a) // 4) or len(a) - 1
    return _less(a[half:], b[half:]) | (a[half:] == b[half:]) & _less(a[:half], b[:half])


def _less_across(m: Module, a: Value, b: Value, cut: Cut) -> Value:
    """`a < b`, with each half compared before `cut` and the halves joined after it."""
    if len(a) <= 4:
        return cut(m, _less(a, b), name="less")
    half = 2 * ceil_div(len(a), 4)
    verdicts = Cat(_less(a[:half], b[:half]), _less(a[half:], b[half:]), a[half:] == b[half:])
    low_less, high_less, high_equal = cut(m, verdicts, name="halves")
    return wire(m, high_less | high_equal & low_less, name="less")


def _round(m: Module, leaders: list[Leader], radix: int, cuts: Cuts) -> list[Leader]:
    """The nearest of each `radix` leaders, in two steps: compare every pair, then choose."""
    compared, chosen, winners = next(cuts), next(cuts), []
    for start in range(0, len(leaders), radix):
        group = leaders[start : start + radix]
        pairs = list(combinations(range(len(group)), 2))
        upsets = {
            (low, high): _less_across(m, group[high].distance, group[low].distance, compared)
            for low, high in pairs
        }
        words = []
        for n, (row, distance) in enumerate(group):
            wins = Cat(
                ~upset if n == pair[0] else upset for pair, upset in upsets.items() if n in pair
            )
            held = compared(m, Cat(distance, row), name="leader")
            word = Cat(held, Const(n, range(radix)))
            words.append(word & wire(m, wins.all(), name="wins").replicate(len(word)))
        winner, bits = chosen(m, reduce(operator.or_, words), name="winner"), len(group[0].distance)
        winners.append(Leader(winner[bits:], winner[:bits]))
    return winners


def rounds(rows: int, radix: int) -> list[int]:
    """How many rows enter each round. A round is two steps of logic."""
    return [rows, *rounds(ceil_div(rows, radix), radix)] if rows > 1 else []


def nearest(m: Module, distances: Sequence[Value], radix: int, cuts: Cuts) -> Leader:
    """The first of the least distances. In each round, groups of `radix` meet: a power of two."""
    leaders = [Leader(Cat(), distance) for distance in distances]
    while len(leaders) > 1:
        leaders = _round(m, leaders, radix, cuts)
    return leaders[0]
