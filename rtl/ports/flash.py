"""An SPI NOR flash, by the commands that all of the 25 series share."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import Counter
from hdloom.rtl.ports.spi import MIN_PERIOD, SPI, SpiMaster

PAGE_BYTES, BLOCK_BYTES = 1 << 8, 1 << 16
_WAKE, _STATUS, _WRITE_ENABLE = 0xAB, 0x05, 0x06
_WAKING_CYCLES = 1 << 13
"""50 µs at 160 MHz. An FPGA may leave its flash powered down after it has read its bitstream."""


class Access(enum.IntEnum, shape=8):  # type: ignore[call-arg]
    READ = 0x03
    PROGRAM = 0x02
    ERASE = 0xD8
    """The block that has the address."""


class Flash(wiring.Component):
    """Reads or programs a run of bytes of any length, or erases a block.

    Ports: `command` is taken only once the flash has finished it. `o` gives the bytes that are read,
    and `i` takes those to program. `last` must be high all through a run's last byte.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "command": In(
                    stream.Signature(data.StructLayout({"access": Access, "address": 24}))
                ),
                "i": In(stream.Signature(8)),
                "o": Out(stream.Signature(8, always_ready=True)),
                "last": In(1),
                "pins": Out(SPI),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.spi = spi = SpiMaster(period=MIN_PERIOD)
        wiring.connect(m, spi.pins, wiring.flipped(self.pins))
        address, waking, begun, ended = Signal(24, reset_less=True), Signal(), Signal(), Signal()
        access, woken = (
            self.command.p.access,
            Counter(m, _WAKING_CYCLES, waking, name="waking").last,
        )
        reading, erasing = access == Access.READ, access == Access.ERASE
        page_ends = address[: PAGE_BYTES.bit_length() - 1].all()
        m.d.comb += self.o.p.eq(spi.received)

        with m.FSM():
            with m.State("wake"), spi.sending(m, _WAKE, last=1):
                m.next = "waking"
            with m.State("waking"):
                m.d.comb += waking.eq(1)
                with m.If(woken):
                    m.next = "ask"
            with m.State("ask"), spi.sending(m, _STATUS):
                m.next = "status"
            with m.State("status"), spi.sending(m, 0, last=1):
                m.next = "idle"
                with m.If(spi.received[0]):  # It is still busy.
                    m.next = "ask"
            with m.State("idle"):
                with m.If(ended):
                    m.d.comb += self.command.ready.eq(1)
                    m.d.sync += [begun.eq(0), ended.eq(0)]
                with m.Elif(self.command.valid):
                    m.d.sync += [
                        begun.eq(1),
                        address.eq(Mux(begun, address, self.command.p.address)),
                    ]
                    m.next = "enable"
                    with m.If(reading):
                        m.next = "access"
            with m.State("enable"), spi.sending(m, _WRITE_ENABLE, last=1):
                m.next = "access"
            with m.State("access"), spi.sending(m, access):
                m.next = "block"
            with m.State("block"), spi.sending(m, address[16:]):
                m.next = "page"
            with m.State("page"), spi.sending(m, address[8:16]):
                m.next = "byte"
            with m.State("byte"), spi.sending(m, address[:8], last=erasing):
                m.next = "data"
                with m.If(erasing):
                    m.d.sync += ended.eq(1)
                    m.next = "ask"
            with m.State("data"), m.If(reading | self.i.valid):
                with spi.sending(m, self.i.p, last=self.last | page_ends & ~reading):
                    m.d.comb += [self.o.valid.eq(reading), self.i.ready.eq(~reading)]
                    m.d.sync += [address.eq(address + 1), ended.eq(self.last)]
                    with m.If(spi.i.p.last):
                        m.next = "ask"
        return m
