"""A wired encoder and a wired memory, as one pipeline with no RAM. Twin: `golden.wired`."""

from dataclasses import dataclass
from itertools import accumulate

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.compressor import Heights, compress, plan_tree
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
from hdloom.rtl.skid import QuickQueue
from hdloom.rtl.tournament import Leader, nearest, rounds
from hdloom.rtl.wired_encoder import Wiring

_GATHER_CYCLES = 2


@dataclass(frozen=True, kw_only=True)
class WiredShape:
    """A wired classifier's contents and folding. Dimension j counts against class j mod C."""

    wiring: Wiring
    row_counts: tuple[int, ...]
    """How many of the classes each task has, in turn."""
    offsets: tuple[int, ...] = ()
    """If given, a number up to `class_bits` for each class, which is added to its distance."""
    beat: int
    """Levels in a word of the input."""
    depth: int
    """Steps of logic between registers: 1 for the fastest clock, or many for the least latency."""
    radix: int
    """Rows that meet in each round of the argmin. More take fewer rounds, and more comparators."""

    def __post_init__(self) -> None:
        require_positive(beat=self.beat, depth=self.depth)
        if self.beat > self.wiring.features:
            raise ValueError(
                f"a beat of {self.beat} is more than the {self.wiring.features} features"
            )
        if self.radix not in (2, 4, 8, 16):
            raise ValueError(f"radix must be 2, 4, 8 or 16, not {self.radix}")

    @property
    def cycles(self) -> int:
        """From one sample to the next, at full rate: one for each word of the input."""
        return ceil_div(self.wiring.features, self.beat)

    @property
    def memories(self) -> dict[str, RamShape]:
        return {}

    @property
    def class_bits(self) -> int:
        """The most dimensions that count against one class."""
        return ceil_div(len(self.wiring.luts), sum(self.row_counts))

    @property
    def distance(self) -> range:
        """What a distance can be. With several tasks, the last is that of a row that one lacks."""
        return range(
            self.class_bits * (1 + bool(self.offsets)) + 1 + (len(set(self.row_counts)) > 1)
        )

    @property
    def rounds(self) -> list[int]:
        """How many rows enter each round of the argmin."""
        return rounds(max(self.row_counts), self.radix)

    @property
    def result(self) -> data.StructLayout:
        return data.StructLayout({"row": index(max(self.row_counts)), "distance": self.distance})

    @property
    def heights(self) -> Heights:
        """The columns of a class's compressor tree: its dimensions, and the bits of any offset."""
        if not self.offsets:
            return (self.class_bits,)
        return self.class_bits + 1, *[1] * (self.class_bits.bit_length() - 1)

    def tree_levels(self, family: Family) -> int:
        return len(plan_tree(self.heights, family))

    def pipeline(self, family: Family) -> int:
        """Cycles from a sample's last word to its result, before any queue."""
        gathered, tasks = self.cycles > 1, len(self.row_counts) > 1
        steps = (not gathered) + self.wiring.steps + self.tree_levels(family) + tasks
        steps += 2 * len(self.rounds)
        return gathered * _GATHER_CYCLES + steps // (self.depth * family.levels_per_stage)

    def latency(self, family: Family) -> int:
        """Cycles from a sample's last word to its result."""
        return pipeline + QuickQueue.latency if (pipeline := self.pipeline(family)) else 1


class WiredClassifier(wiring.Component):
    """Classifies one sample for each `shape.cycles` words, which may be one on every cycle.

        levels ─▶ comparators ─▶ a table a dimension ─▶ a popcount a class ─▶ argmin ─▶ queue

    Ports: `i` takes `beat` levels per word, and the sample's `task` with every word. `o` gives the
    nearest `row` (the lowest on a tie) and its `distance`. `query` and `distances` show each
    sample's. `load` has nothing to write: the model is the logic.
    """

    def __init__(self, shape: WiredShape, *, family: Family = GENERIC) -> None:
        self._shape, self._family = shape, family
        self.latency = shape.latency(family)
        beat = {
            "levels": shape.beat * shape.wiring.level_bits,
            "task": index(len(shape.row_counts)),
        }
        distances = max(shape.row_counts) * shape.result["distance"].width

        def shown(**fields: int) -> wiring.Member:
            return Out(stream.Signature(data.StructLayout(fields), always_ready=True))

        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(beat))),
                "o": Out(stream.Signature(shape.result)),
                "query": shown(bits=len(shape.wiring.luts)),
                "distances": shown(rows=distances),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        cuts = Cuts(shape.depth * family.levels_per_stage)
        levels, started = self._gather(m, cuts)
        at = Timeline(m, started, name="sample")

        query = shape.wiring.query(m, levels, cuts, family)
        m.d.comb += [self.query.valid.eq(at[cuts.cycles].valid), self.query.p.eq(query)]

        distances = self._count(m, query, cuts)
        if len(shape.row_counts) > 1:
            distances = self._choose(m, distances, at[cuts.cycles].task, cuts)
        width = len(self.o.p.distance)
        distances = [Cat(each, Const(0, width))[:width] for each in distances]
        m.d.comb += [
            self.distances.valid.eq(at[cuts.cycles].valid),
            self.distances.p.eq(Cat(distances)),
        ]

        leader = nearest(m, distances, shape.radix, cuts)
        self._deliver(m, leader, at[cuts.cycles].valid)
        return m

    def _gather(self, m: Module, cuts: Cuts) -> tuple[Value, data.View]:
        """A whole sample's levels, and its `valid` and `task` from which `cuts` count their cycles."""
        shape, accepted = self._shape, self.i.valid & self.i.ready
        whole = Signal(data.StructLayout({"valid": 1, "task": len(self.i.p.task)}))
        ends = accepted & Counter(m, shape.cycles, accepted, name="beat").last
        m.d.comb += [whole.valid.eq(ends), whole.task.eq(self.i.p.task)]
        if shape.cycles == 1:
            return next(cuts)(m, self.i.p.levels, name="levels"), whole
        # It shifts a cycle behind the handshake, so that its enable comes straight from a flip-flop.
        arrived = delay(m, self.i.p.levels, name="arrived")
        levels = Signal(shape.cycles * len(arrived), reset_less=True)
        with m.If(delay(m, accepted, name="shift")):
            m.d.sync += levels.eq(Cat(levels[len(arrived) :], arrived))
        return levels, Timeline(m, whole, name="gathered")[_GATHER_CYCLES]

    def _count(self, m: Module, query: Value, cuts: Cuts) -> list[Value]:
        """The distance of each class."""
        shape, classes = self._shape, sum(self._shape.row_counts)
        bits = [*query, *[Const(0)] * (-len(query) % classes)]
        levels = [next(cuts) for _ in range(shape.tree_levels(self._family))]
        counts = []
        for n in range(classes):
            offset = [*Const(shape.offsets[n], len(shape.heights))] if shape.offsets else []
            ones = wire(m, Cat(bits[n::classes], offset[:1]), name=f"class{n}")
            counts.append(compress(m, [ones, *offset[1:]], self._family, levels))
        return counts

    def _choose(self, m: Module, counts: list[Value], task: Value, cuts: Cuts) -> list[Value]:
        """The distance of each of a task's rows."""
        shape, cut = self._shape, next(cuts)
        tasks = list(zip(accumulate(shape.row_counts, initial=0), shape.row_counts, strict=False))
        absent = Const(shape.distance[-1], shape.distance)
        choices = (
            [counts[first + row] if row < rows else absent for first, rows in tasks]
            for row in range(max(shape.row_counts))
        )
        return [cut(m, select(task, each), name="distance") for each in choices]

    def _deliver(self, m: Module, leader: Leader, valid: Value) -> None:
        """Give the result to `o`, and hold `i` back while that stalls."""
        result = Cat(
            leader.row[: len(self.o.p.row)], Const(0, int(not len(leader.row))), leader.distance
        )
        if pipeline := self._shape.pipeline(self._family):
            m.submodules.queue = queue = QuickQueue(
                self.o.p.shape(),
                pipeline=pipeline,
                interval=self._shape.cycles,
                family=self._family,
            )
            wiring.connect(m, queue.o, wiring.flipped(self.o))
            m.d.comb += [self.i.ready.eq(queue.go), queue.i.valid.eq(valid), queue.i.p.eq(result)]
            return
        held = Signal(len(result), reset_less=True)
        m.d.comb += [self.i.ready.eq(self.o.ready | ~self.o.valid), self.o.p.eq(held)]
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(valid), held.eq(result)]
