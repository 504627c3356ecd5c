"""A binary model as hardware that goes on learning."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hdloom.binary.area import learner_area
from hdloom.binary.design import BinaryDesign
from hdloom.binary.model import BinaryModel
from hdloom.boards.toolchain import Resources
from hdloom.golden.bits import Integers
from hdloom.golden.classifier import Classifier
from hdloom.golden.learner import LearnerState
from hdloom.rtl.classifier import ClassifierShape
from hdloom.rtl.encoder import EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.learner import LearnerShape
from hdloom.rtl.learning_classifier import LearningClassifier
from hdloom.rtl.ram import COLUMN_BITS, Image, RamShape
from hdloom.sim.words import Words, words

CAPACITY = struct.Struct("<HH")
"""Tasks and rows, after the identity of an ordinary core."""


class LearningDesign(BinaryDesign):
    """It has room for the model's `capacity`, and starts from what the model knows."""

    training_memories = ("cells",)

    @cached_property
    def shape(self) -> ClassifierShape[EncoderShape]:
        assert self.model.capacity
        tasks, rows = self.model.capacity
        plain = BinaryDesign(self.model, self.folding, self.spram).shape
        return ClassifierShape(
            replace(plain.encoder, tasks=tasks),
            replace(plain.search, tasks=tasks, rows=rows, ragged=True),
        )

    @cached_property
    def learner(self) -> LearnerShape:
        return LearnerShape(self.shape.search)

    @classmethod
    def _balanced(cls, model: BinaryModel, lanes: int, dims: int) -> Iterator[Self]:
        plain = next(BinaryDesign._balanced(model, lanes, dims), None)
        for search_lanes in (1 << n for n in range(min(model.dim, COLUMN_BITS).bit_length())):
            if plain and search_lanes >= max(dims, min(8, model.dim // 2)):
                yield cls(model, replace(plain.folding, search_lanes=search_lanes, rows=1))

    @property
    def sizes(self) -> dict[str, object]:
        """The capacity is not among them, so that the design still suits a model that has grown."""
        return {
            name: size
            for name, size in super().sizes.items()
            if name not in ("rows", "tasks", "ragged")
        }

    @property
    def identity(self) -> bytes:
        return super().identity + CAPACITY.pack(self.shape.search.tasks, self.shape.search.rows)

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.shape.memories | self.learner.memories

    def images(self) -> dict[str, Image]:
        return self.encoder_images() | self.state_images(self.model.learner_state())

    def state_images(self, state: LearnerState) -> dict[str, Image]:
        rows = self.shape.search.images(state.memory.rows, np.array(state.row_counts))
        return rows | self.learner.images(state.counters, state.sums)

    def core(self, family: Family) -> LearningClassifier:
        return LearningClassifier(self.shape, images=self.images(), family=family)

    def estimate(self, family: Family) -> Resources:
        return super().estimate(family).plus(learner_area(self.learner, family))

    def stimulus(self, inputs: Integers, tasks: Integers) -> Words:
        """`tasks` may hold whole commands, since the task is their lowest field."""
        commands = np.repeat(tasks, self.beats)
        fields = {
            name: commands >> field.offset & (1 << field.width) - 1
            for name, field in self.learner.command
        }
        return super().stimulus(inputs, tasks) | words(**fields)

    def twin(self) -> Classifier[Any]:
        return replace(self.model.classifier, memory=self.model.learner_state().memory)
