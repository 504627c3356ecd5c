"""Digital microphones. Both kinds change their data as the clock falls, to be read as it rises."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib.wiring import In, Out, Signature

from hdloom.rtl.front_end import READING, saturated
from hdloom.rtl.pipeline import Counter, ceil_div, delay
from hdloom.rtl.ports.spi import edges
from hdloom.rtl.sensors.sensor import Sensor

_SLOTS = 32
_LEAST_PDM_HZ, _LEAST_RATIO, _ORDER = 1_200_000, 64, 3


class I2sMicrophone(Sensor):
    """The master of an I2S bus with 32 clocks a channel. It keeps each word's top 16 bits.

    One channel is the left, for which `ws` is low.
    """

    PINS = Signature({"ws": Out(1, init=1), "sd": In(1), "sck": Out(1, init=1)})

    @staticmethod
    def clocks(rate: int, channels: int) -> int:
        return 2 * _SLOTS

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins, (fall, rise) = self.pins, edges(m, self.period)
        slot, sd = Signal(range(_SLOTS), init=_SLOTS - 1), delay(m, pins.sd, name="sd")
        with m.If(fall):
            m.d.sync += [pins.sck.eq(0), Cat(slot, pins.ws).eq(Cat(slot, pins.ws) + 1)]
        with m.If(rise):
            m.d.sync += [pins.sck.eq(1), self.o.p.eq(Cat(sd, self.o.p))]
        # A word starts one clock after `ws` changes.
        m.d.sync += self.o.valid.eq(rise & (slot == READING.width) & (pins.ws < self.channels))
        return m


class PdmMicrophone(Sensor):
    """Clocks a microphone at 1.2 to 3.2 MHz, and filters its bits down to readings.

        bit ─▶ 3 integrators ─▶ every `clocks`-th ─▶ 3 combs ─▶ (−1, 6, −1) / 4 ─▶ saturation

    The last filter makes up for the droop of the others. Twin: `golden.pdm`.
    """

    PINS = Signature({"data": In(1), "clock": Out(1, init=1)})

    @staticmethod
    def clocks(rate: int, channels: int) -> int:
        return max(_LEAST_RATIO, 1 << (ceil_div(_LEAST_PDM_HZ, rate) - 1).bit_length())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins, (fall, rise) = self.pins, edges(m, self.period)
        with m.If(fall | rise):
            m.d.sync += pins.clock.eq(rise)

        # Sums wrap, and their differences are right all the same.
        ratio = self.clocks(self.rate, self.channels)
        total = signed(_ORDER * (ratio.bit_length() - 1) + 2)
        value, step = Mux(delay(m, pins.data, name="data"), 1, -1), rise
        for n in range(_ORDER):
            integral = Signal(total, name=f"integral{n}")
            with m.If(step):
                m.d.sync += integral.eq(integral + value)
            value, step = integral, delay(m, step, name="integrated", reset=True)
        step &= Counter(m, ratio, step, name="bit").last
        for n in range(_ORDER):
            before, comb = Signal(total, name=f"before{n}"), Signal(total, name=f"comb{n}")
            with m.If(step):
                m.d.sync += [before.eq(value), comb.eq(value - before)]
            value, step = comb, delay(m, step, name="combed", reset=True)

        newest = value[-READING.width - 1 :].as_signed()
        middle, oldest = Signal.like(newest, name="middle"), Signal.like(newest, name="oldest")
        with m.If(step):
            m.d.sync += [middle.eq(newest), oldest.eq(middle)]
        sides = delay(m, newest + oldest, name="sides")
        centre = delay(m, middle + middle.shift_left(1), name="centre")
        level = delay(m, (centre.shift_left(1) - sides).shift_right(2), name="level")
        m.d.sync += [
            self.o.p.eq(saturated(level)),
            self.o.valid.eq(delay(m, step, 2, name="levelled", reset=True)),
        ]
        return m
