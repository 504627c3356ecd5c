"""A model with the record encoder, as hardware."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

from hdloom.binary.area import encoder_area, search_area
from hdloom.binary.model import BinaryModel
from hdloom.binary.searching_design import Folding, SearchingDesign, byte_beat
from hdloom.boards.toolchain import Resources
from hdloom.design import Design
from hdloom.errors import InputError
from hdloom.golden.encoder import even_segments
from hdloom.rtl.classifier import ClassifierShape
from hdloom.rtl.encoder import EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image


class BinaryDesign(SearchingDesign[BinaryModel]):
    usual_mhz: ClassVar = {"generic": 48.0, "ice40": 54.0, "ecp5": 162.5}

    @cached_property
    def shape(self) -> ClassifierShape[EncoderShape]:
        encoder = self.encoder_shape(self.model.classifier.encoder)
        return ClassifierShape(encoder, self.search_shape())

    @classmethod
    def candidates(cls, model: BinaryModel) -> Iterator[Self]:
        features, beat = model.core_inputs, byte_beat(model)
        even = {parts(parts(features, words), beat) * beat for words in range(1, 33)}
        for lanes in sorted({min(features, n) for n in even | {beat << n for n in range(7)}}):
            for dims in (1 << n for n in range(8)):
                if dims <= model.dim and dims * lanes <= 8192:
                    yield from cls._balanced(model, lanes, dims)

    @classmethod
    def _balanced(cls, model: BinaryModel, lanes: int, dims: int) -> Iterator[Self]:
        """An encoder, behind an input and before the searches that are just wide enough for it."""
        cycles = parts(model.dim, dims) * parts(model.core_inputs, lanes)
        beat = min(lanes, byte_beat(model))
        while parts(model.core_inputs, beat) > cycles // 4 and beat < lanes:
            if lanes < model.core_inputs and lanes % (2 * beat):
                break
            beat = min(lanes, 2 * beat)
        for search in cls.searches(model, dims, cycles):
            yield cls(model, Folding(beat, lanes, dims, *search))

    @classmethod
    def default(cls, model: BinaryModel) -> Self:
        features, beat = model.core_inputs, byte_beat(model)
        words = parts(features, 1024)
        lanes = min(features, parts(parts(features, words), beat) * beat)
        dims = min(model.dim, 32, 1 << max(0, (256 // lanes).bit_length() - 1))
        return cls.plainest(cls._balanced(model, lanes, dims))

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
        encoder = self.shape.encoder
        return {
            "features": encoder.features,
            "levels": len(encoder.segments),
            **super().sizes,
            "id_seed": encoder.id_seed,
            "segments": encoder.segments,
        }

    def encoder_images(self) -> dict[str, Image]:
        encoder = self.model.classifier.encoder
        return self.shape.encoder.images(
            encoder.thresholds, None if isinstance(encoder.ids, int) else encoder.ids
        )

    def estimate(self, family: Family) -> Resources:
        return encoder_area(self.shape.encoder, family).plus(search_area(self.shape.search, family))
