"""The record encoder, as a stage."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden import encoder as golden
from hdloom.hardware import area
from hdloom.hardware.encoder import EncoderStage
from hdloom.hardware.stage import Folding, byte_beat
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ram import Image


class RecordStage(EncoderStage):
    """It compares `lanes` features per cycle, in each of `dims` dimensions."""

    is_exact = True
    knobs = "beat", "lanes", "dims"

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        model = request.model
        features, least = model.core_inputs, byte_beat(model.quantiser.levels)

        def lanes_for(words: int) -> int:
            return min(features, ceil_div(ceil_div(features, words), least) * least)

        if plain:
            lanes = lanes_for(ceil_div(features, 1024))
            sizes = [(lanes, min(model.dim, 32, 1 << max(0, (256 // lanes).bit_length() - 1)))]
        else:
            widths = {*map(lanes_for, range(1, 33)), *(min(features, least << n) for n in range(7))}
            sizes = [(lanes, 1 << n) for lanes in sorted(widths) for n in range(8)]
        for lanes, dims in sizes:
            # The input is just wide enough to take a small share of the encoder's time.
            cycles, beat = ceil_div(model.dim, dims) * ceil_div(features, lanes), min(lanes, least)
            while ceil_div(features, beat) > cycles // 4 and beat < lanes:
                if lanes < features and lanes % (2 * beat):
                    break
                beat = min(lanes, 2 * beat)
            if dims <= model.dim and dims * lanes <= 8192:
                yield {"beat": beat, "lanes": lanes, "dims": dims}

    @classmethod
    def shrunk(cls, model: BinaryModel, share: float) -> tuple[BinaryModel, str] | None:
        assert isinstance(model.encoder, golden.Encoder)
        if not (dim := int(model.dim * share) // 64 * 64):
            return None
        segments = golden.even_segments(dim, model.quantiser.levels)
        encoder = replace(
            model.encoder, segments=segments, thresholds=model.encoder.thresholds[:dim]
        )
        return replace(model, encoder=encoder), f"--dim {dim}"

    @property
    def spare_cycles(self) -> int:
        passes = ceil_div(self.model.dim, self.folding["dims"])
        return passes * ceil_div(self.model.core_inputs, self.folding["lanes"])

    @property
    def _encoder(self) -> golden.Encoder:
        assert isinstance(self.model.encoder, golden.Encoder)
        return self.model.encoder

    @cached_property
    def shape(self) -> EncoderShape:
        return record_shape(self, self._encoder)

    @property
    def sizes(self) -> dict[str, object]:
        return {"features": self.shape.features, "levels": len(self.shape.segments)}

    @property
    def constants(self) -> dict[str, object]:
        return {"id_seed": self.shape.id_seed, "segments": self.shape.segments}

    def images(self) -> dict[str, Image]:
        ids = self._encoder.ids
        return self.shape.images(self._encoder.thresholds, None if isinstance(ids, int) else ids)

    def block(self, family: Family) -> Encoder:
        return Encoder(self.shape, images=self.images(), family=family)

    def area(self, chip: Toolchain) -> Resources:
        return encoder_area(self.shape, chip)


def record_shape(stage: EncoderStage, encoder: golden.Encoder) -> EncoderShape:
    """A record encoder, folded as a stage says."""
    return EncoderShape(
        features=encoder.features,
        segments=encoder.segments,
        id_seed=encoder.ids if isinstance(encoder.ids, int) else None,
        scattered=encoder.order is not None,
        tasks=stage.request.tasks,
        spram=stage.spram,
        **{knob: stage.folding[knob] for knob in RecordStage.knobs},
    )


@cache
def encoder_area(shape: EncoderShape, chip: Toolchain) -> Resources:
    folded, bits = shape.replay.words > 1, shape.features.bit_length() + 1
    lane = area.kernel(chip, shape.lanes).plus(
        area.adder(chip, bits),
        area.logic(
            chip,
            luts=bits * folded + -shape.features % shape.lanes * (shape.id_seed is not None) / 2,
            paired=2,
        ),
    )
    window = max(31, shape.lanes + shape.dims - 1) * (shape.id_seed is not None)
    plane = shape.lanes * shape.planes
    tag = area.index_bits(shape.tasks)
    return area.replay(chip, shape.replay).plus(
        *[lane] * shape.dims,
        *(area.ram(chip, ram) for ram in shape.memories.values()),
        area.logic(
            chip,
            paired=plane + window * folded + shape.dims,
            ffs=window
            + shape.dims * bits * chip.family.threshold_latency
            + tag * shape.pipeline(chip.family),
            luts=plane * max(0, shape.level_bits - 2),
        ),
        area.queue(
            chip,
            shape.dims + tag,
            shape.pipeline(chip.family),
            shape.replay.words,
            shape.tasks == 1,
        ),
    )
