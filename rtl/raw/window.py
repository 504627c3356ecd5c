"""A sliding window over a stream of numbers, and what can be done with its words on the way out."""

from amaranth import Module, Mux, Shape, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, require_positive
from hdloom.rtl.ram import plain_memory


def window_depth(size: int, hop: int) -> int:
    """The ring holds one window while it takes in what the next one adds."""
    return 1 << (size + min(size, hop) - 1).bit_length()


class Window(wiring.Component):
    """After every `hop` words on `i`, gives the last `size` of them on `o`, `passes` times over.

    Words from before the reset count as zero. To that end it first clears its ring, a word a cycle.
    """

    def __init__(
        self, shape: ShapeLike, *, size: int, hop: int, passes: int = 1, family: Family = GENERIC
    ) -> None:
        require_positive(size=size, hop=hop, passes=passes)
        self._size, self._hop, self._passes, self._family = size, hop, passes, family
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, hop = self._size, self._hop
        ring_size = len(self.i.p), window_depth(size, hop)
        m.submodules.ring = ring = plain_memory(*ring_size, self._family.ram_style(*ring_size))
        writer, reader = ring.write_port(), ring.read_port()
        tail, head = writer.addr, reader.addr
        clearing, whole, playing = Signal(init=1), Signal(), Signal()

        taken = self.i.valid & self.i.ready
        word_in = Counter(m, hop, taken, name="word_in")
        m.d.comb += [
            self.i.ready.eq(~clearing & ~whole),
            writer.en.eq(clearing | taken & (hop <= size or word_in.value >= hop - size)),
            writer.data.eq(Mux(clearing, 0, self.i.p)),
        ]
        with m.If(writer.en):
            m.d.sync += tail.eq(tail + 1)
        with m.If(tail == size - 1):
            m.d.sync += clearing.eq(0)
        with m.If(taken & word_in.last):
            m.d.sync += whole.eq(1)

        moving = self.o.ready | ~self.o.valid
        word_out = Counter(m, size, moving & playing, name="word_out")
        passes = Counter(m, self._passes, moving & playing & word_out.last, name="pass")
        m.d.comb += [reader.en.eq(moving), self.o.p.eq(reader.data)]
        with m.If(moving):
            m.d.sync += self.o.valid.eq(playing)
        with m.If(whole & ~playing):
            m.d.sync += [head.eq(tail - size), playing.eq(1), whole.eq(0)]
        with m.If(moving & playing):
            m.d.sync += head.eq(head + Mux(word_out.last & (self._passes > 1), 1 - size, 1))
            m.d.sync += playing.eq(~(word_out.last & passes.last))
        return m


class BelowPeak(wiring.Component):
    """Takes each vector of `size` words twice, and gives max(word − the greatest word, −`depth`)."""

    def __init__(self, shape: Shape, *, size: int, depth: int) -> None:
        self._size, self._depth = size, depth
        super().__init__(
            {"i": In(stream.Signature(shape)), "o": Out(stream.Signature(range(-depth, 1)))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        taken, moving = self.i.valid & self.i.ready, self.o.ready | ~self.o.valid
        word = Counter(m, self._size, taken, name="word")
        second = Counter(m, 2, taken & word.last, name="pass").last
        arrived, peak = (
            Signal.like(self.i.p, name=n, reset_less=True) for n in ("arrived", "peak")
        )
        seeking, starting, giving = Signal(), Signal(), Signal()
        m.d.comb += self.i.ready.eq(moving)
        with m.If(moving):
            m.d.sync += [
                arrived.eq(self.i.p),
                seeking.eq(self.i.valid & ~second),
                starting.eq(word.first),
                giving.eq(self.i.valid & second),
                self.o.valid.eq(giving),
                self.o.p.eq(Mux(arrived + self._depth < peak, -self._depth, arrived - peak)),
            ]
            with m.If(seeking & (starting | (arrived > peak))):
                m.d.sync += peak.eq(arrived)
        return m
