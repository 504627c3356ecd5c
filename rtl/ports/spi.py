"""A clock for a serial device, and an SPI master that runs from it."""

from contextlib import AbstractContextManager
from typing import NamedTuple, cast

from amaranth import Cat, Module, Signal
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out, Signature

from hdloom.rtl.pipeline import Counter, delay

MIN_PERIOD = 8
"""Of a device's clock, in cycles. Its data then has three cycles in which to settle."""

SPI = Signature({"cs_n": Out(1, init=1), "copi": Out(1), "cipo": In(1), "sck": Out(1, init=1)})


class Edges(NamedTuple):
    """Each is high for the one cycle that ends with that edge of a device's clock."""

    fall: Signal
    rise: Signal


def edges(m: Module, period: int) -> Edges:
    """Of a clock that starts high, and lasts `period` cycles."""
    if period < MIN_PERIOD:
        raise ValueError(f"a device's clock takes at least {MIN_PERIOD} cycles, not {period}")
    phase = Counter(m, period, 1, name="phase")
    return Edges(
        delay(m, phase.value == period - period // 2 - 2, name="fall", reset=True), phase.last
    )


class SpiMaster(wiring.Component):
    """Exchanges bytes in SPI mode 3, highest bit first, with a clock of `period` cycles.

    Ports: `i` is taken only once its `byte` has been sent, and `received` then holds what came back.
    A byte that is offered within three cycles follows with no gap, and otherwise the clock waits.
    After one that is `last`, the device is deselected for a whole period.
    """

    def __init__(self, *, period: int) -> None:
        self._period = period
        byte = data.StructLayout({"byte": 8, "last": 1})
        super().__init__({"i": In(stream.Signature(byte)), "received": Out(8), "pins": Out(SPI)})

    def sending(
        self, m: Module, byte: ValueLike, *, last: ValueLike = 0
    ) -> AbstractContextManager[None]:
        """For the module that uses it: offer `byte`, and enter an `If` in which that has been sent."""
        m.d.comb += [self.i.valid.eq(1), self.i.p.byte.eq(byte), self.i.p.last.eq(last)]
        return cast(AbstractContextManager[None], m.If(self.i.ready))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins, (fall, rise), ending = self.pins, edges(m, self._period), Signal()
        shifts, cipo = rise & ~pins.sck, delay(m, pins.cipo, name="cipo")
        bit = Counter(m, 8, shifts, name="bit")
        m.d.sync += self.i.ready.eq(shifts & bit.last)
        with m.If(fall & ending):
            m.d.sync += [pins.cs_n.eq(1), ending.eq(0)]
        with m.Elif(fall & self.i.valid):
            m.d.sync += [
                pins.cs_n.eq(0),
                pins.sck.eq(pins.cs_n),
                pins.copi.eq(self.i.p.byte.bit_select(~bit.value, 1)),
            ]
        with m.If(shifts):
            m.d.sync += [
                pins.sck.eq(1),
                self.received.eq(Cat(cipo, self.received)),
                ending.eq(bit.last & self.i.p.last),
            ]
        return m
