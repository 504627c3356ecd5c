"""The encoder of sequences, as a stage."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden.encoder import even_segments
from hdloom.golden.ngram import BLANK, NGramEncoder
from hdloom.hardware import area
from hdloom.hardware.encoder import EncoderStage
from hdloom.hardware.record import encoder_area, record_shape
from hdloom.hardware.stage import Folding, Inlet, byte_beat
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.encoder import EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.ngram import (
    MIN_WORDS,
    CharacterShape,
    NGramBundler,
    NGramShape,
    SequenceEncoder,
    SequenceShape,
)
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ram import Image


def _grams(model: BinaryModel) -> NGramEncoder:
    assert isinstance(model.encoder, NGramEncoder)
    return model.encoder


class NGramStage(EncoderStage):
    """`beat` and `lanes` fold the channels of one row. For text both are 1."""

    knobs, pace = ("beat", "lanes", "dims"), 1

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        model = request.model
        channels, beat = model.core_inputs // _grams(model).steps, byte_beat(model.quantiser.levels)
        most_dims, most_in_all = (32, 256) if plain else (256, 4096)
        for lanes in sorted({min(channels, beat << n) for n in range(10)}):
            for dims in (1 << n for n in range(most_dims.bit_length())):
                if ceil_div(model.dim, dims) >= MIN_WORDS and dims * lanes <= most_in_all:
                    yield {"beat": min(lanes, beat), "lanes": lanes, "dims": dims}

    @classmethod
    def shrunk(cls, model: BinaryModel, share: float) -> tuple[BinaryModel, str] | None:
        grams = _grams(model)
        if not (dim := int(model.dim * share) // 64 * 64):
            return None
        step = grams.step and replace(
            grams.step, segments=even_segments(dim, model.quantiser.levels)
        )
        return replace(model, encoder=replace(grams, dim=dim, step=step)), f"--dim {dim}"

    @property
    def spare_cycles(self) -> int:
        """A quarter of its own, since a query leaves it only during the last step."""
        return ceil_div(self.model.dim, self.folding["dims"]) * _grams(self.model).steps // 4

    @property
    def inlet(self) -> Inlet:
        """A blank is left out of its values, because it takes less time than a symbol."""
        grams, inlet = _grams(self.model), super().inlet
        values = inlet.values if grams.step else inlet.values[BLANK + 1 :]
        return inlet._replace(values=values, row_length=inlet.size // grams.steps)

    @cached_property
    def shape(self) -> SequenceShape:
        grams, folding = _grams(self.model), self.folding
        if not grams.step and (folding["beat"], folding["lanes"]) != (1, 1):
            raise ValueError("text takes beat=1 and lanes=1")
        shape = NGramShape(
            dim=grams.dim,
            dims=folding["dims"],
            n=grams.n,
            steps=grams.steps,
            tasks=self.request.tasks,
        )
        step = (
            record_shape(self, grams.step)
            if grams.step
            else CharacterShape(self.inlet.bits, shape.words)
        )
        return SequenceShape(shape, step)

    @property
    def sizes(self) -> dict[str, object]:
        grams, levels = _grams(self.model), self.model.quantiser.levels
        step = (
            {"channels": self.inlet.row_length, "levels": levels}
            if grams.step
            else {"symbols": levels}
        )
        return {"steps": grams.steps, **step, "ngram": grams.n}

    def images(self) -> dict[str, Image]:
        shape, step = self.shape.step, _grams(self.model).step
        if step and isinstance(shape, EncoderShape):
            return shape.images(step.thresholds, step.id_bits, step.order)
        return {}

    def block(self, family: Family) -> SequenceEncoder:
        return SequenceEncoder(self.shape, images=self.images(), family=family)

    def area(self, chip: Toolchain) -> Resources:
        return _area(self.shape, chip)


@cache
def _area(shape: SequenceShape, chip: Toolchain) -> Resources:
    grams, step = shape.grams, shape.step
    if isinstance(step, CharacterShape):
        window = max(31, grams.dims)
        source = area.logic(
            chip,
            paired=window + grams.dims + step.bits + 30,
            luts=window * 1.5 * ceil_div(step.bits, 4),
        )
    else:
        source = encoder_area(step, chip)
    history, counters = grams.dims * (grams.n - 1), grams.dims * grams.counter_bits
    return source.plus(
        *[area.adder(chip, grams.counter_bits)] * grams.dims,
        *(area.memory(chip, width, grams.words) for width in (history, counters) if width),
        area.logic(
            chip,
            paired=history + 30,
            luts=grams.dims,
            ffs=counters + history + 2 * grams.dims + 4 * grams.words.bit_length(),
        ),
        area.queue(
            chip,
            grams.dims + area.index_bits(grams.tasks),
            NGramBundler.pipeline,
            1,
            grams.tasks == 1,
        ),
    )
