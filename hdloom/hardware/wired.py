"""The wired encoder as a stage: with its wired memory, or in front of one in RAM."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from math import comb
from typing import ClassVar

from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.cache import digest
from hdloom.golden import wired as golden
from hdloom.golden.bits import Integers, unpack
from hdloom.hardware import area
from hdloom.hardware.encoder import EncoderStage
from hdloom.hardware.stage import Folding, Trace, byte_beat
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ram import Image, to_bits
from hdloom.rtl.wired_classifier import WiredClassifier, WiredShape
from hdloom.rtl.wired_encoder import Comparison, Lut, WiredEncoder, WiredEncoderShape, Wiring
from hdloom.sim.words import Words, words


@lru_cache(maxsize=8)
def _wiring(encoder: golden.WiredEncoder, features: int, levels: int) -> Wiring:
    """Every candidate folding of a model shares this."""
    pins = zip(encoder.features.tolist(), encoder.thresholds.tolist(), strict=True)
    luts = map(
        Lut,
        encoder.tables.tolist(),
        (tuple(map(Comparison, *each, strict=True)) for each in pins),
        strict=True,
    )
    return Wiring(features=features, level_bits=(levels - 1).bit_length(), luts=tuple(luts))


def _beats(model: BinaryModel) -> list[int]:
    """Widths of the input, from the whole sample down to the fewest levels that fill bytes."""
    features, least = model.core_inputs, byte_beat(model.quantiser.levels)
    return sorted({min(features, least << n) for n in range(16)}, reverse=True)


class WiredStage(EncoderStage):
    """What the forms of a wired encoder share."""

    @classmethod
    def shrunk(cls, model: BinaryModel, share: float) -> tuple[BinaryModel, str] | None:
        classes, encoder = sum(model.schema.row_counts), model.encoder
        assert isinstance(encoder, golden.WiredEncoder)
        if not (dim := int(model.dim * share) // classes * classes):
            return None
        smaller = golden.WiredEncoder(
            encoder.features[:dim], encoder.thresholds[:dim], encoder.tables[:dim]
        )
        return replace(model, encoder=smaller), f"--dim {dim}"

    @property
    def encoder(self) -> golden.WiredEncoder:
        assert isinstance(self.model.encoder, golden.WiredEncoder)
        return self.model.encoder

    @property
    def wiring(self) -> Wiring:
        return _wiring(self.encoder, self.model.core_inputs, self.model.quantiser.levels)

    @property
    def sizes(self) -> dict[str, object]:
        return {"features": self.model.core_inputs, "levels": self.model.quantiser.levels}

    @property
    def constants(self) -> dict[str, object]:
        luts = [(table, [*map(tuple, pins)]) for table, pins in self.wiring.luts]
        return {"wiring": digest(luts)}

    def images(self) -> dict[str, Image]:
        return {}

    def _tables_area(self, chip: Toolchain) -> Resources:
        wiring, bits = self.wiring, self.wiring.level_bits
        top_bit = (1 << bits - 1) - 1  # A comparison with this threshold needs no logic.
        comparators = sum(each.threshold != top_bit for each in wiring.comparisons) * max(
            1, bits - 3
        )
        return area.logic(chip, paired=len(wiring.luts) + comparators)


class WiredEncoderStage(WiredStage):
    """It works out every dimension at once, and gives them to the search `dims` at a time."""

    is_exact = True
    knobs = "beat", "dims"

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        model = request.model
        widths = {min(model.dim, 1 << n) for n in range(3, 7)} | {
            ceil_div(model.dim, n) for n in (1, 2, 4, 8)
        }
        for dims in [min(model.dim, 32)] if plain else sorted(widths):
            cycles = max(ceil_div(model.dim, dims), max(model.schema.row_counts, default=2) // 2)
            quick = [beat for beat in _beats(model) if ceil_div(model.core_inputs, beat) <= cycles]
            for beat in quick[-1:] if plain else {quick[-1], quick[0], _beats(model)[-1]}:
                yield {"beat": beat, "dims": dims}

    @property
    def spare_cycles(self) -> int:
        return self.shape.cycles

    @cached_property
    def shape(self) -> WiredEncoderShape:
        beat, dims = self.folding["beat"], self.folding["dims"]
        return WiredEncoderShape(wiring=self.wiring, tasks=self.request.tasks, beat=beat, dims=dims)

    def block(self, family: Family) -> WiredEncoder:
        return WiredEncoder(self.shape, family=family)

    def area(self, chip: Toolchain) -> Resources:
        shape, tag = self.shape, area.index_bits(self.shape.tasks)
        passes, pipeline = shape.replay.passes, shape.pipeline(chip.family)
        return self._tables_area(chip).plus(
            area.replay(chip, shape.replay),
            area.logic(chip, luts=0.8 * shape.dims * (passes - 1)),
            area.queue(chip, shape.dims + tag, pipeline, 1, shape.tasks == 1),
        )


class WiredClassifierStage(WiredStage):
    """The whole core. `depth` and `radix` trade its clock against its latency."""

    is_exact = True
    name, knobs = "classifier", ("beat", "depth", "radix")
    shows: ClassVar = {"query": "encoder", "distances": "count", "o": "argmin"}
    usual_luts = 1 << 20  # It hardly folds, so there is nothing to save.

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        for beat in _beats(request.model)[: 1 if plain else None]:
            yield {"beat": beat, "depth": 1, "radix": 2}

    @property
    def spare_cycles(self) -> int:
        return self.shape.cycles

    @cached_property
    def shape(self) -> WiredShape:
        folding = {knob: self.folding[knob] for knob in self.knobs}
        counts, given = self.model.schema.row_counts, self.model.memory.offsets
        each = [] if given is None else zip(given.tolist(), counts, strict=True)
        offsets = tuple(offset for task, rows in each for offset in task[:rows])
        return WiredShape(wiring=self.wiring, row_counts=counts, offsets=offsets, **folding)

    @property
    def sizes(self) -> dict[str, object]:
        rows = self.shape.row_counts
        return super().sizes | {"dim": self.model.dim, "rows": max(rows), "tasks": len(rows)}

    @property
    def constants(self) -> dict[str, object]:
        return super().constants | {
            "row_counts": self.shape.row_counts,
            "offsets": self.shape.offsets,
        }

    @property
    def result(self) -> data.StructLayout:
        return self.shape.result

    def block(self, family: Family) -> WiredClassifier:
        return WiredClassifier(self.shape, family=family)

    def area(self, chip: Toolchain) -> Resources:
        shape, bits = self.shape, self.result["distance"].width
        classes, rows = sum(shape.row_counts), max(shape.row_counts)
        pairs = sum(comb(min(shape.radix, n), 2) * n // min(shape.radix, n) for n in shape.rounds)
        return self._tables_area(chip).plus(
            *[area.tree(chip, shape.heights)] * classes,
            area.logic(
                chip,
                ffs=self.inlet.bits * (shape.wiring.features + shape.beat * (shape.cycles > 1)),
                luts=pairs * (bits + 3) + 0.8 * bits * (classes - rows),
                paired=(rows - 1) * (bits + 1),
            ),
            area.queue(chip, self.result.size, shape.pipeline(chip.family), shape.cycles),
        )

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        memory, queries = self.model.memory, self.model.encoder(trace["inputs"])
        match = memory.match(distances := memory.distances(queries, tasks))
        trace |= {"queries": queries, "match": match}
        return {
            "query": words(bits=unpack(queries, self.model.dim)),
            "distances": words(rows=to_bits(distances, self.result["distance"].width)),
            "o": words(row=match.row, distance=match.distance),
        }
