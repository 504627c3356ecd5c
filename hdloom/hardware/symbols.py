"""The steps from readings to a Bridge network's symbols, as a stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.cache import digest
from hdloom.golden.bits import Integers
from hdloom.golden.projector import SCALE_BITS
from hdloom.hardware import area
from hdloom.hardware.bridge_area import projector_area
from hdloom.hardware.raw import READINGS, RawStage
from hdloom.hardware.stage import Folding, Inlet, Stage, Trace
from hdloom.hardware.stored import StoredEncoderStage
from hdloom.hardware.wired import WiredEncoderStage, WiredStage
from hdloom.models.bit_projection import MOST_WORDS, BitProjection
from hdloom.models.bridge import BridgeModel
from hdloom.models.raw import RawPath
from hdloom.models.request import Request
from hdloom.rtl.branches import Branches, branch_memory
from hdloom.rtl.chain import Chain
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import require_positive
from hdloom.rtl.projector import Projector, ProjectorShape
from hdloom.rtl.ram import Image, RamShape
from hdloom.sim.words import Words, words

_READINGS_IN_A_WORD, _LEVELS_IN_A_WORD = (1, 2, 4, 8), 16
_LEAST_LANES = 8
_WORDS_OF_BITS = 8
"""A wired encoder gives its bits in up to so many words. More would make its multiplexer slow."""


def _divisor(number: int, most: int) -> int:
    return next(n for n in range(min(number, most), 0, -1) if number % n == 0)


def _dims(lanes: int, bits: int) -> int:
    """What a wired encoder of so many `bits` gives at once to a projector of `lanes`."""
    return max(2, min(lanes, bits // _WORDS_OF_BITS))


def _word_sizes(request: Request[BridgeModel]) -> list[int]:
    """The readings that a word can have: one for a front end, and always a whole part of a block."""
    assert request.raw
    sizes = [1 if path.front_end else path.channels for path in request.raw.blocks]
    return [n for n in _READINGS_IN_A_WORD if not any(size % n for size in sizes)]


@dataclass(frozen=True)
class _Branch:
    """One block's share: the stages of a binary `--raw` core as far as its query, then a projector."""

    projection: BitProjection
    path: RawPath
    dim: int
    bits: int
    commands: int
    folding: Folding
    spram: tuple[str, ...]

    @cached_property
    def projector(self) -> ProjectorShape:
        golden = self.projection.projector
        lanes = _divisor(golden.inputs, self.folding["projector_lanes"])
        return ProjectorShape(
            inputs=golden.inputs,
            dim=self.dim,
            seed=golden.seed,
            scale_bits=SCALE_BITS,
            turn_bits=golden.turn_bits,
            bits=self.bits,
            tasks=self.commands,
            beat=_divisor(lanes, self.folding["dims"]),
            lanes=lanes,
        )

    @cached_property
    def encoder(self) -> WiredStage:
        """One that gives a bit at a time has its wiring in a memory. Commands pass through as tasks."""
        model, dims = self.projection.extractor, self.projector.beat
        request = Request(model, capacity=(self.commands, 0), raw=self.path)
        if self.folding["dims"] == 1:
            return StoredEncoderStage(request, {"beat": 1, "dims": 1}, self.spram)
        beat = min(model.core_inputs, _LEVELS_IN_A_WORD)
        return WiredEncoderStage(request, {"beat": beat, "dims": dims})

    @cached_property
    def raw(self) -> RawStage:
        return RawStage(self.encoder.request, self.folding, (), [self.encoder])

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.raw.memories | self.encoder.memories | self.projector.memories

    def lines(self) -> dict[str, Image]:
        golden = self.projection.projector
        return self.projector.images(golden.scales, golden.offsets)

    def images(self) -> dict[str, Image]:
        return self.raw.images() | self.encoder.images() | self.lines()

    def block(self, family: Family) -> Chain:
        steps = {stage.name: stage.block(family) for stage in (self.raw, self.encoder)}
        projector = Projector(self.projector, images=self.lines(), family=family)
        return Chain(steps | {"projector": projector}, {})

    def golden(self, readings: Integers) -> Integers:
        levels = self.path.levels(self.path.features(readings))
        return self.projection.projector(self.projection.encoder(levels), self.bits)


@dataclass(frozen=True)
class SymbolsShape:
    branches: Sequence[_Branch]

    @property
    def cycles(self) -> int:
        """A bound. The branches take turns to read, and turns to give their symbols."""
        return max(
            sum(each.raw.shape.cycles for each in self.branches),
            *(each.encoder.shape.cycles for each in self.branches),
            *(len(self.branches) * each.projector.cycles for each in self.branches),
        )

    @property
    def memories(self) -> dict[str, RamShape]:
        return {
            f"block{n}_{name}": branch_memory(n, ram)
            for n, branch in enumerate(self.branches)
            for name, ram in branch.memories.items()
        }

    def latency(self, family: Family) -> int:
        """A bound, for which no step overlaps another."""
        steps = ((each.raw.shape, each.encoder.shape, each.projector) for each in self.branches)
        return sum(shape.latency(family) for shapes in steps for shape in shapes)


class SymbolsStage(Stage[BridgeModel]):
    """A sample is each block's readings in turn, so many `readings` to a word. An encoder gives up to
    `dims` bits per cycle, and a projector takes up to `projector_lanes`.
    """

    name, leads, pace = "symbols", True, 2
    knobs = "readings", "dims", "projector_lanes"
    shows: ClassVar = {"symbols": "projector"}

    @classmethod
    def foldings(
        cls, request: Request[BridgeModel], before: Sequence[Any], *, plain: bool
    ) -> Iterator[Folding]:
        """With each form of encoder, the narrowest that holds nothing else up; then the smallest."""
        bits = max(each.extractor.dim for each in request.model.bit_projections())
        halvings = {bits >> n for n in range(MOST_WORDS.bit_length())}
        lanes = [
            n for n in range(1, bits + 1) if bits % n == 0 and (n in halvings or n < min(halvings))
        ]

        def cycles(folding: Folding) -> int:
            return cls(request, folding, (), before).shape.cycles

        for is_stored in (False,) if plain else (False, True):
            foldings = [
                {
                    "readings": readings,
                    "dims": 1 if is_stored else _dims(n, bits),
                    "projector_lanes": n,
                }
                for readings in _word_sizes(request)[: 1 if is_stored or plain else None]
                for n in lanes
            ]
            enough = max(cycles(foldings[-1]), before[-1].shape.cycles)
            yield next(each for each in foldings if cycles(each) <= enough)
        if not plain:
            yield {"readings": 1, "dims": 1, "projector_lanes": _LEAST_LANES}

    @cached_property
    def shape(self) -> SymbolsShape:
        assert self.request.raw
        readings, allowed = self.folding["readings"], _word_sizes(self.request)
        if readings not in allowed[: 1 if self.folding["dims"] == 1 else None]:
            raise ValueError(f"readings must be one of {allowed} for this model, and 1 with dims=1")
        require_positive(**self.folding)
        pairs = zip(self.model.bit_projections(), self.request.raw.blocks, strict=True)
        commands = 1 << self.before[-1].command.size
        common = self.model.dim, self.model.bits.phase, commands, self.folding
        return SymbolsShape(
            [_Branch(projection, path, *common, self.spram) for projection, path in pairs]
        )

    @property
    def _sizes(self) -> list[int]:
        return [each.raw.inlet.size for each in self.shape.branches]

    @property
    def inlet(self) -> Inlet:
        return Inlet(
            "reading", READINGS, sum(self._sizes), self.folding["readings"], sum(self._sizes)
        )

    @property
    def sizes(self) -> dict[str, object]:
        bits = [each.projector.inputs for each in self.shape.branches]
        return {"block_readings": self._sizes, "extracted_bits": bits}

    @property
    def constants(self) -> dict[str, object]:
        """It has the wiring even if that is stored, since the identity must not depend on the folding."""
        facts = (
            (
                each.raw.sizes,
                each.raw.constants,
                each.encoder.sizes,
                each.encoder.wiring.luts,
                each.projector.seed,
            )
            for each in self.shape.branches
        )
        return {"extractors": digest(*facts)}

    @property
    def spram_choices(self) -> list[str]:
        return ["wiring"] * (self.folding["dims"] == 1)

    def images(self) -> dict[str, Image]:
        branches = enumerate(self.shape.branches)
        return {f"block{n}_{name}": i for n, each in branches for name, i in each.images().items()}

    def block(self, family: Family) -> Branches:
        command = self.before[-1].command.members
        return Branches(
            [each.block(family) for each in self.shape.branches],
            takes=[each.raw.inlet.words for each in self.shape.branches],
            gives=self.model.dim,
            inward=data.StructLayout({"reading": self.inlet.word, **command}),
            outward=data.StructLayout({"phase": self.model.bits.phase, **command}),
        )

    def core(self, family: Family) -> Chain:
        blocks = {self.name: self.block(family), "core": self.before[-1].core(family)}
        return Chain(blocks, {self.name: "symbols"})

    def area(self, chip: Toolchain) -> Resources:
        branches = self.shape.branches
        turns = area.logic(chip, paired=30, luts=15)
        return Resources().plus(
            *(stage.area(chip) for each in branches for stage in (each.raw, each.encoder)),
            *(projector_area(each.projector, chip) for each in branches),
            *[turns] * len(branches) * (len(branches) > 1),
        )

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        parts = np.split(trace["inputs"], np.cumsum(self._sizes[:-1], dtype=int), axis=1)
        pairs = zip(self.shape.branches, parts, strict=True)
        trace["inputs"] = np.hstack([branch.golden(readings) for branch, readings in pairs])
        return {"symbols": words(phase=trace["inputs"].ravel())}
