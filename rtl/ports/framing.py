"""Frames on a byte stream: the bytes, then their CRC-32, delimited and escaped as in SLIP."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import crc, data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import Counter, delay
from hdloom.rtl.ram import plain_memory

END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
CRC_BYTES = 4

FRAMES = stream.Signature(data.StructLayout({"byte": 8, "end": 1}))
"""A frame's bytes, then one more word that has `end` set and no byte."""


class Deframer(wiring.Component):
    """Passes on only whole frames with a good CRC, which it removes.

    Frames wait in a ring of `depth` words. One that does not fit is dropped like a damaged one.
    `i` takes at most one byte every eight cycles. `idle` is high when no trace of a frame in
    progress is left, which is so from four cycles after any delimiter.
    """

    def __init__(self, *, depth: int, family: Family) -> None:
        if depth < 16 or depth & depth - 1:
            raise ValueError(f"depth must be a power of two from 16 up, not {depth}")
        self._depth, self._family = depth, family
        super().__init__(
            {"i": In(stream.Signature(8, always_ready=True)), "o": Out(FRAMES), "idle": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = check = crc.catalog.CRC32_ISO_HDLC(data_width=8).create()
        m.submodules.ring = ring = plain_memory(
            9, self._depth, self._family.ram_style(9, self._depth)
        )
        writer, reader = ring.write_port(), ring.read_port()
        head, committed, tail = (
            Signal(range(self._depth), name=n) for n in ("head", "committed", "tail")
        )

        escaped, byte, arrived, ended = Signal(), Signal(8, reset_less=True), Signal(), Signal()
        m.d.sync += [
            byte.eq(Mux(escaped, Mux(self.i.p == ESCAPED_END, END, ESCAPE), self.i.p)),
            arrived.eq(self.i.valid & (self.i.p != END) & (self.i.p != ESCAPE)),
            ended.eq(self.i.valid & (self.i.p == END)),
        ]
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(self.i.p == ESCAPE)

        length = Signal(CRC_BYTES)  # In unary, as far as it matters.
        overflowed, sealing = Signal(), Signal()
        full = delay(m, delay(m, (tail + 1)[: len(tail)], name="after_tail") == head, name="full")
        good = delay(m, check.match_detected & length[-1] & ~overflowed, name="good")
        m.d.comb += [
            check.data.eq(byte),
            check.valid.eq(arrived),
            check.start.eq(ended),
            writer.addr.eq(tail),
            writer.data.eq(Cat(byte, sealing)),
            writer.en.eq(arrived | sealing),
        ]
        m.d.sync += sealing.eq(ended & good)
        with m.If(arrived):
            m.d.sync += [length.eq(Cat(1, length)), overflowed.eq(overflowed | full)]
        with m.If(arrived & ~full | sealing):
            m.d.sync += tail.eq(tail + 1)
        with m.If(ended):
            m.d.sync += [length.eq(0), overflowed.eq(0)]
            m.d.sync += tail.eq(Mux(good, tail - CRC_BYTES, committed))
        with m.If(delay(m, sealing, name="sealed", reset=True)):
            m.d.sync += committed.eq(tail)
        m.d.comb += self.idle.eq(Cat(escaped, length, overflowed, check.crc, tail ^ committed) == 0)

        # A serial line is slow, so reading can afford a register on every path.
        m.d.comb += [reader.addr.eq(head), self.o.p.eq(delay(m, reader.data, name="word"))]
        with m.FSM():
            with m.State("empty"), m.If(head != committed):
                m.next = "read"
            with m.State("read"):
                m.d.sync += self.o.valid.eq(1)
                m.next = "offer"
            with m.State("offer"), m.If(self.o.ready):
                m.d.sync += [self.o.valid.eq(0), head.eq(head + 1)]
                m.next = "empty"
        return m


class Framer(wiring.Component):
    """Escapes a frame's bytes, and ends it with their CRC and the delimiter."""

    def __init__(self) -> None:
        super().__init__({"i": In(FRAMES), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = check = crc.catalog.CRC32_ISO_HDLC(data_width=8).create()
        byte, in_trailer, next_trailer = Signal(8, reset_less=True), Signal(), Signal()
        trailer = Counter(m, CRC_BYTES + 1, next_trailer, name="trailer")
        m.d.comb += check.data.eq(byte)

        def send(value: Value | int, *, then: str) -> None:
            m.d.comb += [self.o.valid.eq(1), self.o.p.eq(value)]
            with m.If(self.o.ready):
                m.next = then

        with m.FSM():
            with m.State("take"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [byte.eq(self.i.p.byte), in_trailer.eq(self.i.p.end)]
                with m.If(self.i.valid):
                    m.next = "sum"
            with m.State("sum"):
                m.d.comb += [check.valid.eq(~in_trailer), next_trailer.eq(in_trailer)]
                m.next = "sort"
                with m.If(in_trailer):
                    m.d.sync += byte.eq(check.crc.word_select(trailer.value[:2], 8))
                    with m.If(trailer.last):
                        m.next = "end"
            with m.State("sort"):
                m.next = "send"
                with m.If(byte.matches(END, ESCAPE)):
                    m.d.sync += byte.eq(Mux(byte == END, ESCAPED_END, ESCAPED_ESCAPE))
                    m.next = "escape"
            with m.State("escape"):
                send(ESCAPE, then="send")
            with m.State("send"):
                with m.If(in_trailer):
                    send(byte, then="sum")
                with m.Else():
                    send(byte, then="take")
            with m.State("end"):
                m.d.comb += check.start.eq(1)
                send(END, then="take")
        return m
