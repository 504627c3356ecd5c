"""A serial port: eight data bits, no parity, one stop bit.

Bits are timed by a phase that grows by `step` in each cycle, and wraps once in each bit. That port rests
at the value for `cycles_per_bit`, which need not be whole. Driving it suits the port to another clock.
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import delay

MIN_CYCLES_PER_BIT = 4
STEP_BITS = 11
"""Enough for a clock that is a quarter of the one that was planned."""

_IDLE_BITS, _DELIMITER_BITS = 16, 7


def check_bit_time(cycles_per_bit: float) -> None:
    if cycles_per_bit < MIN_CYCLES_PER_BIT:
        raise ValueError(f"the clock must be at least {MIN_CYCLES_PER_BIT} times the baud rate")


def phase_turn(cycles_per_bit: float) -> int:
    """Where the phase wraps. A step is then 256 or more, and so right to within 0.2%."""
    check_bit_time(cycles_per_bit)
    return 1 << int(cycles_per_bit * 256).bit_length()


def step_port(cycles_per_bit: float) -> wiring.Member:
    return In(STEP_BITS, init=round(phase_turn(cycles_per_bit) / cycles_per_bit))


class _Uart(wiring.Component):
    def __init__(self, ports: dict[str, wiring.Member], cycles_per_bit: float) -> None:
        self._turn = phase_turn(cycles_per_bit)
        super().__init__({**ports, "step": step_port(cycles_per_bit)})

    def _bit_clock(self, m: Module, running: Value | int) -> Value:
        """Ticks once a bit, from half a bit after `running` rises."""
        phase = Signal(range(2 * self._turn), reset_less=True)
        m.d.sync += phase.eq(Mux(running, phase[:-1] + self.step, self._turn // 2))
        return phase[-1]


class UartReceiver(_Uart):
    """Gives each byte on `rx` to `o`, unless its stop bit is low.

    It reads each bit two cycles late, which is how long its clock takes to start. So that this costs
    the next byte nothing, it looks for that one's edge from the last data bit on.

    Ports: `busy` is high from a start bit's edge to the middle of the stop bit. `o` cannot stall.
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
        line, before, late, stopping = Signal(init=1), Signal(init=1), Signal(init=1), Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, line, init=1)
        m.d.sync += [before.eq(line), late.eq(before)]
        starts = before & ~line & (stopping | ~self.busy)
        tick = self._bit_clock(m, self.busy & ~starts)
        bits = Signal(8, reset_less=True)  # The start bit sinks through ones, and out of bit 0.
        m.d.sync += [self.o.valid.eq(stopping & (starts | tick & late)), self.o.p.eq(bits)]
        with m.If(starts):
            m.d.sync += [bits.eq(-1), self.busy.eq(1), stopping.eq(0)]
        with m.Elif(tick & self.busy):
            m.d.sync += [bits.eq(Cat(bits[1:], late)), stopping.eq(~bits[0])]
            with m.If(stopping | bits.all() & late):  # The second is a glitch, and no start bit.
                m.d.sync += [self.busy.eq(0), stopping.eq(0)]
        return m


class UartTransmitter(_Uart):
    """Sends each byte from `i` on `tx`, with no gap between them."""

    def __init__(self, *, cycles_per_bit: float) -> None:
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)}, cycles_per_bit)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy, tick = Signal(), self._bit_clock(m, 1)
        bits = Signal(10, reset_less=True)  # The start bit, the data, the stop bit, then zeros.
        m.d.comb += self.i.ready.eq(~busy)
        with m.If(~busy):
            m.d.sync += [bits.eq(Cat(0, self.i.p, 1)), busy.eq(self.i.valid)]
        with m.Elif(tick):
            m.d.sync += [self.tx.eq(bits[0]), bits.eq(bits[1:]), busy.eq(bits[1:].any())]
        return m


class BitTimer(wiring.Component):
    """Finds the `step` for a clock that is up to a fifth off, such as an FPGA's own oscillator.

    After a pause the host always starts with the byte `C0`, which is low for seven bits. Each such
    pulse takes the `step` at least half of the way to what makes it so long.
    """

    def __init__(self, *, cycles_per_bit: float) -> None:
        self._cycles_per_bit = cycles_per_bit
        super().__init__({"rx": In(1, init=1), "step": step_port(cycles_per_bit).flip()})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        turn, line, rested = phase_turn(self._cycles_per_bit), Signal(init=1), Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, line, init=1)
        changed = delay(m, line ^ delay(m, line, name="before"), name="changed")
        lasted = Signal(range(2 * _IDLE_BITS * turn))  # Since the line changed, in its phase.
        with m.If(changed):
            m.d.sync += [lasted.eq(self.step), rested.eq(lasted[-1] & ~line)]
        with m.Elif(~lasted[-1]):
            m.d.sync += lasted.eq(lasted + self.step)

        short = delay(m, _DELIMITER_BITS * turn - lasted, name="short")
        is_near = (-2 * turn <= short) & (short < 2 * turn)
        shift = int(_DELIMITER_BITS * self._cycles_per_bit).bit_length()
        with m.If(delay(m, changed & rested & line, name="measured", reset=True) & is_near):
            m.d.sync += self.step.eq(self.step + short.shift_right(shift))
        return m
