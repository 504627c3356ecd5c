"""Small steps on a stream of numbers: scaling them, and joining them into wider words."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.front_end import READING, saturated
from hdloom.rtl.pipeline import Counter, ceil_div, select


class Gain(wiring.Component):
    """Gives (reading − offset) << shift, saturated. Channels come in turn, each with its own pair."""

    def __init__(self, offsets: Sequence[int], shifts: Sequence[int]) -> None:
        self._pairs = list(zip(offsets, shifts, strict=True))
        super().__init__({"i": In(stream.Signature(READING)), "o": Out(stream.Signature(READING))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        moving, is_scaled = self.o.ready | ~self.o.valid, Signal()
        offsets, shifts = zip(*self._pairs, strict=True)
        channel = Counter(m, len(offsets), self.i.valid & moving, name="channel").value
        centred = self.i.p - select(channel, offsets)
        scaled = Signal.like(centred.shift_left(max(shifts)), name="scaled", reset_less=True)
        m.d.comb += self.i.ready.eq(moving)
        with m.If(moving):
            m.d.sync += [
                scaled.eq(centred << select(channel, shifts)),
                is_scaled.eq(self.i.valid),
                self.o.p.eq(saturated(scaled)),
                self.o.valid.eq(is_scaled),
            ]
        return m


class Gather(wiring.Component):
    """Joins numbers into words of `beat`, the first lowest. Zeros fill the last word of each `row`.

    It takes a cycle for each number or zero. `last` is high on the word that ends every `rows`-th row.
    """

    def __init__(self, shape: ShapeLike, *, beat: int, row: int, rows: int = 1) -> None:
        self._beat, self._row, self._rows = beat, row, rows
        width = beat * len(Signal(shape))
        super().__init__(
            {"i": In(stream.Signature(shape)), "o": Out(stream.Signature(width)), "last": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        moving, shifts, padding = self.o.ready | ~self.o.valid, Signal(), Signal()
        slot = Counter(m, self._beat, shifts, name="slot")
        word = Counter(m, ceil_div(self._row, self._beat), shifts & slot.last, name="word")
        row = Counter(m, self._rows, shifts & slot.last & word.last, name="row")
        m.d.comb += [
            self.i.ready.eq(moving & ~padding),
            shifts.eq(moving & (self.i.valid | padding)),
        ]
        with m.If(moving):
            m.d.sync += self.o.valid.eq(shifts & slot.last)
        with m.If(shifts):
            m.d.sync += self.o.p.eq(Cat(self.o.p[len(self.i.p) :], Mux(padding, 0, self.i.p)))
            m.d.sync += self.last.eq(word.last & row.last)
            if used := self._row % self._beat:
                m.d.sync += padding.eq(
                    ~slot.last & (padding | word.last & (slot.value == used - 1))
                )
        return m
