"""A binary model as hardware: its foldings, its area, and what its streams must carry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar, Self

import numpy as np
from amaranth.lib import data, wiring

from hdloom import area
from hdloom.binary.model import BinaryModel
from hdloom.boards.table import Resources
from hdloom.design import Design
from hdloom.errors import InputError
from hdloom.golden import classifier as golden
from hdloom.golden.bits import Integers, unpack
from hdloom.golden.encoder import even_segments
from hdloom.golden.task_key import task_key
from hdloom.rtl.argmin import match_layout
from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.classifier import Classifier, ClassifierShape
from hdloom.rtl.encoder import EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image, RamShape, fold, to_bits
from hdloom.sim.words import Words, words


@dataclass(frozen=True)
class Folding:
    beat: int
    """Features per word of the input."""
    lanes: int
    """Features that the encoder compares per cycle, in each of"""
    dims: int
    """this many dimensions."""
    search_lanes: int
    """Dimensions that the search compares per cycle, in each of"""
    rows: int
    """this many rows."""


class BinaryDesign(Design[BinaryModel]):
    Folding = Folding
    stages: ClassVar = {"query": "encoder", "distances": "search", "o": "argmin"}
    usual_mhz: ClassVar = {"generic": 48.0, "ice40": 54.0, "ecp5": 162.5}
    usual_luts = 6000  # Far faster than a serial link, and only a minute or two to place and route.

    @cached_property
    def shape(self) -> ClassifierShape:
        encoder, memory, folding = (
            self.model.classifier.encoder,
            self.model.classifier.memory,
            self.folding,
        )
        tasks = len(memory.row_counts)
        return ClassifierShape(
            EncoderShape(
                features=encoder.features,
                segments=encoder.segments,
                id_seed=encoder.ids if isinstance(encoder.ids, int) else None,
                tasks=tasks,
                beat=folding.beat,
                lanes=folding.lanes,
                dims=folding.dims,
                spram=self.spram,
            ),
            SearchShape(
                dim=encoder.dim,
                rows=len(memory.rows),
                tasks=tasks,
                ragged=len(set(memory.row_counts)) > 1,
                planes=1 + len(memory.finer),
                beat=folding.dims,
                lanes=folding.search_lanes,
                parallel=folding.rows,
                spram=self.spram,
            ),
        )

    @classmethod
    def candidates(cls, model: BinaryModel) -> Iterator[Self]:
        features, beat = model.features, _byte_beat(model)
        even = {parts(parts(features, words), beat) * beat for words in range(1, 33)}
        for lanes in sorted({min(features, n) for n in even | {beat << n for n in range(7)}}):
            for dims in (
                d for d in (1, 2, 4, 8, 16, 32, 64, 128) if d <= model.dim and d * lanes <= 8192
            ):
                yield from cls._balanced(model, lanes, dims)

    @classmethod
    def _balanced(cls, model: BinaryModel, lanes: int, dims: int) -> Iterator[Self]:
        """An encoder, behind an input and before the searches that are just wide enough for it."""
        cycles = parts(model.dim, dims) * parts(model.features, lanes)
        beat = min(lanes, _byte_beat(model))
        while parts(model.features, beat) > cycles // 4 and beat < lanes:
            if lanes < model.features and lanes % (2 * beat):
                break
            beat = min(lanes, 2 * beat)
        rows, planes = len(model.classifier.memory.rows), 1 + len(model.classifier.memory.finer)
        for parallel in sorted({1, parts(rows, 2), rows} if rows <= 16 else {1, 4, 16}):
            words = max(1, cycles // (parts(rows, parallel) * planes))
            least = min(model.dim, parts(parts(model.dim, words), dims) * dims)
            # Narrower words than a block RAM's save no area, and lengthen the latency.
            for search_lanes in {
                least,
                min(model.dim, max(least, parts(16 // parallel, dims) * dims)),
            }:
                if search_lanes * parallel <= 8192:
                    yield cls(model, Folding(beat, lanes, dims, search_lanes, parallel))

    @classmethod
    def default(cls, model: BinaryModel) -> Self:
        beat = _byte_beat(model)
        lanes = min(
            model.features, parts(parts(model.features, parts(model.features, 1024)), beat) * beat
        )
        dims = min(model.dim, 32, 1 << max(0, (256 // lanes).bit_length() - 1))
        designs = cls._balanced(model, lanes, dims)
        return min(designs, key=lambda d: (d.cycles, d.folding.rows, -d.folding.search_lanes))

    @classmethod
    def identified(cls, model: BinaryModel, identity: bytes) -> "Design[BinaryModel]":
        """A learning core adds its capacity to its identity."""
        from hdloom.binary.learning_design import CAPACITY

        plain = len(BinaryDesign.default(model).identity)
        if len(identity) != plain + CAPACITY.size:
            return BinaryDesign.matching(replace(model, capacity=None), identity)
        tasks, rows = CAPACITY.unpack(identity[plain:])
        needs = model.capacity or (len(model.states), len(model.classifier.memory.rows))
        if needs[0] > tasks or needs[1] > rows:
            raise InputError(
                f"the board has room for {tasks} tasks of {rows} classes, not {needs[0]} of {needs[1]}"
            )
        roomy = model.learning(tasks, rows)
        return roomy.design_type().matching(roomy, identity[:plain])

    def shrunk(self, share: float) -> tuple[BinaryModel, str] | None:
        classifier, dim = self.model.classifier, int(self.model.dim * share) // 64 * 64
        if not dim:
            return None
        segments = even_segments(dim, self.model.quantiser.levels)
        encoder = replace(
            classifier.encoder, segments=segments, thresholds=classifier.encoder.thresholds[:dim]
        )
        return replace(self.model, classifier=replace(classifier, encoder=encoder)), f"--dim {dim}"

    @property
    def sizes(self) -> dict[str, object]:
        encoder, search = self.shape.encoder, self.shape.search
        return {
            "features": encoder.features,
            "levels": len(encoder.segments),
            "dim": search.dim,
            "rows": search.rows,
            "tasks": search.tasks,
            "ragged": search.ragged,
            "planes": search.planes,
            "id_seed": encoder.id_seed,
            "segments": encoder.segments,
        }

    @property
    def cycles(self) -> int:
        return self.shape.cycles

    @property
    def beats(self) -> int:
        return self.shape.encoder.replay.beats

    @property
    def beat_bits(self) -> int:
        return self.shape.encoder.beat * self.shape.encoder.level_bits

    @property
    def result(self) -> data.StructLayout:
        return match_layout(self.shape.search.rows, self.shape.search.absent)

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.shape.memories

    @property
    def spram_choices(self) -> list[str]:
        return [name for name, ram in self.memories.items() if ram.width * ram.depth > 16384]

    def encoder_images(self) -> dict[str, Image]:
        encoder = self.model.classifier.encoder
        return self.shape.encoder.images(
            encoder.thresholds, None if isinstance(encoder.ids, int) else encoder.ids
        )

    def images(self) -> dict[str, Image]:
        memory = self.model.classifier.memory
        rows = np.stack([memory.rows, *memory.finer])
        if self.shape.search.tasks == 1:  # Then there is no key unit, so take the key off.
            rows ^= task_key(0, memory.dim)
        return self.encoder_images() | self.shape.search.images(rows, np.array(memory.row_counts))

    def twin(self) -> golden.Classifier:
        return self.model.classifier

    def core(self, family: Family) -> wiring.Component:
        return Classifier(self.shape, images=self.images(), family=family)

    def estimate(self, family: Family) -> Resources:
        return _encoder_area(self.shape.encoder, family).plus(
            _search_area(self.shape.search, family)
        )

    def stimulus(self, inputs: Integers, tasks: Integers) -> Words:
        encoder = self.shape.encoder
        beats = fold(inputs, 1, encoder.beat)
        return words(levels=to_bits(beats, encoder.level_bits), task=np.repeat(tasks, self.beats))

    def expected(self, inputs: Integers, tasks: Integers) -> dict[str, Words]:
        trace, search = self.twin()(inputs, tasks), self.shape.search
        queries = fold(unpack(trace.queries, search.dim), 1, search.beat)
        absent = search.absent
        distances = absent - fold(absent - trace.distances, 1, search.parallel)
        return {
            "query": words(bits=queries),
            "distances": words(rows=to_bits(distances, absent.bit_length())),
            "o": words(**trace.match._asdict()),
        }


def _byte_beat(model: BinaryModel) -> int:
    """The fewest features that fill whole bytes, so that the serial link wastes no bits."""
    return 8 // math.gcd(8, (model.quantiser.levels - 1).bit_length())


@cache
def _encoder_area(shape: EncoderShape, family: Family) -> Resources:
    folded, bits = shape.replay.words > 1, shape.features.bit_length() + 1
    lane = area.kernel(family, shape.lanes).plus(
        area.adder(family, bits),
        area.logic(
            family,
            luts=bits * folded + -shape.features % shape.lanes * (shape.id_seed is not None),
            paired=2,
        ),
    )
    window = max(31, shape.lanes + shape.dims - 1) * (shape.id_seed is not None)
    plane = shape.lanes * (not shape.one_plane)
    tag = shape.tasks.bit_length() - (shape.tasks == 1)
    return area.replay(family, shape.replay).plus(
        *[lane] * shape.dims,
        *(area.ram(family, ram) for ram in shape.memories.values()),
        area.logic(
            family,
            paired=plane + window * folded + shape.dims,
            ffs=window + tag * shape.pipeline(family),
            luts=plane * max(0, shape.level_bits - 2),
        ),
        area.queue(family, shape.dims + tag, shape.pipeline(family), shape.replay.words),
    )


@cache
def _search_area(shape: SearchShape, family: Family) -> Resources:
    bits = shape.absent.bit_length()
    row = area.kernel(family, shape.lanes).plus(
        area.adder(family, bits), area.logic(family, luts=bits, ffs=bits)
    )
    merges = shape.parallel - 1 + (shape.replay.passes > 1)
    key = max(31, shape.beat) * (shape.tasks > 1)
    result = 2 * bits + shape.rows.bit_length()
    return area.replay(family, shape.replay).plus(
        *[row] * shape.parallel,
        *(area.ram(family, ram) for ram in shape.memories.values()),
        area.logic(
            family, luts=3.5 * bits * merges + 0.8 * key, paired=result * merges + 1.5 * key
        ),
        area.queue(
            family, result, shape.pipeline(family), shape.replay.words * shape.replay.passes
        ),
    )
