"""The associative memory. Twin: `golden.associative_memory`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.argmin import ArgMin, argmin_latency, match_layout
from hdloom.rtl.compressor import tree_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.hamming import accumulate_distance
from hdloom.rtl.pipeline import Counter, Timeline, ceil_div, delay, index, require_positive
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, tile, to_bits
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.skid import SkidQueue
from hdloom.rtl.task_key import TaskKey


@dataclass(frozen=True, kw_only=True)
class SearchShape:
    """An associative memory's sizes and folding, and so the layout of its memories.

    A pass compares the query with `parallel` rows, `lanes` dimensions per cycle.
    """

    dim: int
    rows: int
    tasks: int = 1
    """With one task there is no key unit, and the rows are stored unbound."""
    ragged: bool = False
    """Whether some tasks use fewer rows than others."""
    planes: int = 1
    """Bits in a weight. Each plane takes a pass, and counts half as much as the one before."""
    offsets: bool = False
    """Whether each row of each task has a number, up to `dim`, that is added to its distance."""
    rows_memory: tuple[str, int] = "rows", 3
    """The name of the memory of rows, and its number on the `load` port."""
    beat: int
    lanes: int
    parallel: int
    spram: tuple[str, ...] = ()
    """The names of the memories to put in SPRAM."""

    def __post_init__(self) -> None:
        require_positive(dim=self.dim, rows=self.rows, tasks=self.tasks, parallel=self.parallel)
        if self.parallel > self.rows:
            raise ValueError(
                f"cannot search {self.parallel} rows at once when there are {self.rows}"
            )

    @property
    def absent(self) -> int:
        """The distance of a row that must not win."""
        return self.dim * ((1 << self.planes) - 1 + self.offsets) + 1

    @property
    def cycles(self) -> int:
        """From one query to the next, at full rate."""
        return self.replay.cycles

    @cached_property
    def replay(self) -> ReplayShape:
        passes = ceil_div(self.rows, self.parallel) * self.planes
        return ReplayShape(size=self.dim, beat=self.beat, lanes=self.lanes, passes=passes)

    @property
    def pass_bits(self) -> int:
        return (self.replay.passes - 1).bit_length()

    @property
    def memories(self) -> dict[str, RamShape]:
        rows, number = self.rows_memory
        sizes = {rows: (number, self.parallel * self.lanes, self.replay.passes * self.replay.words)}
        if self.offsets:
            sizes["offsets"] = (
                6,
                self.parallel * self.dim.bit_length(),
                self.tasks << self.pass_bits,
            )
        if self.ragged:
            sizes["row_counts"] = 4, self.rows.bit_length(), self.tasks
        return {name: RamShape(*size, spram=name in self.spram) for name, size in sizes.items()}

    def images(
        self,
        rows: Image,
        row_counts: NDArray[np.integer],
        offsets: NDArray[np.integer] | None = None,
    ) -> dict[str, Image]:
        """Memory contents, from `([planes,] rows, dim)` bits, and each task's row count and offsets."""
        planes = [
            tile(plane, self.parallel, self.lanes)
            for plane in rows.reshape(-1, self.rows, self.dim)
        ]
        images = {
            self.rows_memory[0]: np.stack(planes, axis=1).reshape(-1, self.parallel * self.lanes)
        }
        if self.ragged:
            images["row_counts"] = to_bits(row_counts, self.rows.bit_length())
        if offsets is not None:
            groups = tile(offsets, 1, self.parallel << self.pass_bits).reshape(-1, self.parallel)
            images["offsets"] = to_bits(groups, self.dim.bit_length())
        return images

    def pipeline(self, family: Family) -> int:
        """Cycles from a search's last step to its match."""
        summed = self.replay.latency + tree_latency(self.lanes, family) + 1
        return summed + 1 + argmin_latency(self.rows, self.parallel)

    def latency(self, family: Family) -> int:
        """Cycles from a lone query's last word to its match."""
        keyed = TaskKey.latency if self.tasks > 1 else 0
        return keyed + self.replay.tail + self.pipeline(family) + SkidQueue.latency


class AssociativeMemory(wiring.Component):
    """Finds the row nearest to a query, among those that its task uses.

        distance[j] = popcount(rows[j] ^ key[task] ^ query) + offset[task][j]

    Ports: `i` takes `beat` bits of the query per word, and its `task` with every word. `o` gives
    the nearest `row` (the lowest on a tie), its `distance` and the `runner_up`'s distance.
    `distances` shows those of each pass. `load` writes the memories.
    Throughput: one query per `shape.replay.cycles`.
    """

    def __init__(
        self, shape: SearchShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        self.latency = shape.latency(family)
        beat = data.StructLayout({"bits": shape.replay.beat, "task": index(shape.tasks)})
        distances = data.StructLayout({"rows": shape.parallel * shape.absent.bit_length()})
        super().__init__(
            {
                "i": In(stream.Signature(beat)),
                "o": Out(stream.Signature(match_layout(shape.rows, shape.absent))),
                "distances": Out(stream.Signature(distances, always_ready=True)),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        rams = RamBank(m, shape.memories, self._images, self.load, family)
        m.submodules.replay = replay = Replay(shape.replay, tags=shape.tasks, family=family)
        m.submodules.argmin = argmin = ArgMin(
            rows=shape.rows, lanes=shape.parallel, absent=shape.absent
        )
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(),
            pipeline=shape.pipeline(family),
            interval=shape.replay.words * shape.replay.passes,
            family=family,
        )
        if shape.tasks > 1:
            m.submodules.key = key = TaskKey(dim=shape.dim, lanes=shape.beat, tasks=shape.tasks)
            wiring.connect(m, wiring.flipped(self.i), key.i)
        replay.feed(m, key.o if shape.tasks > 1 else self.i)
        wiring.connect(m, argmin.o, queue.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += replay.go.eq(queue.go)

        # The cycles, after a step, in which its word is compared, counted, summed and ranked.
        at = Timeline(m, replay.step, name="step")
        compared = shape.replay.latency
        counted = compared + tree_latency(shape.lanes, family)
        summed, ranked = counted + 1, counted + 2

        pass_done = at[counted].valid & at[counted].last_word
        plane = Counter(m, shape.planes, pass_done, name="plane")
        group_done, first_row = pass_done & plane.last, Signal(index(shape.rows))
        first_group = Signal(init=1)
        with m.If(group_done):
            m.d.sync += [
                first_row.eq(Mux(at[counted].last_pass, 0, first_row + shape.parallel)),
                first_group.eq(at[counted].last_pass),
            ]
        if shape.ragged:
            row_count = rams.read("row_counts", at[counted - Ram.latency].tag)

        def unused(lane: int) -> Value:
            if shape.ragged:
                return delay(m, first_row + lane >= row_count, name="unused")
            return at[summed].last_pass if 0 < shape.rows % shape.parallel <= lane else Const(0)

        if shape.offsets:
            early = at[counted - Ram.latency]
            group = Counter(m, shape.replay.passes, early.valid & early.last_word, name="group")
            task = early.tag if shape.tasks > 1 else 0
            offsets = rams.read("offsets", Cat(group.value[: shape.pass_bits], task))

        word = rams.scan(shape.rows_memory[0], at[compared - Ram.latency].valid)
        for lane, ranking in enumerate(argmin.i.p.distances):
            row = word.word_select(lane, shape.lanes)
            start = Signal.like(ranking, name=f"start{lane}")
            distance = accumulate_distance(
                m, replay.word, row, step=at[counted], start=start, bits=len(ranking), family=family
            )
            offset = offsets.word_select(lane, shape.dim.bit_length()) if shape.offsets else 0
            m.d.comb += start.eq(Mux(plane.first, offset, distance << 1))
            distance = Mux(unused(lane), shape.absent, distance)
            m.d.comb += ranking.eq(delay(m, distance, name=f"distance{lane}"))

        m.d.comb += [
            argmin.i.valid.eq(delay(m, group_done, ranked - counted, name="ranking", reset=True)),
            argmin.i.p.first_row.eq(delay(m, first_row, ranked - counted, name="first_row")),
            argmin.i.p.first.eq(delay(m, first_group, ranked - counted, name="first_group")),
            argmin.i.p.last.eq(at[ranked].last_pass),
            self.distances.valid.eq(argmin.i.valid),
            self.distances.p.rows.eq(argmin.i.p.distances),
        ]
        return m
