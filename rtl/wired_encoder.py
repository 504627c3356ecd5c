"""The wired encoder. Twin: `golden.wired`."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amaranth import Cat, Const, Module, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import (
    Counter,
    Cuts,
    Timeline,
    ceil_div,
    delay,
    index,
    require_positive,
    select,
    wire,
)
from hdloom.rtl.ram import LOAD, RamShape
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.skid import SkidQueue


class Comparison(NamedTuple):
    """Whether a feature's level exceeds a threshold."""

    feature: int
    threshold: int


class Lut(NamedTuple):
    """One dimension: the bit of `table` whose number its four `pins` spell, first pin lowest."""

    table: int
    pins: tuple[Comparison, ...]


def _exceeds(level: Value, threshold: int) -> Value:
    """In gates, so that no tool spends a carry chain on it."""
    result = Const(0)
    for place, bit in enumerate(level):
        result = bit & result if threshold >> place & 1 else bit | result
    return result


@dataclass(frozen=True, kw_only=True)
class Wiring:
    """The look-up tables of a wired encoder, and the size of the samples that they look at."""

    features: int
    level_bits: int
    luts: tuple[Lut, ...]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Those that some table uses."""
        return sorted({pin for lut in self.luts for pin in lut.pins})

    @property
    def steps(self) -> int:
        """Of logic, from levels to query. A level of one bit needs no comparator."""
        return 1 + (self.level_bits > 1)

    def query(self, m: Module, levels: Value, cuts: Cuts, family: Family) -> Value:
        """The whole query, `steps` steps after a whole sample."""
        above = Cat(
            _exceeds(levels.word_select(feature, self.level_bits), threshold)
            for feature, threshold in self.comparisons
        )
        above = (next(cuts) if self.level_bits > 1 else wire)(m, above, name="above")
        bit_of = dict(zip(self.comparisons, above, strict=True))
        bits = [
            family.look_up(m, table, [bit_of[pin] for pin in pins]) for table, pins in self.luts
        ]
        return next(cuts)(m, Cat(bits), name="bits")


@dataclass(frozen=True, kw_only=True)
class WiredEncoderShape:
    """A sample arrives `beat` levels at a time, and its query leaves `dims` bits at a time."""

    wiring: Wiring
    tasks: int = 1
    beat: int
    dims: int

    def __post_init__(self) -> None:
        require_positive(dims=self.dims, tasks=self.tasks)

    @cached_property
    def replay(self) -> ReplayShape:
        """The sample is held for a pass for each word of the query."""
        features, passes = self.wiring.features, ceil_div(len(self.wiring.luts), self.dims)
        bits = self.wiring.level_bits
        return ReplayShape(
            size=features, element_bits=bits, beat=self.beat, lanes=features, passes=passes
        )

    @property
    def cycles(self) -> int:
        return self.replay.cycles

    @property
    def memories(self) -> dict[str, RamShape]:
        return {}

    def pipeline(self, family: Family) -> int:
        """Cycles from a pass to its bits."""
        looked_up = self.wiring.steps // family.levels_per_stage
        return self.replay.latency + looked_up + (self.replay.passes > 1)

    def latency(self, family: Family) -> int:
        """Cycles from a lone sample's last word in to its last word out."""
        return self.replay.tail + self.pipeline(family) + SkidQueue.latency


class WiredEncoder(wiring.Component):
    """Turns a sample's levels into its hypervector, with one look-up table for each dimension.

    Ports: `i` takes `beat` levels per word, and the sample's `task` with every word. `o` gives
    `dims` bits per word, zero past the last dimension, and that task. `load` has nothing to write.
    Throughput: one sample per `shape.cycles`.
    """

    def __init__(self, shape: WiredEncoderShape, *, family: Family = GENERIC) -> None:
        self._shape, self._family = shape, family
        self.latency = shape.latency(family)
        task = index(shape.tasks)
        beat = {"levels": shape.replay.beat * shape.wiring.level_bits, "task": task}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(beat))),
                "o": Out(stream.Signature(data.StructLayout({"bits": shape.dims, "task": task}))),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family, passes = self._shape, self._family, self._shape.replay.passes
        m.submodules.replay = replay = Replay(shape.replay, tags=shape.tasks, family=family)
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=shape.pipeline(family), interval=1, family=family
        )
        replay.feed(m, self.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += replay.go.eq(queue.go)

        at, done = Timeline(m, replay.step, name="step"), shape.pipeline(family)
        bits = shape.wiring.query(m, replay.word, Cuts(family.levels_per_stage), family)
        if passes > 1:
            word = Counter(m, passes, at[done - 1].valid, name="word")
            words = [bits[n * shape.dims :][: shape.dims] for n in range(passes)]
            bits = delay(m, select(word.value, words), name="word_bits")
        m.d.comb += [
            queue.i.valid.eq(at[done].valid),
            queue.i.p.bits.eq(bits),
            queue.i.p.task.eq(at[done].tag),
        ]
        return m
