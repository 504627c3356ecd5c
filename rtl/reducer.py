"""The frame of a block that turns a vector, a word at a time, into one result."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import Counter, Timeline, ceil_div, delay, require_positive, wire
from hdloom.rtl.skid import QuickQueue, SkidQueue


def accumulate(m: Module, term: Value, *, step: data.View, start: Value | int, bits: int) -> Signal:
    """`start` plus each valid `term` since `step.first_word`, a cycle later."""
    total = Signal(bits, reset_less=True)
    with m.If(step.valid):
        m.d.sync += total.eq(Mux(step.first_word, start, total) + term)
    return total


def without_padding(m: Module, word: Value, size: int, last: Value) -> Value:
    """`word`, cleared past the end of a `size`-bit vector when it is the `last` word."""
    if not (used := size % len(word)):
        return word
    return Cat(word[:used], wire(m, Mux(last, 0, word[used:]), name="tail"))


class Reducer(wiring.Component):
    """Registers each word of `i` with its padding cleared, and queues what `reduce` makes of them.

    `fields` gives the bits of one element of each field. `pipeline` is the latency of `reduce`.
    """

    def __init__(
        self,
        *,
        size: int,
        lanes: int,
        fields: dict[str, int],
        result: data.StructLayout,
        pipeline: int,
        family: Family,
        queue: type[SkidQueue | QuickQueue] = SkidQueue,
    ) -> None:
        require_positive(size=size, lanes=lanes)
        self._size, self._lanes, self._fields, self._family = size, lanes, fields, family
        self._pipeline, self._queue = pipeline, queue
        self.latency = 1 + pipeline + SkidQueue.latency
        word = data.StructLayout({name: bits * lanes for name, bits in fields.items()})
        super().__init__({"i": In(stream.Signature(word)), "o": Out(stream.Signature(result))})

    def reduce(self, m: Module, at: Timeline, **fields: Value) -> Value:
        """The result, `pipeline` cycles after the last word. `at[0]` describes `fields`."""
        raise NotImplementedError

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words = ceil_div(self._size, self._lanes)
        m.submodules.queue = queue = self._queue(
            self.o.p.shape(), pipeline=1 + self._pipeline, interval=words, family=self._family
        )
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        # These start high, so that with one word they are constants, and no accumulator is made.
        ends = {"first_word": 1, "last_word": 1}
        step = Signal(data.StructLayout({"valid": 1, **ends}), init=ends)
        word = Counter(m, words, step.valid, name="word")
        m.d.comb += [
            self.i.ready.eq(queue.go),
            step.valid.eq(self.i.valid & self.i.ready),
            step.first_word.eq(word.first),
            step.last_word.eq(word.last),
        ]
        at = Timeline(m, step, name="step").later(1)
        fields = {
            name: delay(
                m, without_padding(m, self.i.p[name], self._size * bits, word.last), name=name
            )
            for name, bits in self._fields.items()
        }
        m.d.comb += [
            queue.i.p.eq(self.reduce(m, at, **fields)),
            queue.i.valid.eq(at[self._pipeline].valid & at[self._pipeline].last_word),
        ]
        return m
