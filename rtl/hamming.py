"""Hamming distances between vectors that arrive a word at a time. Twin: `golden.hamming`."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.compressor import CompressorTree, tree_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, Timeline, delay, parts, require_positive, wire
from hdloom.rtl.skid import SkidQueue


def accumulate_distance(
    m: Module, a: Value, b: Value, *, step: data.View, start: Value | int, bits: int, family: Family
) -> Signal:
    """`start` plus the distance between `a` and `b` over the words since `step.first_word`.

    `step` and `start` are due when the kernel's count is, and the total is a cycle later.
    """
    tree = CompressorTree(width=len(a), family=family)
    m.submodules += tree
    m.d.comb += [tree.a.eq(a), tree.b.eq(b)]
    total = Signal(bits, reset_less=True)
    with m.If(step.valid):
        m.d.sync += total.eq(Mux(step.first_word, start, total) + tree.count)
    return total


def without_padding(m: Module, word: Value, size: int, last: Value) -> Value:
    """`word`, cleared past the end of a `size`-bit vector when it is the `last` word."""
    if not (used := size % len(word)):
        return word
    return Cat(word[:used], wire(m, Mux(last, 0, word[used:]), name="tail"))


class HammingDistance(wiring.Component):
    """The distance between two `dim`-bit vectors.

    Ports: `i` takes `lanes` bits of each vector per word; `o` gives one distance per pair.
    Latency: `latency` cycles after the last word. Throughput: 1 word per cycle.
    """

    def __init__(self, *, dim: int, lanes: int, family: Family = GENERIC) -> None:
        require_positive(dim=dim, lanes=lanes)
        self._dim, self._family = dim, family
        self._counted = 1 + tree_latency(lanes, family)
        self.latency = self._counted + 1 + SkidQueue.latency
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"a": lanes, "b": lanes}))),
                "o": Out(stream.Signature(data.StructLayout({"distance": range(dim + 1)}))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words, counted = parts(self._dim, len(self.i.p.a)), self._counted
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=counted + 1, interval=words, family=self._family
        )
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        step = Signal(data.StructLayout({"valid": 1, "first_word": 1, "last_word": 1}))
        word = Counter(m, words, step.valid, name="word")
        m.d.comb += [
            self.i.ready.eq(queue.go),
            step.valid.eq(self.i.valid & self.i.ready),
            step.first_word.eq(word.first),
            step.last_word.eq(word.last),
        ]
        at = Timeline(m, step, name="step")
        a, b = (
            delay(m, without_padding(m, self.i.p[side], self._dim, word.last), name=side)
            for side in "ab"
        )
        distance = accumulate_distance(
            m, a, b, step=at[counted], start=0, bits=len(self.o.p.distance), family=self._family
        )
        m.d.comb += [
            queue.i.valid.eq(at[counted + 1].valid & at[counted + 1].last_word),
            queue.i.p.eq(distance),
        ]
        return m
