"""The associative memory with a learner beside it, as a stage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.learner import LearnerState
from hdloom.hardware import area
from hdloom.hardware.encoder import EncoderStage
from hdloom.hardware.search import SearchStage
from hdloom.hardware.stage import Folding
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.family import Family
from hdloom.rtl.learner import Learner, LearnerShape
from hdloom.rtl.learning_classifier import LearningClassifier
from hdloom.rtl.ram import COLUMN_BITS, Image, RamShape


class LearnerStage(SearchStage):
    """It has room for the request's `capacity`, and starts from what the model knows."""

    training_memories = ("cells",)

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: Sequence[EncoderStage], *, plain: bool
    ) -> Iterator[Folding]:
        dim = request.model.dim
        for lanes in (1 << n for n in range(min(dim, COLUMN_BITS).bit_length())):
            if lanes >= max(before[-1].folding["dims"], min(8, dim // 2)):
                yield {"search_lanes": lanes, "rows": 1}

    @property
    def state(self) -> LearnerState:
        """What the hardware starts with."""
        return self.model.learner_state(self.shape.tasks, self.shape.rows)

    @property
    def memory(self) -> AssociativeMemory:
        return self.state.memory

    @cached_property
    def shape(self) -> SearchShape:
        assert self.request.capacity
        tasks, rows = self.request.capacity
        plain = SearchStage(self.request, self.folding, self.spram).shape
        return replace(plain, tasks=tasks, rows=rows, ragged=True)

    @cached_property
    def learner(self) -> LearnerShape:
        return LearnerShape(self.shape)

    @property
    def sizes(self) -> dict[str, object]:
        """The capacity is not among them, so that the design still suits a model that has grown."""
        return {
            name: size
            for name, size in super().sizes.items()
            if name not in ("rows", "tasks", "ragged")
        }

    @property
    def command(self) -> data.StructLayout:
        return self.learner.command

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.shape.memories | self.learner.memories

    def images(self, state: LearnerState | None = None) -> dict[str, Image]:
        """The contents of its memories, at the start or in another `state`."""
        state = state or self.state
        rows = self.shape.images(state.memory.rows, np.array(state.row_counts))
        return rows | self.learner.images(state.counters, state.sums)

    def core(self, family: Family) -> LearningClassifier:
        [encoder] = self.before
        learner = Learner(self.learner, images=self.images(), family=family)
        return LearningClassifier(
            encoder.block(family), self.block(family), learner, beats=encoder.inlet.words
        )

    def area(self, chip: Toolchain) -> Resources:
        paired = 170 + 2 * self.shape.lanes + 3 * self.shape.dim.bit_length()
        return (
            super()
            .area(chip)
            .plus(
                area.logic(chip, luts=330, paired=paired, ffs=90),
                area.replay(chip, self.learner.replay),
                area.ram(chip, self.learner.memories["cells"]),
            )
        )
