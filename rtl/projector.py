"""From a vector of bits to a symbol. Twin: `golden.projector`."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from amaranth import Cat, Const, Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.compressor import Heights, compress, compress_latency, tree_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.hamming import accumulate_distance
from hdloom.rtl.lfsr import Lfsr
from hdloom.rtl.pipeline import Timeline, delay, index
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, to_bits
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.skid import SkidQueue


@dataclass(frozen=True, kw_only=True)
class ProjectorShape:
    """A pass makes one of `dim` phases from all of the `inputs`, `lanes` of them per cycle."""

    inputs: int
    dim: int
    seed: int
    scale_bits: int
    turn_bits: int
    bits: int
    tasks: int = 1
    beat: int
    lanes: int

    def __post_init__(self) -> None:
        if self.inputs % self.lanes:
            raise ValueError(f"{self.lanes} lanes do not divide {self.inputs} bits")

    @property
    def replay(self) -> ReplayShape:
        return ReplayShape(size=self.inputs, beat=self.beat, lanes=self.lanes, passes=self.dim)

    @property
    def cycles(self) -> int:
        return self.replay.cycles

    @property
    def line(self) -> data.StructLayout:
        """What takes a count to an angle."""
        return data.StructLayout({"scale": self.scale_bits, "offset": self.turn_bits})

    @property
    def memories(self) -> dict[str, RamShape]:
        return {"lines": RamShape(0, self.line.size, self.dim)}

    def images(self, scales: NDArray[np.integer], offsets: NDArray[np.integer]) -> dict[str, Image]:
        """Each offset gains half a step, so that dropping an angle's low bits rounds it."""
        raised = offsets + (1 << self.turn_bits - 1 >> self.bits)
        parts = to_bits(scales, self.scale_bits), to_bits(raised, self.turn_bits)
        return {"lines": np.hstack(parts)}

    @property
    def products(self) -> list[list[tuple[int, int]]]:
        """For each bit of an angle, the bits of a count and of a scale whose product has its weight."""
        pairs = list(product(range(self.inputs.bit_length()), range(self.scale_bits)))
        return [[each for each in pairs if sum(each) == bit] for bit in range(self.turn_bits)]

    @property
    def heights(self) -> Heights:
        """Of the columns that add up to an angle: those products, and the offset."""
        return tuple(len(pairs) + 1 for pairs in self.products)

    def pipeline(self, family: Family) -> int:
        """Cycles from a pass's last step to its phase."""
        counted = self.replay.latency + tree_latency(self.lanes, family) + 1
        return counted + 1 + compress_latency(self.heights, family)

    def latency(self, family: Family) -> int:
        """Cycles from a lone vector's last word in to its last phase out."""
        return self.replay.tail + self.pipeline(family) + SkidQueue.latency


class Projector(wiring.Component):
    """Projects a vector of bits on the rows of an LFSR's ±1 matrix, and makes a phase of each sum.

        phase[j] = popcount(row[j] ^ bits) × scale[j] + offset[j]

    Ports: `i` takes `beat` bits per word, and the sample's `task` with every word. `o` gives one phase
    per word, and that task. `load` writes the scales and offsets.
    Throughput: one vector per `shape.cycles`.
    """

    def __init__(
        self, shape: ProjectorShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        self.latency = shape.latency(family)
        task = index(shape.tasks)
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"bits": shape.beat, "task": task}))),
                "o": Out(stream.Signature(data.StructLayout({"phase": shape.bits, "task": task}))),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        played, done = shape.replay.latency, shape.pipeline(family)
        counted = played + tree_latency(shape.lanes, family)

        rams = RamBank(m, shape.memories, self._images, self.load, family)
        m.submodules.replay = replay = Replay(shape.replay, tags=shape.tasks, family=family)
        m.submodules.rows = rows = Lfsr(width=shape.lanes, step=shape.lanes, seed=shape.seed)
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=done, interval=shape.replay.words, family=family
        )
        replay.feed(m, self.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        at = Timeline(m, replay.step, name="step")
        last = at[played - 1].last_word & at[played - 1].last_pass
        m.d.comb += [rows.en.eq(at[played].valid), rows.restart.eq(delay(m, last, name="last"))]
        count = accumulate_distance(
            m,
            replay.word,
            rows.window[: shape.lanes],
            step=at[counted],
            start=0,
            bits=shape.inputs.bit_length(),
            family=family,
        )
        early = at[counted + 1 - Ram.latency]
        line = shape.line(rams.scan("lines", early.valid & early.last_word))
        columns = [
            delay(m, Cat(offset, *(count[a] & line.scale[b] for a, b in pairs)), name="products")
            for offset, pairs in zip(line.offset, shape.products, strict=True)
        ]
        angle = compress(m, columns, family)[: shape.turn_bits]
        m.d.comb += [
            replay.go.eq(queue.go),
            queue.i.valid.eq(at[done].valid & at[done].last_word),
            queue.i.p.phase.eq(Cat(Const(0, shape.bits), angle)[-shape.bits :]),
            queue.i.p.task.eq(at[done].tag),
        ]
        return m
