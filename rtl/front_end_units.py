"""The arithmetic of each front end. None has a multiplier. Twin: `golden.front_ends`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, enum, memory

from hdloom.rtl.front_end import READING, Turn
from hdloom.rtl.pipeline import delay, index, wire

_FULL_SCALE = 1 << READING.width - 1
FRACTION_BITS, TAPS = 14, 9


class Statistic(enum.IntEnum, shape=3):  # type: ignore[call-arg]
    SUM = 0
    LEAST = 1
    GREATEST = 2
    SPREAD = 3
    ABOVE = 4


@dataclass(frozen=True)
class Stats:
    """The sum, the least, the greatest, distances from moving averages, and counts above marks."""

    rows: int
    channels: int
    octaves: int
    marks: Sequence[int]
    """The first of each channel, then the second of each, and so on."""
    phases: ClassVar[int] = 3

    @property
    def constants(self) -> list[dict[str, int]]:
        plain = [{"statistic": each} for each in list(Statistic)[: Statistic.SPREAD]]
        spreads = [{"statistic": Statistic.SPREAD, "octave": n} for n in range(self.octaves)]
        above = [{"statistic": Statistic.ABOVE, "mark": mark} for mark in self.marks]
        return [each for each in plain + spreads for _ in range(self.channels)] + above

    @property
    def constant(self) -> data.StructLayout:
        return data.StructLayout(
            {"statistic": Statistic, "octave": index(self.octaves), "mark": READING}
        )

    @property
    def feature(self) -> range:
        return range(-_FULL_SCALE * self.rows, 2 * _FULL_SCALE * self.rows)

    @property
    def state(self) -> data.StructLayout:
        """`level` is the least, the greatest or the average."""
        return data.StructLayout({"level": READING, "total": self.feature})

    def update(self, m: Module, turn: Turn, new: data.View) -> Value:
        reading = delay(m, turn.readings[turn.channel], name="reading")
        level = wire(m, Mux(turn.row.first, reading, turn.old.level), name="level")
        gap, feature = delay(m, reading - level, name="gap"), Signal(self.feature)
        m.d.comb += feature.eq(new.total)
        with m.Switch(turn.constants.statistic):
            with m.Case(Statistic.SUM):
                m.d.comb += new.total.eq(turn.old.total + reading)
            with m.Case(Statistic.SPREAD):
                m.d.comb += [
                    new.total.eq(turn.old.total + abs(gap)),
                    new.level.eq(level + (gap >> turn.constants.octave)),
                ]
            with m.Case(Statistic.ABOVE):
                m.d.comb += new.total.eq(turn.old.total + (reading > turn.constants.mark))
            with m.Default():
                beaten = (gap < 0) == (turn.constants.statistic == Statistic.LEAST)
                m.d.comb += [new.level.eq(Mux(beaten, reading, level)), feature.eq(new.level)]
        return feature


@dataclass(frozen=True)
class Bank:
    """Two-pole band-passes, and the logarithm of each one's summed magnitude.

    Both products are made at once, by shifting and adding from the coefficients' lowest bits up.
    """

    rows: int
    channels: int
    coefficients: Sequence[tuple[int, int]]
    """a₁ and a₂ of each band."""
    peak: int
    """A bound on any filter's output, which so can never wrap."""
    phases: ClassVar[int] = FRACTION_BITS + 7

    @property
    def constants(self) -> list[dict[str, int]]:
        return [{"a1": a1, "a2": a2} for a1, a2 in self.coefficients for _ in range(self.channels)]

    @property
    def constant(self) -> data.StructLayout:
        return data.StructLayout({"a1": signed(FRACTION_BITS + 2), "a2": FRACTION_BITS})

    @property
    def state(self) -> data.StructLayout:
        output, total = range(-self.peak, self.peak + 1), range(self.rows * self.peak + 1)
        return data.StructLayout({"y1": output, "y2": output, "total": total})

    @property
    def feature(self) -> range:
        return range(4 * self.state["total"].width)

    def update(self, m: Module, turn: Turn, new: data.View) -> Value:
        (a1, a2), old = (turn.constants.a1, turn.constants.a2), turn.old
        # In phase n + 2, the term for bit n of both coefficients. The top bit of a₁ counts minus.
        adds_y1, takes_y2, takes_y1 = (
            delay(m, Cat(0, bits).bit_select(turn.phase, 1), name=name)
            for name, bits in (
                ("adds_y1", a1[:-1]),
                ("takes_y2", a2),
                ("takes_y1", Cat(Const(0, len(a1) - 1), a1[-1])),
            )
        )
        taken = Mux(takes_y2, old.y2, Mux(takes_y1, old.y1, 0))
        term = delay(m, Mux(adds_y1, old.y1, 0) - taken, name="term")

        # The sum starts at the input, and keeps the two bits below it that the last shifts make whole.
        change, spare = self._change(m, turn).shift_left(FRACTION_BITS), len(a1) - FRACTION_BITS
        partial = Signal(signed(max(len(change), len(old.y1) + 2) + 1 + spare), reset_less=True)
        adds = delay(m, turn.phase <= len(a1) + 1, name="adds")
        with m.If(delay(m, turn.phase == 1, name="starts")):
            m.d.sync += partial.eq(change.shift_left(spare))
        with m.Elif(adds):
            m.d.sync += partial.eq(
                Cat(partial[:spare], partial[spare:].as_signed() + term).as_signed() >> 1
            )
        y, total = partial[: len(old.y1)].as_signed(), Signal.like(old.total, reset_less=True)
        m.d.sync += total.eq(old.total + (y ^ y[-1].replicate(len(y)))[: len(y)] + y[-1])
        m.d.comb += [new.y1.eq(y), new.y2.eq(old.y1), new.total.eq(total)]

        logarithm, padded = Signal(self.feature), Cat(0, 0, total)
        for place in range(1, len(total)):
            with m.If(total[place]):
                m.d.comb += logarithm.eq(Cat(padded[place : place + 2], Const(place)))
        return logarithm

    def _change(self, m: Module, turn: Turn) -> Value:
        """x[t] − x[t − 2], where the frame's first reading also stands for those before it."""
        last, before = (Signal.like(turn.readings, reset_less=True) for _ in range(2))
        with m.If(turn.row_ends):
            m.d.sync += [
                last.eq(turn.readings),
                before.eq(Mux(turn.row.first, turn.readings, last)),
            ]
        change = turn.readings[turn.channel] - before[turn.channel]
        return delay(m, Mux(turn.row.first, 0, change), name="change")


@dataclass(frozen=True)
class Counts:
    """How often each dilated kernel of −1 and 2 exceeds its bias. It reads one tap in a cycle."""

    rows: int
    channels: int
    constants: Sequence[Mapping[str, int]]
    """A bit of `doubled` for each tap that weighs 2, the `dilation`, and the `bias`."""
    phases: ClassVar[int] = TAPS + 3

    @property
    def constant(self) -> data.StructLayout:
        dilation = range(max(each["dilation"] for each in self.constants) + 1)
        return data.StructLayout(
            {"doubled": TAPS, "dilation": dilation, "bias": signed(READING.width + 4)}
        )

    @property
    def feature(self) -> range:
        return range(self.rows + 1)

    @property
    def state(self) -> data.StructLayout:
        return data.StructLayout({"count": self.feature})

    def update(self, m: Module, turn: Turn, new: data.View) -> Value:
        doubled, dilation = turn.constants.doubled, turn.constants.dilation
        m.submodules.frame = frame = memory.Memory(
            shape=turn.readings.shape(), depth=1 << len(turn.row.value), init=[]
        )
        read, write = frame.read_port(), frame.write_port()
        m.d.comb += [
            write.addr.eq(turn.row.value),
            write.data.eq(turn.readings),
            write.en.eq(turn.phase == 0),
        ]
        m.d.sync += read.addr.eq(Mux(turn.phase == 0, turn.row.value, read.addr - dilation))

        tap = wire(m, read.data[turn.channel], name="tap")
        short = Signal(signed(READING.width + 5), reset_less=True)  # The bias less the response.
        with m.If(turn.phase == 1):
            m.d.sync += short.eq(turn.constants.bias)
        with m.Elif(turn.phase <= TAPS + 1):
            is_doubled = Cat(0, 0, doubled).bit_select(turn.phase, 1)
            m.d.sync += short.eq(short + Mux(is_doubled, -tap.shift_left(1), tap))
        in_frame = turn.row.value >= dilation * (TAPS - 1)
        m.d.comb += new.count.eq(turn.old.count + (in_frame & (short < 0)))
        return new.count
