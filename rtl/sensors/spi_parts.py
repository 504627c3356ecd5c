"""Sensors on an SPI bus."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring

from hdloom.rtl.pipeline import Counter, ceil_div
from hdloom.rtl.ports.spi import SPI, SpiMaster
from hdloom.rtl.sensors.sensor import Sensor

_CONVERSION_CLOCKS, _LEAST_ADC_HZ = 28, 50_000
"""The second keeps a conversion short, so that the sample does not leak away."""
_START_SINGLE_ENDED = 0b110

_READ, _MANY = 0x80, 0x40
_BW_RATE, _POWER_CTL, _INT_SOURCE, _DATA_FORMAT, _DATAX0 = 0x2C, 0x2D, 0x30, 0x31, 0x32
_MEASURE, _FULL_RESOLUTION_16G, _DATA_READY_BIT = 0x08, 0x0B, 7


class _SpiSensor(Sensor):
    PINS = SPI

    def _master(self, m: Module) -> SpiMaster:
        m.submodules.spi = spi = SpiMaster(period=self.period)
        wiring.connect(m, spi.pins, wiring.flipped(self.pins))
        return spi


class Mcp3208(_SpiSensor):
    """Converts the first `channels` inputs of this 12-bit ADC in turn. A reading is 0 to 4095."""

    @staticmethod
    def clocks(rate: int, channels: int) -> int:
        return max(_CONVERSION_CLOCKS * channels, ceil_div(_LEAST_ADC_HZ, rate))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spi, due, high = self._master(m), Signal(init=1), Signal(4, reset_less=True)
        channel = Counter(m, self.channels, self.o.valid, name="channel")
        number = Cat(channel.value, Const(0, 2))
        with m.If(self.o.valid & channel.last):
            m.d.sync += due.eq(0)
        with m.If(Counter(m, self.row_cycles, 1, name="timer").last):
            m.d.sync += due.eq(1)
        m.d.comb += self.o.p.eq(Cat(spi.received, high))
        with m.FSM():
            with m.State("wait"), m.If(due):
                m.next = "start"
            with m.State("start"), spi.sending(m, _START_SINGLE_ENDED | number[2]):
                m.next = "channel"
            with m.State("channel"), spi.sending(m, number[:2] << 6):
                m.d.sync += high.eq(spi.received)
                m.next = "low byte"
            with m.State("low byte"), spi.sending(m, 0, last=1):
                m.d.comb += self.o.valid.eq(1)
                m.next = "wait"
        return m


class Adxl345(_SpiSensor):
    """Sets this accelerometer to ±16 g at 256 readings a g, and reads x, y and z when they are new.

    It keeps its own time, so it is polled. Whenever it is found not to be measuring, it is set again.
    """

    @staticmethod
    def clocks(rate: int, channels: int) -> int:
        return 640  # At 3,200 rows a second that is the 2 MHz that its data sheet asks for.

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spi, low = self._master(m), Signal(8, reset_less=True)
        axis = Counter(m, 3, self.o.valid, name="axis")
        rate_code = 0xF - (3200 // self.rate).bit_length() + 1
        settings = {_BW_RATE: rate_code, _DATA_FORMAT: _FULL_RESOLUTION_16G, _POWER_CTL: _MEASURE}
        m.d.comb += self.o.p.eq(Cat(low, spi.received))

        def send(state: str, byte: int, *, then: str, last: int = 0) -> None:
            with m.State(state), spi.sending(m, byte, last=last):
                m.next = then

        with m.FSM():
            for n, (register, value) in enumerate(settings.items()):
                send(f"name {n}", register, then=f"set {n}")
                send(f"set {n}", value, then=f"name {n + 1}", last=1)
            send(f"name {len(settings)}", _READ | _POWER_CTL, then="power")
            with m.State("power"), spi.sending(m, 0, last=1):
                m.next = "name 0"
                with m.If(spi.received == _MEASURE):
                    m.next = "ask"
            send("ask", _READ | _INT_SOURCE, then="source")
            with m.State("source"), spi.sending(m, 0, last=1):
                m.next = f"name {len(settings)}"
                with m.If(spi.received[_DATA_READY_BIT]):
                    m.next = "read"
            send("read", _READ | _MANY | _DATAX0, then="low byte")
            with m.State("low byte"), spi.sending(m, 0):
                m.d.sync += low.eq(spi.received)
                m.next = "high byte"
            with m.State("high byte"), spi.sending(m, 0, last=axis.last):
                m.d.comb += self.o.valid.eq(1)
                m.next = "low byte"
                with m.If(axis.last):
                    m.next = f"name {len(settings)}"
        return m
