"""A trained binary HDC model: a quantiser, an encoder and a memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled
from hdloom.data.schema import Schema
from hdloom.errors import InputError, check_range
from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory, keyed_sum
from hdloom.golden.bits import Integers, Numbers
from hdloom.golden.encoder import Encoder
from hdloom.golden.learner import SUM_LIMIT, VOTE, LearnerState
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.models.alphabet import Alphabet
from hdloom.models.counters import TaskState, dump_states, restore_states, votes
from hdloom.models.file import Stored
from hdloom.models.model import Model
from hdloom.models.parts import dump_parts, restore_parts
from hdloom.models.request import Request
from hdloom.models.rules import RULES, Rule
from hdloom.models.scoring import Progress, Validation

AnyEncoder = Encoder | NGramEncoder | WiredEncoder


class Trial(NamedTuple):
    """The samples that were held out, and the model that had not seen them."""

    model: "BinaryModel"
    data: Dataset


@dataclass(frozen=True)
class BinaryModel(Model):
    """A sample passes its parts in turn. Each computes exactly what its hardware will."""

    rule: str
    quantiser: Quantiser | Alphabet
    encoder: AnyEncoder
    memory: AssociativeMemory | WiredMemory
    states: tuple[TaskState, ...]
    validation: Validation | None = None
    trial: Trial | None = None
    """The held-out samples, and the model that `validation` scored on them. It is not saved."""
    progress: Progress | None = None
    """The accuracy before and after the lesson that made this model. It is not saved."""

    @property
    def kind(self) -> str:
        return "sequence" if isinstance(self.encoder, NGramEncoder) else "binary"

    @property
    def dim(self) -> int:
        return int(self.encoder.dim)

    @property
    def core_inputs(self) -> int:
        return self.quantiser.features

    def shaped(self, data: Dataset, *, training: bool) -> Dataset:
        if isinstance(self.quantiser, Alphabet) and isinstance(self.encoder, NGramEncoder):
            return self.quantiser.shaped(data, self.encoder.n, training=training)
        return super().shaped(data, training=training)

    def to_core(self, x: Numbers) -> Integers:
        return self.quantiser(filled(x, self.fill))

    def winning_rows(self, inputs: Integers, tasks: Integers) -> Integers:
        return np.asarray(self.memory.distances(self.encoder(inputs), tasks).argmin(axis=1))

    @property
    def ram(self) -> AssociativeMemory:
        """Its memory, for a caller who knows that it is not wired."""
        assert isinstance(self.memory, AssociativeMemory)
        return self.memory

    def learning_rule(self) -> Rule:
        """The rule by which it goes on learning. Raises `InputError` if it cannot."""
        if isinstance(self.memory, WiredMemory):
            raise InputError("a wired memory cannot go on learning; train with --memory ram")
        if self.rule not in RULES:
            raise InputError("an imported model cannot go on learning; train it in Torchhd")
        return RULES[self.rule]

    def learning(self, tasks: int, classes: int | None = None) -> Request[Self]:
        """A request for hardware that can learn up to `tasks` tasks of `classes` classes."""
        self.learning_rule()
        if isinstance(self.encoder, NGramEncoder):
            raise InputError(
                "a model of sequences cannot learn on the chip; use `learn` on the host"
            )
        rows = max(self.schema.row_counts, default=2)
        check_range("the tasks that a learning core holds", tasks, max(2, len(self.states)), 256)
        classes = rows if classes is None else classes
        check_range("the classes that a learning core holds", classes, rows, 64)
        return Request(self, (tasks, classes))

    def learner_state(self, tasks: int, rows: int) -> LearnerState:
        """What a learning core with this much room holds when it knows this model."""
        state = LearnerState.empty(rows, self.dim, tasks)
        if self.states:
            total = keyed_sum(*votes(self.learning_rule(), self.states))
            sums = np.rint(total * (VOTE / rules.VOTE_SIZE)).clip(-SUM_LIMIT, SUM_LIMIT)
            state.sums[: len(sums)] = np.where(self.ram.rows, sums.clip(min=1), sums.clip(max=0))
            state.row_counts[: len(self.states)] = self.memory.row_counts
        return state

    def grown(self, schema: Schema, states: Sequence[TaskState], memory: AssociativeMemory) -> Self:
        """The model after more learning, which its validation figure no longer describes."""
        learned = replace(self, schema=schema, states=tuple(states), memory=memory)
        return replace(learned, validation=None, trial=None, remarks=())

    def dump(self) -> Stored:
        training = {"rule": self.rule, "validation": self.validation and self.validation._asdict()}
        return training | dump_parts(self) | dump_states(self.states)

    @classmethod
    def restore(cls, schema: Schema, stored: Stored) -> Self:
        """The model that `dump` gave."""
        parts = restore_parts(stored, schema.row_counts)
        in_ram = isinstance(parts["memory"], AssociativeMemory)
        return cls(
            schema,
            stored["fill"],
            stored["rule"],
            **parts,
            states=restore_states(stored, schema.row_counts, parts["encoder"].dim)
            if in_ram
            else (),
            validation=stored["validation"] and Validation(**stored["validation"]),
        )
