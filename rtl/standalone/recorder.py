"""A sensor's readings on a UART, for a host to record.

frame: rows a second (2 bytes), channels (1), sequence (1), `FRAME_ROWS` rows, status (1)

Numbers are little-endian, a reading takes 2 bytes, and `ports.framing` wraps each frame.
"""

from enum import IntFlag

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import Out

from hdloom.rtl.pipeline import Counter
from hdloom.rtl.ports.framing import Framer
from hdloom.rtl.ports.uart import UartTransmitter
from hdloom.rtl.sensors.sensor import Sensor
from hdloom.rtl.standalone.watchdog import watch

FRAME_ROWS, HEADER_BYTES = 32, 4
_QUEUE_ROWS = 32


class Trouble(IntFlag):
    """The bits of a frame's status."""

    LOST = 1
    """Readings came faster than the UART could send them. It stays set."""
    DEAD = 2
    """The sensor's pin has stopped changing."""


class Recorder(wiring.Component):
    """Sends every reading of `sensor` on `tx`, in frames. Ports: `sensor` are its pins."""

    def __init__(self, sensor: Sensor, *, cycles_per_bit: float) -> None:
        self._sensor, self._uart = sensor, UartTransmitter(cycles_per_bit=cycles_per_bit)
        super().__init__({"sensor": Out(sensor.PINS), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sensor = sensor = self._sensor
        m.submodules.uart = uart = self._uart
        m.submodules.framer = framer = Framer()
        m.submodules.queue = queue = fifo.SyncFIFOBuffered(
            width=len(sensor.o.p), depth=_QUEUE_ROWS * sensor.channels
        )
        wiring.connect(m, sensor.pins, wiring.flipped(self.sensor))
        wiring.connect(m, framer.o, uart.i)
        m.d.comb += [
            queue.w_en.eq(sensor.o.valid),
            queue.w_data.eq(sensor.o.p),
            self.tx.eq(uart.tx),
        ]

        sequence, lost, was_dead, dead = Signal(8), Signal(), Signal(), watch(m, sensor).dead
        m.d.sync += [lost.eq(lost | sensor.o.valid & ~queue.w_rdy), was_dead.eq(was_dead | dead)]
        header = Cat(Const(sensor.rate, 16), Const(sensor.channels, 8), sequence)
        out, in_header, in_body = framer.i, Signal(), Signal()
        place = Counter(m, HEADER_BYTES, in_header & out.ready, name="place")
        half = Counter(m, 2, in_body & out.valid & out.ready, name="half")
        reading = Counter(m, FRAME_ROWS * sensor.channels, queue.r_en, name="reading")
        with m.FSM():
            with m.State("header"):
                m.d.comb += [in_header.eq(1), out.valid.eq(1)]
                m.d.comb += out.p.byte.eq(header.word_select(place.value, 8))
                with m.If(out.ready & place.last):
                    m.next = "body"
            with m.State("body"):
                m.d.comb += [
                    in_body.eq(1),
                    out.valid.eq(queue.r_rdy),
                    out.p.byte.eq(queue.r_data.word_select(half.value, 8)),
                    queue.r_en.eq(out.valid & out.ready & half.last),
                ]
                with m.If(queue.r_en & reading.last):
                    m.next = "status"
            with m.State("status"):
                m.d.comb += [out.valid.eq(1), out.p.byte.eq(Cat(lost, was_dead))]
                with m.If(out.ready):
                    m.d.sync += [was_dead.eq(0), sequence.eq(sequence + 1)]
                    m.next = "end"
            with m.State("end"):
                m.d.comb += [out.valid.eq(1), out.p.end.eq(1)]
                with m.If(out.ready):
                    m.next = "header"
        return m
