"""The wired encoder as a stage that is folded for area, behind a front end that sets a slow pace."""

from collections.abc import Iterator
from functools import cached_property

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.hardware import area
from hdloom.hardware.stage import Folding
from hdloom.hardware.wired import WiredStage
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.family import Family
from hdloom.rtl.ram import Image
from hdloom.rtl.stored_encoder import PINS, StoredEncoder, StoredEncoderShape


class StoredEncoderStage(WiredStage):
    """Its wiring is data, so it can be loaded. It takes one level, and gives one bit, in a word."""

    knobs, pace = ("beat", "dims"), 1

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        yield {"beat": 1, "dims": 1}

    @property
    def spare_cycles(self) -> int:
        return self.shape.cycles

    @cached_property
    def shape(self) -> StoredEncoderShape:
        if (self.folding["beat"], self.folding["dims"]) != (1, 1):
            raise ValueError("behind a front end, a wired encoder takes beat=1 and dims=1")
        return StoredEncoderShape(
            features=self.model.core_inputs,
            level_bits=self.inlet.bits,
            dim=self.model.dim,
            tasks=self.request.tasks,
            spram=self.spram,
        )

    @property
    def constants(self) -> dict[str, object]:
        return {}

    def images(self) -> dict[str, Image]:
        return self.shape.images(
            self.encoder.features, self.encoder.thresholds, self.encoder.tables
        )

    def block(self, family: Family) -> StoredEncoder:
        return StoredEncoder(self.shape, images=self.images(), family=family)

    def area(self, chip: Toolchain) -> Resources:
        shape = self.shape
        return area.ram(chip, shape.memories["wiring"]).plus(
            area.memory(chip, shape.level_bits, shape.features),
            area.logic(chip, luts=30, paired=25, ffs=35 + shape.level_bits),
            area.queue(chip, 1 + area.index_bits(shape.tasks), shape.pipeline, PINS),
        )
