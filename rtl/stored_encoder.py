"""The wired encoder folded for area: its wiring is in a memory. Twin: `golden.wired`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, delay, index, require_positive
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, plain_memory, to_bits
from hdloom.rtl.skid import SkidQueue

PINS = 4


@dataclass(frozen=True, kw_only=True)
class StoredEncoderShape:
    """Each of a dimension's four pins takes a cycle, and a word of the memory."""

    features: int
    level_bits: int
    dim: int
    tasks: int = 1
    spram: tuple[str, ...] = ()
    """The names of the memories to put in SPRAM."""

    pipeline = Ram.latency + 4

    def __post_init__(self) -> None:
        require_positive(features=self.features, dim=self.dim, tasks=self.tasks)

    @property
    def pin(self) -> data.StructLayout:
        """What a pin compares, and the next four entries of its dimension's table."""
        return data.StructLayout(
            {"feature": index(self.features), "threshold": self.level_bits, "entries": PINS}
        )

    @property
    def memories(self) -> dict[str, RamShape]:
        return {"wiring": RamShape(2, self.pin.size, PINS * self.dim, "wiring" in self.spram)}

    @property
    def cycles(self) -> int:
        """It takes no levels while it reads those of a sample."""
        return self.features + PINS * self.dim + Ram.latency

    def latency(self, family: Family) -> int:
        """Cycles from a lone sample's last word in to its last word out."""
        return PINS * self.dim + self.pipeline + SkidQueue.latency

    def images(
        self,
        features: NDArray[np.integer],
        thresholds: NDArray[np.integer],
        tables: NDArray[np.integer],
    ) -> dict[str, Image]:
        """From each dimension's four features and thresholds, and its table."""
        entries = tables[:, None] >> PINS * np.arange(PINS)
        fields = zip((features, thresholds, entries), self.pin, strict=True)
        return {"wiring": np.hstack([to_bits(each.ravel(), at.width) for each, (_, at) in fields])}


class StoredEncoder(wiring.Component):
    """Turns a sample's levels into its hypervector, with one comparator for all of its tables.

        wiring RAM ─▶ levels RAM ─▶ comparator ─▶ four pins ─▶ table ─▶ queue

    Ports: `i` takes one level in a word, and the sample's `task` with every word. `o` gives one bit
    in a word, and that task. `load` writes the wiring. Throughput: one sample per `shape.cycles`.
    """

    def __init__(
        self, shape: StoredEncoderShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        self.latency = shape.latency(family)
        task = index(shape.tasks)
        super().__init__(
            {
                "i": In(
                    stream.Signature(data.StructLayout({"levels": shape.level_bits, "task": task}))
                ),
                "o": Out(stream.Signature(data.StructLayout({"bits": 1, "task": task}))),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        rams = RamBank(m, shape.memories, self._images, self.load, family)
        size = shape.level_bits, shape.features
        m.submodules.levels = levels = plain_memory(*size, family.ram_style(*size))
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=shape.pipeline, interval=PINS, family=family
        )
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        writer, reader = levels.write_port(), levels.read_port()
        full, playing, task = Signal(), Signal(), Signal.like(self.i.p.task, reset_less=True)
        step = playing & queue.go
        feature = Counter(m, shape.features, writer.en, name="feature")
        word = Counter(m, PINS * shape.dim, step, name="word")
        m.d.comb += [
            self.i.ready.eq(~full),
            writer.en.eq(self.i.valid & ~full),
            writer.addr.eq(feature.value),
            writer.data.eq(self.i.p.levels),
        ]
        with m.If(writer.en & feature.last):
            m.d.sync += [full.eq(1), playing.eq(1), task.eq(self.i.p.task)]
        with m.If(step & word.last):
            m.d.sync += playing.eq(0)
        with m.If(delay(m, step & word.last, Ram.latency, name="read_out", reset=True)):
            m.d.sync += full.eq(0)

        pin = shape.pin(rams.read("wiring", word.value))
        m.d.comb += reader.addr.eq(pin.feature)
        above = delay(m, reader.data > delay(m, pin.threshold, name="threshold"), name="above")
        compared = delay(m, step, Ram.latency + 2, name="compared", reset=True)
        pins, table = Signal(PINS, reset_less=True), Signal(1 << PINS, reset_less=True)
        entries = delay(m, pin.entries, 2, name="entries")
        with m.If(compared):
            m.d.sync += [pins.eq(Cat(pins[1:], above)), table.eq(Cat(table[PINS:], entries))]
        whole = compared & Counter(m, PINS, compared, name="pin").last
        m.d.comb += [
            queue.i.valid.eq(delay(m, whole, 2, name="looked_up", reset=True)),
            queue.i.p.bits.eq(delay(m, table.bit_select(pins, 1), name="bit")),
            queue.i.p.task.eq(delay(m, task, shape.pipeline, name="task")),
        ]
        return m
