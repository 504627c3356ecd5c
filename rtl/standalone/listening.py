"""From a decision for every window to a report for every event. Twin: `golden.listening`."""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.front_end import READING
from hdloom.rtl.pipeline import Counter, delay
from hdloom.rtl.raw.window import Window

_FLOOR_RISE_BITS = 5


@dataclass(frozen=True, kw_only=True)
class ListenerShape:
    """A hop is `hop` rows of `channels`, and a window `hops` hops. The other counts are of hops too."""

    channels: int
    hop: int
    hops: int
    quiet: int
    """The least swing that is loud."""
    bursts: bool
    pause: int
    hold: int
    stuck: int
    settling: int
    rows: range
    """What the classifier can answer."""
    unknown: int | None
    """The row that is never reported."""

    @property
    def cycles(self) -> int:
        """The most that it spends on a hop."""
        return self.hops + 16


class Swing(wiring.Component):
    """After each `hop` rows, gives the widest range of any of the `channels` since the hop before.

    Ports: `i` takes one channel's reading after another, at most one in two cycles.
    """

    def __init__(self, *, channels: int, hop: int) -> None:
        self._channels, self._hop = channels, hop
        readings = stream.Signature(READING, always_ready=True)
        super().__init__({"i": In(readings), "o": Out(stream.Signature(READING.width))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The channels' extremes rotate, so that those of the next reading are always the lowest.
        lows, highs = (
            Signal(data.ArrayLayout(READING, self._channels), name=n) for n in ("lows", "highs")
        )
        reading, step = (
            delay(m, self.i.p, name="reading"),
            delay(m, self.i.valid, name="step", reset=True),
        )
        low = delay(m, Mux(self.i.p < lows[0], self.i.p, lows[0]), name="low")
        high = delay(m, Mux(self.i.p > highs[0], self.i.p, highs[0]), name="high")
        channel = Counter(m, self._channels, step, name="channel")
        row = Counter(m, self._hop, step & channel.last, name="row")
        swing = (high - low)[: READING.width]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(step):
            for extremes, new in ((lows, low), (highs, high)):
                rest = extremes.as_value()[READING.width :]
                m.d.sync += extremes.eq(Cat(rest, Mux(row.last, reading, new)))
            with m.If(row.last & (channel.first | (swing > self.o.p))):
                m.d.sync += self.o.p.eq(swing)
            with m.If(row.last & channel.last):
                m.d.sync += self.o.valid.eq(1)
        return m


class Listener(wiring.Component):
    """Picks, from the answer for each hop's window, those that are events.

        readings ─▶ swing of each hop ─▶ window ─▶ loud? centred? ─▶ once for each event ─▶ o
        answers ────────────────────────────────────────────────────┘

    Ports: `o` gives a word for each hop, as its answer is taken: the `row`, and whether that is an
    `event`. While `dead` or `deaf` is high, and until the window has filled again, there is no event.
    `fault` is high for as long after `dead`, or after readings that do not change. `ready` rises
    once it can take readings.
    """

    def __init__(self, shape: ListenerShape, *, family: Family = GENERIC) -> None:
        self._shape, self._family = shape, family
        super().__init__(
            {
                "readings": In(stream.Signature(READING, always_ready=True)),
                "answers": In(stream.Signature(shape.rows)),
                "o": Out(stream.Signature(data.StructLayout({"row": shape.rows, "event": 1}))),
                "dead": In(1),
                "deaf": In(1),
                "fault": Out(1),
                "ready": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, row = self._shape, self.answers.p
        m.submodules.swing = swing = Swing(channels=shape.channels, hop=shape.hop)
        m.submodules.window = window = Window(
            READING.width, size=shape.hops, hop=1, family=self._family
        )
        wiring.connect(m, wiring.flipped(self.readings), swing.i)
        wiring.connect(m, swing.o, window.i)
        m.d.comb += [self.ready.eq(window.i.ready), self.o.p.row.eq(row)]

        def count(name: str, most: int) -> tuple[Signal, Value]:
            """A register, and its next value if it counts up to `most` and stays there."""
            counter = Signal(range(most + 1), name=name)
            return counter, Mux(counter == most, counter, counter + 1)

        still, stiller = count("still", shape.stuck)
        silent, more_silent = count("silent", shape.pause)
        held, held_longer = count("held", shape.hold)
        settling = Signal(range(shape.settling + 1), init=shape.settling)
        unsettled = delay(m, settling != 0, name="unsettled")
        place = Counter(m, shape.hops, window.o.valid & window.o.ready, name="place")
        most = shape.hops << READING.width
        balance, middle = Signal(range(-most, most)), Signal(READING.width, reset_less=True)
        floor, loud = Signal(READING.width, reset_less=True), Signal()
        risen = delay(m, floor + floor[_FLOOR_RISE_BITS:] + 1, name="risen")
        before, reported, has_reported = Signal.like(row), Signal.like(row), Signal()

        with m.FSM():
            with m.State("weigh"):
                m.d.comb += window.o.ready.eq(1)
                with m.If(window.o.valid):
                    with m.If(place.value < (shape.hops + 1) // 2):
                        m.d.sync += [balance.eq(balance + window.o.p), middle.eq(window.o.p)]
                    with m.Elif(place.value > shape.hops // 2):
                        m.d.sync += balance.eq(balance - window.o.p)
                    with m.If(place.last):
                        m.d.sync += still.eq(Mux(window.o.p.any(), 0, stiller))
                        m.next = "stuck"
            with m.State("stuck"):
                with m.If(still == shape.stuck):
                    m.d.sync += [settling.eq(shape.settling), self.fault.eq(1)]
                m.next = "wait"
            with m.State("wait"), m.If(self.answers.valid):
                m.next = "floor"
            with m.State("floor"):
                m.d.sync += floor.eq(Mux(unsettled | (middle < risen), middle, risen))
                m.next = "loud"
            with m.State("loud"):
                stands_out = middle > floor.shift_left(1) if shape.bursts else 1
                m.d.sync += loud.eq((middle >= shape.quiet) & stands_out)
                m.next = "count"
            with m.State("count"):
                m.d.sync += [
                    silent.eq(Mux(loud, 0, more_silent)),
                    held.eq(Mux(unsettled | ~loud, 0, Mux(row == before, held_longer, 1))),
                    before.eq(row),
                ]
                m.next = "decide"
            with m.State("decide"):
                due = (
                    held.any() & (balance >= 0) & ~has_reported
                    if shape.bursts
                    else held == shape.hold
                )
                is_new = ~has_reported | (row != reported)
                m.d.sync += [
                    self.o.p.event.eq(0),
                    balance.eq(0),
                    self.fault.eq(self.fault & unsettled),
                ]
                with m.If(unsettled | (silent == shape.pause)):
                    m.d.sync += [has_reported.eq(0), settling.eq(settling - unsettled)]
                with m.Elif(due):
                    m.d.sync += [reported.eq(row), has_reported.eq(1)]
                    m.d.sync += self.o.p.event.eq(
                        is_new & (shape.unknown is None or row != shape.unknown)
                    )
                m.next = "report"
            with m.State("report"):
                m.d.comb += [self.o.valid.eq(1), self.answers.ready.eq(self.o.ready)]
                with m.If(self.o.ready):
                    m.next = "weigh"

        with m.If(self.dead | self.deaf):
            m.d.sync += settling.eq(shape.settling)
        with m.If(self.dead):
            m.d.sync += self.fault.eq(1)
        return m
