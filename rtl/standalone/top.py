"""The whole of a design that stands alone."""

from enum import IntEnum
from typing import NamedTuple

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.chain import output_streams
from hdloom.rtl.pipeline import Counter
from hdloom.rtl.ports.spi import SPI
from hdloom.rtl.raw.words import Gain
from hdloom.rtl.sensors.sensor import Sensor
from hdloom.rtl.standalone.announcer import Announcer
from hdloom.rtl.standalone.keeper import Keeper
from hdloom.rtl.standalone.listening import Listener
from hdloom.rtl.standalone.tutor import Controls, Tutor
from hdloom.rtl.standalone.watchdog import watch


class Notice(IntEnum):
    """The announcer's first texts. A line for each row follows them."""

    SENSOR_BACK = 0
    SENSOR_FAULT = 1
    CHOSEN = 2
    """This one and the next are followed by a row's line."""
    TEACHING = 3
    LEARNED = 4


NOTICES = (
    b"# sensor is back\r\n",
    b"# sensor fault\r\n",
    b"# chosen: ",
    b"# teach: ",
    b"# learned\r\n",
)


class Teaching(NamedTuple):
    """The `tutor` is already within the core."""

    tutor: Tutor
    controls: Controls


class Standalone(wiring.Component):
    """Reads a sensor, classifies every window, and reports each event once.

        sensor ─▶ gain ─┬▶ core ─▶ listener ─▶ announcer ─▶ tx
                        └──────────┘   └─────▶ label, event, fault
        flash ◀─▶ keeper ─▶ the core's memories

    Ports: `label` is the row of the last event. `event` rises two cycles after it changes, and stays
    high for `shine_cycles`. `fault` is high while the sensor is missing or stuck. `tx` gives a line
    for each of those. `next`, `teach` and `rx` are the controls for teaching. Streams show its work.
    """

    def __init__(
        self,
        *,
        sensor: Sensor,
        gain: Gain | None,
        core: wiring.Component,
        listener: Listener,
        announcer: Announcer,
        keeper: Keeper | None,
        teaching: Teaching | None,
        shine_cycles: int,
    ) -> None:
        self._sensor, self._gain, self._core, self._listener = sensor, gain, core, listener
        self._announcer, self._keeper, self._teaching = announcer, keeper, teaching
        self._shine_cycles, self._shown = shine_cycles, output_streams(core, can_stall=False)
        report = data.StructLayout({**listener.o.p.shape().members, "fault": 1})
        controls = {"next": In(1), "teach": In(1), "rx": In(1, init=1)}
        super().__init__(
            {
                "sensor": Out(sensor.PINS),
                **({"flash": Out(SPI)} if keeper else {}),
                **(controls if teaching else {}),
                "tx": Out(1, init=1),
                "label": Out(len(listener.o.p.row)),
                "event": Out(1),
                "fault": Out(1),
                **{name: core.signature.members[name] for name in self._shown},
                "o": Out(stream.Signature(core.o.p.shape(), always_ready=True)),
                "reports": Out(stream.Signature(report, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.listener = listener = self._listener
        m.submodules.announcer = announcer = self._announcer
        for name in self._shown:
            wiring.connect(m, getattr(core, name), wiring.flipped(getattr(self, name)))
        busy = Signal()
        if keeper := self._keeper:
            m.submodules.keeper = keeper
            wiring.connect(m, keeper.pins, wiring.flipped(self.flash))
            wiring.connect(m, keeper.load, core.load)
            m.d.comb += busy.eq(keeper.busy | (self._teaching.tutor.busy if self._teaching else 0))

        self._hear(m, busy)
        m.d.comb += [
            listener.answers.p.eq(core.o.p.row),
            core.o.ready.eq(listener.answers.ready),
            self.o.valid.eq(core.o.valid & core.o.ready),
            self.o.p.eq(core.o.p),
            self.reports.valid.eq(listener.o.valid & listener.o.ready),
            self.reports.p.eq(listener.o.p),
            self.reports.p.fault.eq(listener.fault),
            self.fault.eq(listener.fault),
            self.tx.eq(announcer.tx),
        ]
        self._report(m, busy)
        return m

    def _hear(self, m: Module, busy: Value) -> None:
        """Give the readings to the core and the listener. While it is `busy`, whole rows pass unheard."""
        core, listener, started, heeding = self._core, self._listener, Signal(), Signal()
        with m.If(~busy & core.i.ready & listener.ready):
            m.d.sync += started.eq(1)
        m.submodules.sensor = sensor = ResetInserter(~started)(self._sensor)
        wiring.connect(m, sensor.pins, wiring.flipped(self.sensor))
        health = watch(m, sensor, enable=started)
        m.d.comb += [
            listener.dead.eq(health.dead),
            listener.answers.valid.eq(core.o.valid & (health.confirmed | health.dead)),
        ]

        with m.If(
            Counter(m, sensor.channels, sensor.o.valid, name="channel").first & ~sensor.o.valid
        ):
            m.d.sync += heeding.eq(~busy)
        valid, reading = sensor.o.valid & heeding, sensor.o.p
        if gain := self._gain:
            m.submodules.gain = gain
            m.d.comb += [gain.i.valid.eq(valid), gain.i.p.eq(reading), gain.o.ready.eq(1)]
            valid, reading = gain.o.valid, gain.o.p
        m.d.comb += [listener.readings.valid.eq(valid), listener.readings.p.eq(reading)]
        with m.If(core.i.ready):
            m.d.sync += core.i.valid.eq(0)
        with m.If(valid):
            m.d.sync += [core.i.valid.eq(1), core.i.p.reading.eq(reading)]

    def _report(self, m: Module, busy: Value) -> None:
        listener, say, report = self._listener, self._announcer.i, self._listener.o
        notice, asked, learning = Signal(Notice), Signal(), Signal()
        told_fault, is_event, shines = Signal(), Signal(), Signal()
        shine = Counter(
            m, self._shine_cycles, self.event | is_event, restart=is_event, name="shine"
        )
        m.d.sync += [is_event.eq(0), shines.eq(is_event)]
        m.d.sync += self.event.eq(shines | self.event & ~shine.last & ~is_event)
        m.d.comb += listener.deaf.eq(busy)

        if teaching := self._teaching:
            tutor, choice = teaching.tutor, self._connect_teaching(m, teaching)
        with m.FSM():
            with m.State("idle"):
                with m.If(told_fault != listener.fault):
                    m.d.sync += [told_fault.eq(listener.fault), notice.eq(listener.fault)]
                    m.next = "notice"
                if teaching:
                    with m.Elif(learning & ~busy):
                        m.d.sync += [learning.eq(0), notice.eq(Notice.LEARNED)]
                        m.next = "notice"
                    with m.Elif(choice.valid & ~busy):
                        m.d.comb += [choice.ready.eq(1), listener.deaf.eq(1)]  # Not the click.
                        m.d.sync += [asked.eq(choice.p.asks), self.label.eq(choice.p.row)]
                        m.d.sync += notice.eq(Mux(choice.p.asks, Notice.TEACHING, Notice.CHOSEN))
                        m.next = "notice"
                    with m.Elif(report.valid & report.p.event & asked):
                        m.d.comb += [tutor.lesson.valid.eq(1), report.ready.eq(1)]
                        m.d.sync += [asked.eq(0), learning.eq(1)]
                with m.Elif(report.valid):
                    m.d.comb += report.ready.eq(1)
                    with m.If(report.p.event):
                        m.d.sync += [self.label.eq(report.p.row), is_event.eq(1)]
                        m.next = "label"
            with m.State("notice"):
                m.d.comb += [say.valid.eq(1), say.p.eq(notice)]
                with m.If(say.ready):
                    m.next = "idle"
                    with m.If(notice.matches(Notice.CHOSEN, Notice.TEACHING)):
                        m.next = "label"
            with m.State("label"):
                m.d.comb += [say.valid.eq(1), say.p.eq(len(Notice) + self.label)]
                with m.If(say.ready):
                    m.next = "idle"

    def _connect_teaching(self, m: Module, teaching: Teaching) -> stream.Interface:
        """Returns the user's choices."""
        (tutor, controls), keeper, cells = teaching, self._keeper, self._core.cells
        assert keeper
        m.submodules.controls = controls
        m.d.comb += [
            controls.next.eq(self.next),
            controls.teach.eq(self.teach),
            controls.rx.eq(self.rx),
            keeper.ignore.eq(controls.held),
            keeper.i.valid.eq(cells.valid),
            keeper.i.p.eq(cells.p),
            cells.ready.eq(keeper.i.ready),
            tutor.start.eq(~keeper.busy),
            tutor.restored.eq(keeper.restored),
            tutor.lesson.p.eq(self.label),
        ]
        return controls.o
