"""A serial bus, as a part that is clocked by it sees it."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring

from hdloom.rtl.pipeline import delay


def rose_and_fell(m: Module, clock: Value) -> tuple[Value, Value]:
    """Each is high in the cycle after that edge. The clock starts high."""
    before = Signal(init=1)
    m.d.sync += before.eq(clock)
    return clock & ~before, before & ~clock


class SpiDevice:
    """Reads `copi` as the clock rises, and puts the top bit of `reply` on `cipo` as it falls.

    `heard` is high for a cycle once a whole `byte` has come; `count` had come before it. `reply` must
    then be loaded within a cycle. `ended` is high for a cycle once the device is deselected.
    """

    def __init__(self, m: Module, pins: wiring.PureInterface) -> None:
        (rose, fell), bit, out = rose_and_fell(m, pins.sck), Signal(3), Signal(init=1)
        self.byte, self.reply, self.heard = Signal(8), Signal(8, init=0xFF), Signal()
        self.count, self.whole = Signal(16), bit == 0
        self.ended = pins.cs_n & delay(m, ~pins.cs_n, name="was_selected", reset=True)
        m.d.comb += pins.cipo.eq(out | pins.cs_n)
        m.d.sync += [self.heard.eq(rose & (bit == 7)), self.count.eq(self.count + self.heard)]
        with m.If(rose):
            m.d.sync += [self.byte.eq(Cat(pins.copi, self.byte)), bit.eq(bit + 1)]
        with m.If(fell):
            m.d.sync += [out.eq(self.reply[-1]), self.reply.eq(Cat(1, self.reply))]
        with m.If(pins.cs_n):
            m.d.sync += [bit.eq(0), self.count.eq(0), self.reply.eq(-1), out.eq(1)]
