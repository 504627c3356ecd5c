"""An SPI NOR flash like the W25Q128. A reset is a power cut: it leaves any writing half done."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.ports.spi import SPI
from hdloom.sim.parts.bus import SpiDevice

_PAGE_BITS, _BLOCK_BITS, _SCATTER = 8, 16, 40_503
_WAKE, _STATUS, _WRITE_ENABLE, _READ, _PROGRAM, _ERASE = 0xAB, 0x05, 0x06, 0x03, 0x02, 0xD8


class NorFlash(wiring.Component):
    """Holds the addresses of `span`, all erased at first. It starts powered down.

    It erases or programs in two passes over the bytes, in a scattered order, with half of each byte's
    bits in a pass. Ports: `programmer` writes bytes from the start of the span on. `misused` stays high
    after any command that a real part would ignore, and after writing below `writable`.
    """

    def __init__(self, span: range, *, writable: int) -> None:
        self._span, self._writable = span, writable
        byte = data.StructLayout({"byte": 8})
        super().__init__(
            {
                "pins": In(SPI),
                "programmer": In(stream.Signature(byte, always_ready=True)),
                "writing": Out(1),
                "misused": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Cells and the page buffer hold the complement, so that zero is erased.
        m.submodules.cells = cells = memory.Memory(shape=8, depth=len(self._span), init=[])
        m.submodules.page = page = memory.Memory(shape=8, depth=1 << _PAGE_BITS, init=[])
        read, write = cells.read_port(domain="comb"), cells.write_port()
        buffered, buffer = page.read_port(domain="comb"), page.write_port()
        spi, command, address = SpiDevice(m, self.pins), Signal(8), Signal(24)
        awake, enabled, erasing, misused = Signal(), Signal(), Signal(), Signal(reset_less=True)
        m.d.comb += self.misused.eq(misused)

        addressed = Mux(spi.count <= 3, Cat(spi.byte, address)[:24], address + 1)
        m.d.comb += read.addr.eq(addressed - self._span.start)
        with m.If(spi.heard & (spi.count == 0)):
            m.d.sync += [command.eq(spi.byte), spi.reply.eq(Cat(self.writing, enabled))]
            allowed = Mux(awake, ~self.writing | (spi.byte == _STATUS), spi.byte == _WAKE)
            m.d.sync += misused.eq(misused | ~allowed)
        with m.Elif(spi.heard & (command == _READ)):
            m.d.sync += [address.eq(addressed), spi.reply.eq(~read.data)]
        with m.Elif(spi.heard & command.matches(_PROGRAM, _ERASE)):
            m.d.sync += address.eq(addressed)
            with m.If(spi.count > 3):  # The address wraps within its page.
                m.d.comb += [buffer.en.eq(1), buffer.addr.eq(address), buffer.data.eq(~spi.byte)]
                m.d.sync += address[_PAGE_BITS:].eq(address[_PAGE_BITS:])

        step, target, length = Signal(_BLOCK_BITS + 1), Signal(24), Signal(16)
        with m.If(spi.ended):
            m.d.sync += [
                awake.eq(awake | (command == _WAKE)),
                enabled.eq(enabled | (command == _WRITE_ENABLE)),
            ]
            with m.If(command.matches(_PROGRAM, _ERASE)):
                reachable = (self._writable <= address) & (address < self._span.stop)
                m.d.sync += misused.eq(misused | ~(enabled & spi.whole & reachable))
                m.d.sync += [self.writing.eq(1), erasing.eq(command == _ERASE), enabled.eq(0)]
                m.d.sync += [step.eq(0), target.eq(address), length.eq(spi.count - 4)]

        with m.If(self.writing):
            scattered = step * _SCATTER
            second = Mux(erasing, step[_BLOCK_BITS], step[_PAGE_BITS])
            place = Mux(
                erasing,
                Cat(scattered[:_BLOCK_BITS], target[_BLOCK_BITS:]),
                Cat(scattered[:_PAGE_BITS], target[_PAGE_BITS:]),
            )
            bits = Mux(second, 0xFF, place[:8] ^ 0x6C ^ target[_BLOCK_BITS:])
            was_sent = (target - place - 1)[:_PAGE_BITS] < length
            m.d.comb += [
                *(port.addr.eq(place - self._span.start) for port in (read, write)),
                buffered.addr.eq(place),
                write.en.eq(erasing | was_sent),
                write.data.eq(Mux(erasing, read.data & ~bits, read.data | buffered.data & bits)),
            ]
            m.d.sync += step.eq(step + 1)
            with m.If(Mux(erasing, step.all(), step[: _PAGE_BITS + 1].all())):
                m.d.sync += self.writing.eq(0)

        programmed = Signal(range(len(self._span) + 1), reset_less=True)
        with m.If(self.programmer.valid):
            m.d.comb += [
                write.en.eq(1),
                write.addr.eq(programmed),
                write.data.eq(~self.programmer.p.byte),
            ]
            m.d.sync += programmed.eq(programmed + 1)
        return m
