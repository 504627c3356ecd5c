"""The record encoder. Twin: `golden.encoder`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.compressor import tree_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.hamming import accumulate_distance
from hdloom.rtl.lfsr import Lfsr
from hdloom.rtl.pipeline import Timeline, ceil_div, delay, index, require_positive, wire
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, tile, to_bits
from hdloom.rtl.reducer import without_padding
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.skid import SkidQueue


@dataclass(frozen=True, kw_only=True)
class EncoderShape:
    """An encoder's sizes and folding, and so the layout of its memories.

    A pass works out a group of `dims` dimensions against one plane, `lanes` features per cycle.
    A group whose dimensions flip at different levels takes a pass for each of those levels.
    """

    features: int
    segments: tuple[int, ...]
    """For each level, how many dimensions flip above it. Dimensions are in that order."""
    id_seed: int | None
    """The seed of the LFSR that makes the IDs, or `None` to keep them in RAM."""
    scattered: bool = False
    """True if dimensions are not sorted by flip level. Each then makes its own plane."""
    tasks: int = 1
    beat: int
    lanes: int
    dims: int
    spram: tuple[str, ...] = ()
    """The names of the memories to put in SPRAM."""

    def __post_init__(self) -> None:
        require_positive(features=self.features, dim=self.dim, dims=self.dims, tasks=self.tasks)
        if len(self.segments) < 2:
            raise ValueError(f"levels must be at least 2, not {len(self.segments)}")

    @property
    def dim(self) -> int:
        return sum(self.segments)

    @property
    def level_bits(self) -> int:
        return (len(self.segments) - 1).bit_length()

    @property
    def one_plane(self) -> bool:
        """Whether the sample is its own only plane, so that no pass needs a schedule."""
        return self.segments[1:] == (0,)

    @property
    def planes(self) -> int:
        """How many planes of comparisons with a level are made in each pass."""
        return 0 if self.one_plane else self.dims if self.scattered else 1

    @property
    def cycles(self) -> int:
        return self.replay.cycles

    @cached_property
    def schedule(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The group and the level of each pass."""
        ends = np.cumsum([self.dim] if self.scattered else self.segments)
        starts = np.union1d(np.arange(0, self.dim, self.dims), ends[ends < self.dim])
        return starts // self.dims, np.searchsorted(ends, starts, side="right")

    @cached_property
    def replay(self) -> ReplayShape:
        return ReplayShape(
            size=self.features,
            element_bits=self.level_bits,
            beat=self.beat,
            lanes=self.lanes,
            passes=len(self.schedule[0]),
        )

    @property
    def memories(self) -> dict[str, RamShape]:
        passes, sizes = self.replay.passes, {}
        sizes["thresholds"] = 0, self.dims * self.features.bit_length(), passes
        if not self.one_plane:
            sizes["schedule"] = 1, self.planes * self.level_bits + 1, passes
        if self.id_seed is None:
            sizes["ids"] = 2, self.dims * self.lanes, passes * self.replay.words
        return {name: RamShape(*size, spram=name in self.spram) for name, size in sizes.items()}

    def images(
        self,
        thresholds: NDArray[np.integer],
        ids: Image | None,
        order: NDArray[np.integer] | None = None,
    ) -> dict[str, Image]:
        """Memory contents, from each dimension's threshold and its ID bit for each feature.

        If they are `scattered`, `order` says which dimension goes to each place.
        """
        groups, levels = self.schedule
        bits = self.features.bit_length()
        flips = np.repeat(np.arange(len(self.segments)), self.segments)
        if order is not None:
            flips, thresholds = flips[order], thresholds[order]
            ids = None if ids is None else ids[order]
        flips = tile(flips[None], 1, self.dims)[0, groups]
        levels = flips if self.scattered else levels[:, None]
        # A count exceeds its threshold when adding the threshold's complement carries. The
        # dimensions that a pass does not own add zero, and never do.
        complements = tile((1 << bits) - 1 - thresholds[None], 1, self.dims)[0, groups]
        images = {"thresholds": to_bits(complements * (flips == levels), bits)}
        if not self.one_plane:
            ends_group = np.append(groups[1:] != groups[:-1], True)
            images["schedule"] = np.column_stack([to_bits(levels, self.level_bits), ends_group])
        if ids is not None:
            tiles = tile(ids, self.dims, self.lanes)[groups]
            images["ids"] = tiles.reshape(-1, self.dims * self.lanes)
        return images

    def pipeline(self, family: Family) -> int:
        """Cycles from a pass's last step to its bits."""
        return self.replay.latency + (not self.one_plane) + tree_latency(self.lanes, family) + 1

    def latency(self, family: Family) -> int:
        """Cycles from a lone sample's last word in to its last word out."""
        return self.replay.tail + self.pipeline(family) + SkidQueue.latency


class Encoder(wiring.Component):
    """Turns a sample's levels into its hypervector.

        query[j] = popcount(ids[j] ^ (levels > flip[j])) > threshold[j]

    Ports: `i` takes `beat` levels per word, and the sample's `task` with every word. `o` gives
    `dims` bits per word, zero past the last dimension, and that task. `load` writes the memories.
    Throughput: one sample per `shape.cycles`.
    """

    def __init__(
        self, shape: EncoderShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        self.latency = shape.latency(family)
        task = index(shape.tasks)
        beat = {"levels": shape.replay.beat * shape.level_bits, "task": task}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(beat))),
                "o": Out(stream.Signature(data.StructLayout({"bits": shape.dims, "task": task}))),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        rams = RamBank(m, shape.memories, self._images, self.load, family)
        m.submodules.replay = replay = Replay(shape.replay, tags=shape.tasks, family=family)
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(),
            pipeline=shape.pipeline(family),
            interval=shape.replay.words,
            family=family,
        )
        replay.feed(m, self.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += replay.go.eq(queue.go)

        # The cycles, after a step, in which its word is played, compared, counted and summed.
        at = Timeline(m, replay.step, name="step")
        played = shape.replay.latency
        compared = played + (not shape.one_plane)
        summed = shape.pipeline(family)
        counted = summed - 1

        def for_each_pass(name: str, *, due: int) -> Signal:
            step = at[due - Ram.latency]
            return rams.scan(name, step.valid & step.last_word)

        planes, ends_group = [replay.word], Const(1)
        if not shape.one_plane:
            entry = for_each_pass("schedule", due=played)
            levels = (entry.word_select(n, shape.level_bits) for n in range(shape.planes))
            planes = [delay(m, self._plane(m, replay.word, each), name="plane") for each in levels]
            ends_group = entry[-1]

        if shape.id_seed is None:
            word = rams.scan("ids", at[compared - Ram.latency].valid)
            ids = [word.word_select(n, shape.lanes) for n in range(shape.dims)]
        else:
            ids = self._lfsr_ids(m, at, compared, ends_group, shape.id_seed)

        early = family.threshold_latency
        complements = for_each_pass("thresholds", due=counted - early)
        complements = delay(m, complements, early, name="complements")
        bits = shape.features.bit_length()
        carries = Cat(
            accumulate_distance(
                m,
                planes[n % len(planes)],
                column,
                step=at[counted],
                start=complements.word_select(n, bits),
                bits=bits + 1,
                family=family,
            )[-1]
            for n, column in enumerate(ids)
        )

        pass_done = at[summed].valid & at[summed].last_word
        group_done = delay(m, ends_group, summed - played, name="ends_group")
        earlier = Signal(shape.dims)
        if shape.replay.passes > ceil_div(shape.dim, shape.dims):
            with m.If(pass_done):
                m.d.sync += earlier.eq(Mux(group_done, 0, queue.i.p.bits))
        m.d.comb += [
            queue.i.valid.eq(pass_done & group_done),
            queue.i.p.bits.eq(earlier | carries),
            queue.i.p.task.eq(at[summed].tag),
        ]
        return m

    def _plane(self, m: Module, levels: Value, level: Value) -> Value:
        """Which features lie above `level`, worked out a bit of the levels at a time."""
        above = Const(0, self._shape.lanes)
        for n, bit in enumerate(level):
            bits = wire(m, levels[n :: len(level)], name=f"level_bit{n}")
            above = wire(m, Mux(bit, bits & above, bits | above), name="above")
        return above

    def _lfsr_ids(
        self, m: Module, at: Timeline, compared: int, ends_group: Value, seed: int
    ) -> list[Value]:
        """`ids[j][i] = s[i + j]`: one window serves every dimension of a group, each a bit on."""
        shape, folded = self._shape, self._shape.replay.words > 1
        width, step = shape.lanes + shape.dims - 1, at[compared - folded]
        m.submodules.group_ids = lfsr = Lfsr(width=width, step=shape.dims, seed=seed)
        if not folded:
            ends_group = delay(m, ends_group, name="ids_done")
        m.d.comb += [
            lfsr.en.eq(step.valid & step.last_word & ends_group),
            lfsr.restart.eq(step.last_pass),
        ]
        if folded:
            group, lfsr = lfsr, Lfsr(width=width, step=shape.lanes)
            m.submodules.word_ids = lfsr
            m.d.comb += [
                lfsr.en.eq(step.valid),
                lfsr.restart.eq(step.first_word),
                lfsr.start.eq(group.window),
            ]
        columns = (lfsr.window[n : n + shape.lanes] for n in range(shape.dims))
        return [without_padding(m, ids, shape.features, at[compared].last_word) for ids in columns]
