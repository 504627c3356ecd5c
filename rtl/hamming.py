"""Hamming distances between vectors that arrive a word at a time. Twin: `golden.hamming`."""

from amaranth import Module, Signal, Value
from amaranth.lib import data

from hdloom.rtl.compressor import CompressorTree, tree_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Timeline, require_positive
from hdloom.rtl.reducer import Reducer, accumulate
from hdloom.rtl.skid import QuickQueue


def accumulate_distance(
    m: Module, a: Value, b: Value, *, step: data.View, start: Value | int, bits: int, family: Family
) -> Signal:
    """`start` plus the distance between `a` and `b` over the words since `step.first_word`.

    `step` and `start` are due when the kernel's count is, and the total is a cycle later.
    """
    tree = CompressorTree(width=len(a), family=family)
    m.submodules += tree
    m.d.comb += [tree.a.eq(a), tree.b.eq(b)]
    return accumulate(m, tree.count, step=step, start=start, bits=bits)


class HammingDistance(Reducer):
    """The distance between two `dim`-bit vectors.

    Ports: `i` takes `lanes` bits of each vector per word; `o` gives one distance per pair.
    Latency: `latency` cycles after the last word. Throughput: 1 word per cycle.
    """

    def __init__(self, *, dim: int, lanes: int, family: Family = GENERIC) -> None:
        require_positive(dim=dim, lanes=lanes)
        super().__init__(
            size=dim,
            lanes=lanes,
            fields={"a": 1, "b": 1},
            result=data.StructLayout({"distance": range(dim + 1)}),
            pipeline=tree_latency(lanes, family) + 1,
            family=family,
            queue=QuickQueue,
        )

    def reduce(self, m: Module, at: Timeline, **fields: Value) -> Value:
        step, bits = at[self._pipeline - 1], len(self.o.p.distance)
        return accumulate_distance(
            m, *fields.values(), step=step, start=0, bits=bits, family=self._family
        )
