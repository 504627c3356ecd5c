"""The similarity of symbols, and nearest-codebook search. Twin: `golden.codebook`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.argmin import ArgMin, argmin_latency, match_layout
from hdloom.rtl.compressor import compress, compress_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.phasor import check_phase_bits, cosines, elements, look_up, planes
from hdloom.rtl.pipeline import Counter, Timeline, delay, require_positive
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, fold, to_bits
from hdloom.rtl.reducer import Reducer, accumulate
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.skid import SkidQueue


@dataclass(frozen=True, kw_only=True)
class SymbolShape:
    """Symbols of `dim` phases, compared `lanes` at a time."""

    dim: int
    lanes: int
    bits: int
    table_bits: int

    def __post_init__(self) -> None:
        require_positive(dim=self.dim, lanes=self.lanes)
        check_phase_bits(self.bits)
        if not 2 <= self.table_bits <= 12:
            raise ValueError(f"a similarity's table has 2 to 12 bits, not {self.table_bits}")

    @property
    def perfect(self) -> int:
        """The similarity of equal symbols. A distance is how far one falls short of this."""
        return int(self.dim * (2 ** (self.table_bits - 1) - 1))

    def pipeline(self, family: Family) -> int:
        """Cycles from the last phases to the distance."""
        return 2 + compress_latency((self.lanes,) * self.table_bits, family) + 1

    def distance(self, m: Module, at: Timeline, a: Value, b: Value, family: Family) -> Signal:
        """Sum `1 − cos(a − b)`, to which lanes with zero in both add nothing."""
        table = cosines(self.bits, self.table_bits)
        table = [table[0] - cosine for cosine in table]
        shortfalls = [
            look_up(m, delay(m, (x - y)[: self.bits], name="apart"), table, self.table_bits)
            for x, y in zip(elements(a, self.bits), elements(b, self.bits), strict=True)
        ]
        term = compress(m, planes(m, shortfalls, name="shortfall"), family)
        bits = (2 * self.perfect + 1).bit_length()
        return accumulate(m, term, step=at[self.pipeline(family) - 1], start=0, bits=bits)


class Similarity(Reducer):
    """The sum of the cosines of the differences between two symbols, in the table's units.

    Ports: `i` takes `lanes` phases of each symbol per word; `o` gives one signed sum per pair.
    Latency: `latency` cycles after the last word. Throughput: 1 word per cycle.
    """

    def __init__(self, shape: SymbolShape, *, family: Family = GENERIC) -> None:
        self._shape = shape
        super().__init__(
            size=shape.dim,
            lanes=shape.lanes,
            fields={"a": shape.bits, "b": shape.bits},
            result=data.StructLayout({"similarity": range(-shape.perfect, shape.perfect + 1)}),
            pipeline=shape.pipeline(family) + 1,
            family=family,
        )

    def reduce(self, m: Module, at: Timeline, **fields: Value) -> Value:
        distance = self._shape.distance(m, at, fields["a"], fields["b"], self._family)
        return delay(m, self._shape.perfect - distance, name="similarity")


@dataclass(frozen=True, kw_only=True)
class CodebookShape(SymbolShape):
    """A pass compares the symbol, which arrives `beat` phases at a time, with one row."""

    rows: int
    beat: int

    @property
    def replay(self) -> ReplayShape:
        return ReplayShape(
            size=self.dim,
            element_bits=self.bits,
            beat=self.beat,
            lanes=self.lanes,
            passes=self.rows,
        )

    @property
    def result(self) -> data.StructLayout:
        return match_layout(self.rows, 2 * self.perfect + 1)

    @property
    def memories(self) -> dict[str, RamShape]:
        return {"codebook": RamShape(4, self.lanes * self.bits, self.rows * self.replay.words)}

    def latency(self, family: Family) -> int:
        """Cycles from a lone symbol's last word to its match."""
        summed = self.replay.tail + self.replay.latency + self.pipeline(family)
        return summed + argmin_latency(self.rows, 1) + SkidQueue.latency

    def images(self, rows: NDArray[np.integer]) -> dict[str, Image]:
        return {"codebook": to_bits(fold(rows, 1, self.lanes), self.bits)}


class Codebook(wiring.Component):
    """Finds the row that is most similar to a symbol.

    Ports: `i` takes `beat` phases per word. `o` gives the nearest `row` (the lowest on a tie), its
    `distance` and the `runner_up`'s. `distances` shows each row's. `load` writes the rows.
    Throughput: one symbol per `shape.replay.cycles`.
    """

    def __init__(
        self, shape: CodebookShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        self._summed = shape.replay.latency + shape.pipeline(family)
        self._pipeline = self._summed + argmin_latency(shape.rows, 1)
        self.latency = shape.latency(family)
        distances = data.StructLayout({"rows": shape.result["distance"].shape})
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"phases": shape.beat * shape.bits}))),
                "o": Out(stream.Signature(shape.result)),
                "distances": Out(stream.Signature(distances, always_ready=True)),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        rams = RamBank(m, shape.memories, self._images, self.load, family)
        m.submodules.replay = replay = Replay(shape.replay, tags=1, family=family)
        m.submodules.argmin = argmin = ArgMin(
            rows=shape.rows, lanes=1, absent=2 * shape.perfect + 1
        )
        m.submodules.queue = queue = SkidQueue(
            shape.result,
            pipeline=self._pipeline,
            interval=shape.rows * shape.replay.words,
            family=family,
        )
        replay.feed(m, self.i)
        wiring.connect(m, argmin.o, queue.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        at, played = Timeline(m, replay.step, name="step"), shape.replay.latency
        row = rams.scan("codebook", at[played - Ram.latency].valid)
        distance = shape.distance(m, at.later(played), replay.word, row, family)
        summed = at[self._summed]
        m.d.comb += [
            replay.go.eq(queue.go),
            argmin.i.valid.eq(summed.valid & summed.last_word),
            argmin.i.p.distances.eq(distance),
            argmin.i.p.first_row.eq(Counter(m, shape.rows, argmin.i.valid, name="row").value),
            argmin.i.p.first.eq(summed.first_pass),
            argmin.i.p.last.eq(summed.last_pass),
            self.distances.valid.eq(argmin.i.valid),
            self.distances.p.eq(distance),
        ]
        return m
