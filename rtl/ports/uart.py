"""A serial port: eight data bits, no parity, one stop bit."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

MIN_CYCLES_PER_BIT = 8


def check_bit_time(cycles_per_bit: float) -> None:
    if cycles_per_bit < MIN_CYCLES_PER_BIT:
        raise ValueError(f"the clock must be at least {MIN_CYCLES_PER_BIT} times the baud rate")


class _Uart(wiring.Component):
    def __init__(self, ports: dict[str, wiring.Member], cycles_per_bit: float) -> None:
        check_bit_time(cycles_per_bit)
        self._cycles_per_bit = cycles_per_bit
        super().__init__(ports)

    def _bit_clock(self, m: Module, running: Value, *, first_tick: float) -> Value:
        """Ticks once a bit, to within 0.2%, starting `first_tick` cycles after `running` rises."""
        turn = 1 << int(self._cycles_per_bit * 256).bit_length()
        step = round(turn / self._cycles_per_bit)
        phase = Signal(range(2 * turn), reset_less=True)
        with m.If(running):
            m.d.sync += phase.eq(phase[:-1] + step)
        with m.Else():
            m.d.sync += phase.eq(turn - round(first_tick * step))
        return phase[-1]


class UartReceiver(_Uart):
    """Gives each byte on `rx` to `o` in the middle of its stop bit, unless that bit is low.

    Parameters: `cycles_per_bit` need not be whole. Ports: `busy` is high from a start bit's edge to
    the middle of the stop bit. `o` cannot stall.
    """

    def __init__(self, *, cycles_per_bit: float) -> None:
        ports = {
            "rx": In(1, init=1),
            "busy": Out(1),
            "o": Out(stream.Signature(8, always_ready=True)),
        }
        super().__init__(ports, cycles_per_bit)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rx, busy = Signal(), self.busy
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, rx, init=1)
        # The edge is seen half a cycle late, `busy` takes one more, and a tick rounds up by half.
        tick = self._bit_clock(m, busy, first_tick=self._cycles_per_bit / 2 - 2)
        bits = Signal(9, reset_less=True)  # The start bit sinks through ones to bit 0.
        m.d.sync += self.o.valid.eq(0)
        with m.If(~busy):
            m.d.sync += [bits.eq(-1), busy.eq(~rx)]
        with m.Elif(tick):
            m.d.sync += bits.eq(Cat(bits[1:], rx))
            with m.If(~bits[0]):
                m.d.sync += [busy.eq(0), self.o.valid.eq(rx), self.o.p.eq(bits[1:])]
            with m.If(bits.all() & rx):  # A glitch, not a start bit.
                m.d.sync += busy.eq(0)
        return m


class UartTransmitter(_Uart):
    """Sends each byte from `i` on `tx`, at `cycles_per_bit`, which need not be whole."""

    def __init__(self, *, cycles_per_bit: float) -> None:
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)}, cycles_per_bit)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy = Signal()
        tick = self._bit_clock(m, busy, first_tick=self._cycles_per_bit - 1.5)
        bits = Signal(9, reset_less=True)  # The data, then the stop bit, then zeros.
        m.d.comb += self.i.ready.eq(~busy)
        with m.If(~busy):
            m.d.sync += [
                bits.eq(Cat(self.i.p, 1)),
                busy.eq(self.i.valid),
                self.tx.eq(~self.i.valid),
            ]
        with m.Elif(tick):
            m.d.sync += [bits.eq(bits[1:]), busy.eq(bits.any()), self.tx.eq(bits[0] | ~bits.any())]
        return m
