"""A model of sequences, as hardware."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hdloom.binary.area import search_area, sequence_area
from hdloom.binary.searching_design import Folding, SearchingDesign, byte_beat, level_bits
from hdloom.binary.sequence_model import SequenceModel
from hdloom.boards.toolchain import Resources
from hdloom.golden.bits import Integers
from hdloom.golden.encoder import even_segments
from hdloom.golden.ngram import BLANK
from hdloom.rtl.classifier import ClassifierShape
from hdloom.rtl.family import Family
from hdloom.rtl.ngram import MIN_WORDS, NGramShape, SequenceShape
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image


class SequenceDesign(SearchingDesign[SequenceModel]):
    """`beat` and `lanes` fold the channels of one row. For text both are 1."""

    usual_mhz: ClassVar = {"generic": 48.0, "ice40": 48.0, "ecp5": 125.0}

    @cached_property
    def shape(self) -> ClassifierShape[SequenceShape]:
        grams, search = self.model.grams, self.search_shape()
        if not grams.step and (self.folding.beat, self.folding.lanes) != (1, 1):
            raise ValueError("text takes beat=1 and lanes=1")
        shape = NGramShape(
            dim=grams.dim, dims=search.beat, n=grams.n, steps=grams.steps, tasks=search.tasks
        )
        step = self.encoder_shape(grams.step) if grams.step else level_bits(self.model)
        return ClassifierShape(SequenceShape(shape, step), search)

    @classmethod
    def candidates(cls, model: SequenceModel) -> Iterator[Self]:
        channels, beat = model.core_inputs // model.grams.steps, byte_beat(model)
        for lanes in sorted({min(channels, beat << n) for n in range(10)}):
            for dims in (1 << n for n in range(9)):
                if parts(model.dim, dims) >= MIN_WORDS and dims * lanes <= 4096:
                    yield from cls._balanced(model, lanes, dims)

    @classmethod
    def _balanced(cls, model: SequenceModel, lanes: int, dims: int) -> Iterator[Self]:
        cycles = parts(model.dim, dims) * model.grams.steps
        for search in cls.searches(model, dims, cycles // 4):
            yield cls(model, Folding(min(lanes, byte_beat(model)), lanes, dims, *search))

    @classmethod
    def default(cls, model: SequenceModel) -> Self:
        return cls.plainest(
            design
            for design in cls.candidates(model)
            if design.folding.dims <= 32 and design.folding.dims * design.folding.lanes <= 256
        )

    def shrunk(self, share: float) -> tuple[SequenceModel, str] | None:
        model, dim = self.model, int(self.model.dim * share) // 64 * 64
        if not dim:
            return None
        step = model.grams.step and replace(
            model.grams.step, segments=even_segments(dim, model.quantiser.levels)
        )
        classifier = replace(model.classifier, encoder=replace(model.grams, dim=dim, step=step))
        return replace(model, classifier=classifier), f"--dim {dim}"

    @property
    def sizes(self) -> dict[str, object]:
        grams, levels = self.model.grams, self.model.quantiser.levels
        step = (
            {"channels": self.row_length, "levels": levels} if grams.step else {"symbols": levels}
        )
        return {"steps": grams.steps, **step, "ngram": grams.n, **super().sizes}

    @property
    def row_length(self) -> int:
        return self.model.core_inputs // self.model.grams.steps

    def encoder_images(self) -> dict[str, Image]:
        shape, step = self.shape.encoder.step, self.model.grams.step
        if isinstance(shape, int) or not step:
            return {}
        return shape.images(step.thresholds, step.id_bits, step.order)

    def estimate(self, family: Family) -> Resources:
        shape = self.shape
        return sequence_area(shape.encoder, family).plus(search_area(shape.search, family))

    def random_inputs(self, samples: int, rng: np.random.Generator) -> Integers:
        least = 0 if self.model.grams.step else BLANK + 1
        return rng.integers(least, self.model.quantiser.levels, (samples, self.model.core_inputs))
