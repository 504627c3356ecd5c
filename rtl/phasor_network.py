"""A phasor layer, and a channel's network of two. Twin: `golden.bridge`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.bundler import BundlerShape, bundle
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Timeline, delay
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, fold, to_bits
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.skid import Queue, SkidQueue

_MARGIN = 8
"""Phases that may still reach a queue after it has been seen to be full."""


class Mode(IntEnum):
    """What a Bridge core does with a symbol."""

    CLASSIFY = 0
    GENERATE = 1
    FUSE = 2


def command_layout(sources: int) -> data.StructLayout:
    """What to do with the symbols of so many blocks. Bit n of `absent` leaves that of block n out."""
    return data.StructLayout({**({"absent": sources} if sources > 1 else {}), "mode": Mode})


def phase_stream(bits: int, sources: int = 1) -> stream.Signature:
    """A symbol from each of the `sources`, a phase at a time, with the same command on every word."""
    return stream.Signature(data.StructLayout({"phase": bits, **command_layout(sources).members}))


@dataclass(frozen=True, kw_only=True)
class LayerShape(BundlerShape):
    """A pass bundles all of the inputs for one of the `outputs`."""

    weight_bits: int
    outputs: int
    sources: int = 1
    """So many blocks take turns to give it a symbol, and each has weights of its own."""
    name: str
    number: int
    """Of its weight memory."""
    spram: bool = False

    @property
    def replay(self) -> ReplayShape:
        return ReplayShape(
            size=self.inputs, element_bits=self.bits, beat=1, lanes=self.lanes, passes=self.outputs
        )

    @property
    def weights(self) -> RamShape:
        depth = self.sources * self.outputs * self.replay.words
        return RamShape(self.number, self.lanes * self.weight_bits, depth, self.spram)

    def latency(self, family: Family) -> int:
        """Cycles from a lone symbol's last phase in to its last phase out."""
        return self.replay.tail + self.replay.latency + self.pipeline(family) + SkidQueue.latency

    def image(self, weights: NDArray[np.integer]) -> Image:
        """From `(sources, outputs, inputs)` weights."""
        return to_bits(fold(weights.reshape(-1, self.inputs), 1, self.lanes), self.weight_bits)


class PhasorLayer(wiring.Component):
    """The weighted bundler with a weight memory.

    Ports: `i` takes `inputs` phases and `o` gives `outputs`. `load` writes the weights.
    Throughput: one symbol per `shape.replay.cycles`.
    """

    def __init__(
        self, shape: LayerShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        symbols = phase_stream(shape.bits, shape.sources)
        super().__init__({"i": In(symbols), "o": Out(symbols), "load": In(LOAD)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family = self._shape, self._family
        played = shape.replay.latency
        done = played + shape.pipeline(family)
        rams = RamBank(m, {shape.name: shape.weights}, self._images, self.load, family)
        commands = 1 << command_layout(shape.sources).size
        m.submodules.replay = replay = Replay(shape.replay, tags=commands, family=family)
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=done, interval=shape.replay.words, family=family
        )
        replay.feed(m, self.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        at = Timeline(m, replay.step, name="step")
        weights = rams.scan(shape.name, at[played + 1 - Ram.latency].valid)
        cordic = bundle(m, shape, at.later(played), replay.word, weights, family)
        m.d.comb += [
            replay.go.eq(queue.go),
            queue.i.valid.eq(at[done].valid & at[done].last_word),
            queue.i.p.eq(Cat(cordic.phase, at[done].tag)),
        ]
        return m


def residual_depth(first: LayerShape, second: LayerShape, family: Family) -> int:
    """Room for every phase that arrives at full rate while an earlier one is in the two layers."""
    cycles = max(first.replay.cycles, second.replay.cycles)
    passing = first.inputs + first.latency(family) + second.latency(family)
    return 1 << (first.inputs * passing // cycles + 2 * _MARGIN).bit_length()


class PhasorNetwork(wiring.Component):
    """`bind(x, second(first(x)))`. A symbol that is to be fused passes through unchanged.

    Ports: as a layer's. Each layer works on its own symbol, so the slower one sets the rate.
    """

    binding = 1
    """The cycles that it adds to its layers' latency."""

    def __init__(
        self,
        first: LayerShape,
        second: LayerShape,
        *,
        images: Mapping[str, Image],
        family: Family = GENERIC,
    ) -> None:
        self._layers = [
            PhasorLayer(shape, images=images, family=family) for shape in (first, second)
        ]
        self._depth = residual_depth(first, second, family)
        self._residual = Queue(first.bits, depth=self._depth, family=family)
        super().__init__(self._layers[0].signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.first, m.submodules.second = first, second = self._layers
        m.submodules.residual = residual = self._residual
        for layer in self._layers:
            wiring.connect(m, wiring.flipped(self.load), layer.load)
        wiring.connect(m, first.o, second.i)

        # The queue's block RAM may be far away, so every path to and from it has a register.
        level, room, taken = Signal(range(self._depth)), Signal(), second.o.valid & second.o.ready
        m.d.sync += [
            level.eq(level + residual.i.valid - delay(m, taken, name="taken", reset=True)),
            room.eq(level < self._depth - _MARGIN),
        ]
        m.d.comb += [
            self.i.ready.eq(first.i.ready & room),
            first.i.valid.eq(self.i.valid & room),
            first.i.p.eq(self.i.p),
            residual.i.valid.eq(delay(m, self.i.valid & self.i.ready, name="accepted", reset=True)),
            residual.i.p.eq(delay(m, self.i.p.phase, name="arrived")),
        ]
        oldest, held = Signal.like(residual.o.p, reset_less=True), Signal()
        m.d.comb += residual.o.ready.eq(~held | taken)
        with m.If(residual.o.ready):  # It is always ahead of the layers.
            m.d.sync += [oldest.eq(residual.o.p), held.eq(residual.o.valid)]

        # Two words of slack keep the next block's `ready` from reaching back that far.
        change = Mux(second.o.p.mode == Mode.FUSE, 0, second.o.p.phase)
        parts = Cat(oldest, change, second.o.p.as_value()[len(change) :])
        m.submodules.slack = slack = fifo.SyncFIFO(width=len(parts), depth=2)
        x, change = (slack.r_data.word_select(n, len(oldest)) for n in range(2))
        m.d.comb += [
            slack.w_en.eq(second.o.valid),
            slack.w_data.eq(parts),
            second.o.ready.eq(slack.w_rdy),
            self.o.valid.eq(slack.r_rdy),
            self.o.p.eq(Cat((x + change)[: len(x)], slack.r_data[2 * len(x) :])),
            slack.r_en.eq(self.o.ready),
        ]
        return m
