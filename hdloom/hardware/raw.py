"""The steps from readings to levels, as a stage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np
from amaranth import Shape
from amaranth.lib import data, wiring

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.cache import digest
from hdloom.golden.bits import Integers
from hdloom.golden.raw import FULL_SCALE
from hdloom.hardware import area
from hdloom.hardware.front_ends import arithmetic_of, front_end_area
from hdloom.hardware.stage import Folding, Inlet, Stage, Trace
from hdloom.models.binary import BinaryModel
from hdloom.models.raw import RawPath, Span
from hdloom.models.request import Request
from hdloom.rtl.chain import Chain
from hdloom.rtl.family import Family
from hdloom.rtl.front_end import READING, Arithmetic, FrontEnd, row_cycles
from hdloom.rtl.ram import Image, RamShape, to_bits
from hdloom.rtl.raw.prelude import Prelude
from hdloom.rtl.raw.quantiser import Quantiser, QuantiserShape
from hdloom.rtl.raw.window import BelowPeak, Window, window_depth
from hdloom.rtl.raw.words import Gain, Gather
from hdloom.sim.words import Words, words

READINGS = range(-FULL_SCALE, FULL_SCALE)
_SLACK = 12
"""Cycles for the registers between its steps."""


@lru_cache(maxsize=8)
def _arithmetic(raw: RawPath) -> Arithmetic | None:
    """Every candidate folding of a model shares this."""
    if not (front := raw.front_end):
        return None
    return arithmetic_of(front.extractor, rows=front.rows, channels=front.channels)


@dataclass(frozen=True)
class RawShape:
    quantiser: QuantiserShape
    step_cycles: tuple[int, ...]
    """How long each of its steps takes over a sample."""

    @property
    def cycles(self) -> int:
        return max(self.step_cycles)

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.quantiser.memories

    def latency(self, family: Family) -> int:
        """A bound, for which no step overlaps another."""
        return sum(self.step_cycles) + self.quantiser.pipeline + _SLACK


class RawStage(Stage[BinaryModel]):
    """A sample is a hop of a signal, or a row of a table."""

    name, leads, pace = "raw", True, 2
    knobs: ClassVar[tuple[str, ...]] = ()
    shows: ClassVar = {"features": "front end", "levels": "quantiser"}

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        yield {}

    @property
    def path(self) -> RawPath:
        assert self.request.raw
        return self.request.raw

    @property
    def lanes(self) -> int:
        """Readings in a word. There can be several only if they go straight to the quantiser."""
        return self.folding.get("readings", 1)

    @property
    def arithmetic(self) -> Arithmetic | None:
        return _arithmetic(self.path)

    @property
    def row_cycles(self) -> int:
        """The most that it needs between two rows, if the last hop is not holding it up."""
        if self.arithmetic and not self.path.row_window:
            return row_cycles(self.arithmetic)
        return self.path.channels

    @cached_property
    def shape(self) -> RawShape:
        raw, front, onward = self.path, self.path.front_end, self.before[0].inlet
        values, kept = READINGS, np.zeros(front.features if front else raw.channels, bool)
        kept[slice(None) if raw.quantiser.kept is None else raw.quantiser.kept] = True
        cycles = [
            each // self.lanes for each in (raw.hop * self.row_cycles, onward.words * onward.beat)
        ]
        cycles += [max(span) + 1 for span in (raw.row_window, raw.feature_window) if span]
        if front and self.arithmetic:
            features = range(-front.depth, 1) if front.relative else self.arithmetic.feature
            values = range(features.start - 1, features.stop)  # A cut point may lie below them all.
            rows = front.rows * front.frames if raw.row_window else raw.hop
            cycles += [rows * row_cycles(self.arithmetic), 2 * front.features * front.relative]
        levels = raw.quantiser.levels
        quantiser = QuantiserShape(
            values=values, kept=tuple(kept.tolist()), levels=levels, lanes=self.lanes
        )
        return RawShape(quantiser, tuple(cycles))

    @property
    def inlet(self) -> Inlet:
        size = self.path.hop * self.path.channels
        return Inlet("reading", READINGS, size, self.lanes, size)

    @property
    def sizes(self) -> dict[str, object]:
        return {"channels": self.path.channels, "window": self.path.steps, "hop": self.path.hop}

    @property
    def constants(self) -> dict[str, object]:
        raw = self.path
        front = raw.front_end and (raw.front_end.frames, raw.front_end.relative, self.arithmetic)
        return {"raw": digest(raw.gain, front, self.shape.quantiser.kept)}

    @property
    def spram_choices(self) -> list[str]:
        return []

    def images(self) -> dict[str, Image]:
        shape = self.shape.quantiser
        cuts = self.path.quantiser.cuts.clip(shape.values[0], shape.values[-1])
        return shape.images(cuts.astype(np.int64))

    def gain(self) -> Gain | None:
        if (gain := self.path.gain) is None:
            return None
        return Gain(gain[0].tolist(), [scale.bit_length() - 1 for scale in gain[1].tolist()])

    def _steps(self, family: Family) -> Iterator[tuple[str, wiring.Component]]:
        raw, front = self.path, self.path.front_end
        if not self.request.sensor and (gain := self.gain()):  # A sensor's is before its listener.
            yield "gain", gain
        if span := raw.row_window:
            yield "rows", Window(READING, **span._asdict(), family=family)
        if front and self.arithmetic:
            if raw.channels > 1:
                yield "row", Gather(READING, beat=raw.channels, row=raw.channels)
            yield "front_end", FrontEnd(self.arithmetic, channels=raw.channels)
            feature, passes = Shape.cast(self.arithmetic.feature), 1 + front.relative
            if span := raw.feature_window:
                yield "frames", Window(feature, **span._asdict(), passes=passes, family=family)
            if front.relative:
                yield "below_peak", BelowPeak(feature, size=front.features, depth=front.depth)

    def _in_flight(self, family: Family) -> int:
        return (self.shape.quantiser.pipeline + _SLACK) // self.shape.cycles + 3

    def block(self, family: Family, command: data.StructLayout | None = None) -> Prelude:
        """It passes on the `command` of the core after it, unless another is given."""
        onward, lanes = self.before[0].inlet, self.lanes
        rows = onward.size // onward.row_length
        return Prelude(
            dict(self._steps(family)),
            Quantiser(self.shape.quantiser, images=self.images(), family=family),
            Gather(
                lanes * onward.bits,
                beat=onward.beat // lanes,
                row=onward.row_length // lanes,
                rows=rows,
            ),
            reading=self.inlet.word,
            words=self.inlet.words,
            in_flight=self._in_flight(family),
            command=command or self.before[-1].command,
        )

    def core(self, family: Family) -> Chain:
        blocks = {"raw": self.block(family), "core": self.before[-1].core(family)}
        return Chain(blocks, {"raw": "levels"})

    def area(self, chip: Toolchain) -> Resources:
        raw, shape, onward = self.path, self.shape.quantiser, self.before[0].inlet
        feature = Shape.cast(self.arithmetic.feature).width if self.arithmetic else 0
        search = area.logic(chip, luts=shape.cut.width, ffs=3 * (shape.cut.width + shape.steps))
        counters = sum(
            area.index_bits(n) + 4 for n in (self.inlet.words, onward.beat, onward.words)
        )
        commands = self.before[-1].command.size * self._in_flight(chip.family)
        return area.queue(chip, shape.lanes * shape.steps, shape.pipeline, 1).plus(
            *(area.ram(chip, ram).plus(search) for ram in shape.memories.values()),
            area.logic(chip, paired=counters + onward.word_bits, luts=20 + commands, ffs=commands),
            area.logic(chip, paired=16 * (raw.gain is not None) * (1 + min(raw.channels, 4))),
            _window_area(chip, READING.width, raw.row_window),
            _window_area(chip, feature, raw.feature_window),
            *[front_end_area(self.arithmetic, raw.channels, chip)] if self.arithmetic else [],
        )

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        features, onward = self.path.features(trace["inputs"]), self.before[0].inlet
        trace["inputs"] = levels = self.path.levels(features)
        return {
            "features": words(value=to_bits(features.ravel(), self.shape.quantiser.cut.width)),
            "levels": words(levels=onward.packed(levels)),
        }


def _window_area(chip: Toolchain, width: int, span: Span | None) -> Resources:
    if not span:
        return Resources()
    depth = window_depth(*span)
    counters = area.logic(chip, paired=4 * area.index_bits(depth) + 10, luts=30 + 3 * width)
    return counters.plus(area.memory(chip, width, depth))
