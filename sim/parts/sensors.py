"""Sensors. Each takes on `i` what it is to sense, a `row` at a time. A released pin reads high."""

from functools import cache
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In
from numpy.typing import NDArray

from hdloom.rtl.front_end import READING
from hdloom.rtl.pipeline import Counter
from hdloom.rtl.ram import to_bits
from hdloom.rtl.sensors.sensor import Sensor
from hdloom.sim.parts.bus import SpiDevice, rose_and_fell

_NOISE = Const(0x5A, 8)
"""The eight bits of an I2S word that are below a reading's."""
_STABLE, _UPSAMPLING = 0.8, 4
_FAST = 1.03
"""An accelerometer keeps its own time, which is not quite the FPGA's."""


class Part(wiring.Component):
    """The part at the other end of a `sensor`'s pins."""

    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        row = data.StructLayout({"row": self.row_bits})
        super().__init__({"i": In(stream.Signature(row)), "pins": In(sensor.PINS)})

    @property
    def row_bits(self) -> int:
        return int(self._sensor.channels * READING.width)

    def rows(self, readings: NDArray[np.int16]) -> NDArray[np.bool_]:
        """The words of `i` that make it give about these `(rows, channels)`."""
        return to_bits(readings, READING.width)


class Inmp441(Part):
    """One or two I2S microphones. A word has 24 bits, and starts one clock after `ws` changes."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins, word, right = self.pins, Signal(24, init=-1), Signal(init=1)
        rose, fell = rose_and_fell(m, pins.sck)
        with m.If(fell):
            m.d.sync += Cat(word, pins.sd).eq(Cat(1, word))
        with m.If(rose & (pins.ws != right)):
            m.d.sync += right.eq(pins.ws)
            with m.If(pins.ws < self._sensor.channels):
                m.d.sync += word.eq(Cat(_NOISE, self.i.p.row.word_select(pins.ws, READING.width)))
            m.d.comb += self.i.ready.eq(pins.ws)
        return m


class Mp34dt05(Part):
    """A PDM microphone on the left channel: it drives its pin only while the clock is low."""

    @property
    def row_bits(self) -> int:
        return self._sensor.clocks(self._sensor.rate, 1)

    def rows(self, readings: NDArray[np.int16]) -> NDArray[np.bool_]:
        """By a second-order sigma-delta modulator, which clips before it would become unstable."""
        from scipy.signal import resample_poly  # Slow to import.

        smooth = resample_poly(readings.ravel() / 2.0 ** (READING.width - 1), _UPSAMPLING, 1)
        bits = np.empty((len(smooth), self.row_bits // _UPSAMPLING), bool)
        _compiled_modulator()(smooth.clip(-_STABLE, _STABLE), bits)
        return bits.reshape(len(readings), -1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rose, fell = rose_and_fell(m, self.pins.clock)
        bit = Counter(m, self.row_bits, fell, name="bit")
        m.d.comb += self.i.ready.eq(fell & bit.last)
        with m.If(rose | fell):
            m.d.sync += self.pins.data.eq(rose | self.i.p.row.bit_select(bit.value, 1))
        return m


@cache
def _compiled_modulator() -> Any:
    from numba import njit  # Slow to import.

    return njit(_modulate)


def _modulate(levels: NDArray[np.float64], bits: NDArray[np.bool_]) -> None:
    first = second = 0.0
    for n in range(len(levels)):
        for k in range(bits.shape[1]):
            bits[n, k] = second > 0
            first += levels[n] - (2.0 * bits[n, k] - 1)
            second += first - (2.0 * bits[n, k] - 1)


class Mcp3208(Part):
    """After a start bit come SGL and three bits of channel. It skips a clock, and sends a zero and 12."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins, request, reply = self.pins, Signal(5), Signal(14, init=-1)
        (rose, fell), converted, channel = rose_and_fell(m, pins.sck), Signal(), request[:3]
        with m.If(rose & ~request[-1]):
            m.d.sync += request.eq(Cat(pins.copi, request))
        with m.If(request[-1] & request[-2] & ~converted):
            code = self.i.p.row.word_select(channel, READING.width)[:12]
            m.d.sync += [converted.eq(1), reply.eq(Cat(code, 0, 1))]
            m.d.comb += self.i.ready.eq(channel == self._sensor.channels - 1)
        with m.If(fell):
            m.d.sync += Cat(reply, pins.cipo).eq(Cat(1, reply))
        with m.If(pins.cs_n):
            m.d.sync += [request.eq(0), converted.eq(0), reply.eq(-1), pins.cipo.eq(1)]
        return m


class Adxl345(Part):
    """Its registers for the rate, the power and the format, and its flag for data that is new."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spi, command, axes, is_new = (
            SpiDevice(m, self.pins),
            Signal(8),
            Signal(self.row_bits),
            Signal(),
        )
        rate, power, form = Signal(8, init=0x0A), Signal(8), Signal(8)
        settings = {0x2C: rate, 0x2D: power, 0x31: form}
        registers = {0x00: 0xE5, 0x30: Cat(Const(2, 7), is_new), **settings}
        registers |= {0x32 + n: axes.word_select(n, 8) for n in range(6)}

        # The fastest rate is 3,200 Hz. Data that is due waits for a transfer to end.
        fastest = round(self._sensor.row_cycles * self._sensor.rate / 3200 / _FAST)
        ticks, due = Signal(16), Signal()
        with m.If(due & self.pins.cs_n):
            m.d.comb += self.i.ready.eq(1)
            m.d.sync += [due.eq(0), is_new.eq(1), axes.eq(Mux(form == 0x0B, self.i.p.row, 0))]
        with m.If(Counter(m, fastest, power[3], name="timer").last & power[3]):
            m.d.sync += ticks.eq(ticks + 1)
            with m.If(ticks + 1 == 1 << ~rate[:4]):
                m.d.sync += [ticks.eq(0), due.eq(1)]

        with m.If(spi.heard):
            now = Mux(spi.count == 0, spi.byte, command + command[6])
            m.d.sync += [command.eq(now), spi.reply.eq(0)]
            for address, value in registers.items():
                with m.If(now[:6] == address):
                    m.d.sync += spi.reply.eq(value)
            for address, register in settings.items():
                with m.If((spi.count > 0) & ~command[7] & (command[:6] == address)):
                    m.d.sync += register.eq(spi.byte)
            with m.If((spi.count > 0) & (command[:6] == 0x32)):
                m.d.sync += is_new.eq(0)
        return m


PARTS: dict[str, type[Part]] = {"i2s": Inmp441, "pdm": Mp34dt05, "adc": Mcp3208, "adxl345": Adxl345}
