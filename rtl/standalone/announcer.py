"""Lines of text on a UART."""

from collections.abc import Sequence
from itertools import accumulate

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import index, select
from hdloom.rtl.ports.uart import UartTransmitter
from hdloom.rtl.ram import plain_memory


class Announcer(wiring.Component):
    """Sends on `tx` the one of `texts` whose number it takes on `i`. No text may have a zero byte."""

    def __init__(
        self, texts: Sequence[bytes], *, cycles_per_bit: float, family: Family = GENERIC
    ) -> None:
        self._family = family
        self._texts, self._uart = texts, UartTransmitter(cycles_per_bit=cycles_per_bit)
        super().__init__({"i": In(stream.Signature(index(len(texts)))), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        content = b"".join(text + b"\0" for text in self._texts)
        starts = [*accumulate((len(text) + 1 for text in self._texts[:-1]), initial=0)]
        m.submodules.texts = rom = plain_memory(
            8, len(content), self._family.ram_style(8, len(content)), content
        )
        m.submodules.uart = uart = self._uart
        reader = rom.read_port()
        m.d.comb += [self.tx.eq(uart.tx), uart.i.p.eq(reader.data)]
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += reader.addr.eq(select(self.i.p, starts))
                with m.If(self.i.valid):
                    m.next = "read"
            with m.State("read"):
                m.next = "send"
            with m.State("send"):
                m.d.comb += uart.i.valid.eq(reader.data.any())
                with m.If(~uart.i.valid):
                    m.next = "idle"
                with m.Elif(uart.i.ready):
                    m.d.sync += reader.addr.eq(reader.addr + 1)
                    m.next = "read"
        return m
