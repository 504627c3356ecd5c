"""The frame of every front end: one small arithmetic unit, shared by all features and channels.

Readings come slowly beside the clock, so this is folded for area. Twin: `golden.front_ends`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import Counter, require_positive

READING = signed(16)


def saturated(value: Value) -> Value:
    """A signed value as a reading: itself if it fits, and otherwise the nearer end of the range."""
    above = value[READING.width - 1 :]
    end = Cat((~value[-1]).replicate(READING.width - 1), value[-1])
    return Mux(above.all() | ~above.any(), value[: READING.width], end).as_signed()


class Turn(NamedTuple):
    """One feature of one channel, at one row of a frame."""

    phase: Value
    """The cycle of the turn. `constants` and `old` hold from phase 1."""
    row: Counter
    readings: data.View
    """The whole row's."""
    row_ends: Value
    channel: Value
    constants: data.View
    old: data.View
    """The state after the row before, which is zero at a frame's first row."""


class Arithmetic(Protocol):
    """What a front end does in a turn."""

    @property
    def rows(self) -> int:
        """In a frame."""

    @property
    def constants(self) -> Sequence[Mapping[str, int]]:
        """For each feature, and within that for each channel."""

    @property
    def constant(self) -> data.StructLayout: ...

    @property
    def state(self) -> data.StructLayout: ...

    @property
    def phases(self) -> int: ...

    @property
    def feature(self) -> range: ...

    def update(self, m: Module, turn: Turn, new: data.View) -> Value:
        """Drive the `new` state, and give the feature so far. Both must hold all through the last
        phase, which lasts while the output stalls.
        """


def row_cycles(arithmetic: Arithmetic) -> int:
    """How long a front end takes over a row."""
    return len(arithmetic.constants) * arithmetic.phases + 1


class FrontEnd(wiring.Component):
    """Turns each frame of rows into a few features for each channel.

        row ─▶ register ─▶ arithmetic ─▶ at a frame's last row ─▶ feature
                            ▲   ▲   │
              constants ROM ┘   └───┘ state RAM

    Ports: `i` takes a row of signed 16-bit `readings`, the first channel lowest. After a frame's last
    row, `o` gives the first `feature` of each channel, then the second of each, and so on.
    """

    def __init__(self, arithmetic: Arithmetic, *, channels: int) -> None:
        require_positive(steps=arithmetic.rows, channels=channels)
        self._arithmetic, self._channels = arithmetic, channels
        self.cycles = row_cycles(arithmetic)
        """From one row to the next."""
        self.latency = self.cycles
        row = data.StructLayout({"readings": channels * READING.width})
        feature = data.StructLayout({"feature": arithmetic.feature})
        super().__init__({"i": In(stream.Signature(row)), "o": Out(stream.Signature(feature))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        arithmetic, turns = self._arithmetic, len(self._arithmetic.constants)

        busy, moves, turn_ends, row_ends = Signal(), Signal(), Signal(), Signal()
        phase = Counter(m, arithmetic.phases, moves, name="phase")
        turn = Counter(m, turns, turn_ends, name="turn")
        channel = Counter(m, self._channels, turn_ends, name="channel")
        row = Counter(m, arithmetic.rows, row_ends, name="row")
        m.d.comb += [
            self.i.ready.eq(~busy),
            moves.eq(busy & ~(phase.last & row.last & self.o.valid)),
            turn_ends.eq(moves & phase.last),
            row_ends.eq(turn_ends & turn.last),
        ]
        readings = Signal(data.ArrayLayout(READING, self._channels), reset_less=True)
        with m.If(~busy):
            m.d.sync += [busy.eq(self.i.valid), readings.eq(self.i.p.readings)]
        with m.If(row_ends):
            m.d.sync += busy.eq(0)

        depth = max(2, turns)
        m.submodules.constants = rom = memory.Memory(
            shape=arithmetic.constant, depth=depth, init=arithmetic.constants
        )
        m.submodules.states = ram = memory.Memory(shape=arithmetic.state, depth=depth, init=[])
        constants, read, write = rom.read_port(), ram.read_port(), ram.write_port()
        old = Signal(arithmetic.state)
        m.d.comb += [port.addr.eq(turn.value) for port in (constants, read, write)]
        m.d.comb += [old.eq(Mux(row.first, 0, read.data)), write.en.eq(turn_ends)]
        now = Turn(phase.value, row, readings, row_ends, channel.value, constants.data, old)
        feature = arithmetic.update(m, now, write.data)

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(turn_ends & row.last):
            m.d.sync += [self.o.valid.eq(1), self.o.p.feature.eq(feature)]
        return m
