"""What stands between a board's pins and a design: a PLL, a reset and the pins' buffers."""

from collections.abc import Sequence

from amaranth import ClockDomain, ClockSignal, Const, Elaboratable, Instance, Module, Signal, Value
from amaranth.build import Attrs, Pins, Platform, Resource
from amaranth.lib import cdc, io

from hdloom.boards.pins import FLASH_CLOCK, Wire
from hdloom.boards.toolchain import Pll, Toolchain, clock_pin
from hdloom.boards.verilog import Verilog
from hdloom.rtl.ports.uart import STEP_BITS, BitTimer

_RESET_MICROSECONDS = 15
"""iCE40 block RAM reads as zero for about 3 µs after configuration."""

STEP_CELLS = [f"bit_step{n}" for n in range(STEP_BITS)]


class BoardTop(Elaboratable):
    """Clocks and resets a `design`, and joins its ports to pins. An input with no wire rests.

    Its port `bit_step`, if it has one, comes from a `timer`. Without that it comes from LUTs that
    `STEP_CELLS` names, which are given their values once the clock has been chosen.
    """

    def __init__(
        self,
        design: Verilog,
        toolchain: Toolchain,
        pll: Pll,
        wires: Sequence[Wire],
        timer: BitTimer | None = None,
    ) -> None:
        self._timer = timer
        self.design, self._toolchain, self.pll, self._wires = design, toolchain, pll, wires

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(reset_less=True)
        if self.pll.is_bypassed:
            m.d.comb += ClockSignal().eq(clock_pin(m, platform))
        locked = 1 if self.pll.is_bypassed else self._toolchain.add_pll(m, platform, self.pll)

        stable, reset = Signal(), Signal(init=1)
        m.submodules.stable = cdc.FFSynchronizer(Value.cast(locked), stable)
        wait = Signal(int(_RESET_MICROSECONDS * self.pll.mhz).bit_length() + 1)
        with m.If(~stable):
            m.d.sync += wait.eq(0)
        with m.Elif(~wait[-1]):
            m.d.sync += wait.eq(wait + 1)
        m.d.sync += reset.eq(~wait[-1])

        ports = {port.name: port for port in self.design.ports}
        signals = {
            name: Signal(port.width, name=name, init=name == "rx") for name, port in ports.items()
        }
        signals |= {"clk": ClockSignal(), "rst": reset}
        pins = {f"{ports[name].direction[0]}_{name}": signal for name, signal in signals.items()}
        m.submodules.design = Instance(self.design.top, **pins)
        if self._timer:
            m.submodules.timer = self._timer
            m.d.comb += [self._timer.rx.eq(signals["rx"]), signals["bit_step"].eq(self._timer.step)]
        elif "bit_step" in signals:
            for name, bit in zip(STEP_CELLS, signals["bit_step"], strict=True):
                m.submodules[name] = cell = self._toolchain.family.lut(0, [0] * 4, bit)
                assert cell
                cell.attrs["keep"] = 1
        for number, (port, bit, pin) in enumerate(self._wires):
            value = signals[port][bit] if port else Const(1)
            if pin.name == FLASH_CLOCK:
                self._toolchain.add_flash_clock(m, value)
                continue
            direction, name = ports[port].direction[0] if port else "o", port or "high"
            place = Pins(pin.name, dir=direction, invert=pin.inverted)
            platform.add_resources([Resource(f"pin_{name}", number, place, Attrs(**pin.attrs))])
            buffer = io.Buffer(direction, platform.request(f"pin_{name}", number, dir="-"))
            m.submodules[f"pin_{name}_{number}"] = buffer
            m.d.comb += value.eq(buffer.i) if direction == "i" else buffer.o.eq(value)
        return m
