"""A design with its parts around it."""

from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.ports.uart import UartReceiver
from hdloom.sim.parts.flash import NorFlash
from hdloom.sim.parts.sensors import Part


class SimulatedBoard(wiring.Component):
    """Joins a `design`'s ports `sensor` and `flash` to those parts, and passes its others through.

    Ports: `i` is what the sensor senses. While `unplugged` is high, its pin is pulled up. `text` gives
    each byte on the design's `tx`. The flash's other ports are here too.
    """

    def __init__(
        self, design: wiring.Component, part: Part, flash: NorFlash | None, *, cycles_per_bit: float
    ) -> None:
        self._design, self._part, self._flash = design, part, flash
        self._uart = UartReceiver(cycles_per_bit=cycles_per_bit)
        self._owners = {
            name: owner
            for owner in filter(None, (design, part, flash))
            for name in owner.signature.members
            if name not in ("sensor", "flash", "pins")
        }
        text = stream.Signature(data.StructLayout({"byte": 8}), always_ready=True)
        ports = {name: owner.signature.members[name] for name, owner in self._owners.items()}
        super().__init__({**ports, "unplugged": In(1), "text": Out(text)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.design = design = self._design
        m.submodules.part = part = self._part
        m.submodules.uart = uart = self._uart
        for name, member in design.sensor.signature.members.items():
            ours, theirs = getattr(design.sensor, name), getattr(part.pins, name)
            m.d.comb += (
                ours.eq(Mux(self.unplugged, 1, theirs)) if member.flow == In else theirs.eq(ours)
            )
        if self._flash:
            m.submodules.flash = self._flash
            wiring.connect(m, design.flash, self._flash.pins)
        m.d.comb += [
            uart.rx.eq(design.tx),
            self.text.valid.eq(uart.o.valid),
            self.text.p.eq(uart.o.p),
        ]
        for name, owner in self._owners.items():
            inner, outer, member = (
                getattr(owner, name),
                getattr(self, name),
                self.signature.members[name],
            )
            if member.is_signature:
                wiring.connect(m, inner, wiring.flipped(outer))
            else:
                m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m
