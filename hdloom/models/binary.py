"""A trained binary HDC model: perhaps a front end, a quantiser, an encoder, a memory and perhaps a head."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled
from hdloom.data.schema import Schema
from hdloom.data.source import Data
from hdloom.errors import InputError, check_range
from hdloom.golden import rules
from hdloom.golden.argmin import Match
from hdloom.golden.associative_memory import AssociativeMemory, keyed_sum
from hdloom.golden.bits import Bits, Integers, Numbers, Packed, unpack
from hdloom.golden.encoder import Encoder
from hdloom.golden.heads import Unknown, Value
from hdloom.golden.learner import SUM_LIMIT, VOTE, LearnerState
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.models.alphabet import Alphabet
from hdloom.models.counters import TaskState, dump_states, restore_states, votes
from hdloom.models.file import Stored
from hdloom.models.front_end import FrontEnd
from hdloom.models.model import Model
from hdloom.models.parts import dump_parts, restore_parts
from hdloom.models.request import Request
from hdloom.models.rules import RULES, Rule
from hdloom.models.scoring import Fit, Progress, Validation

AnyEncoder = Encoder | NGramEncoder | WiredEncoder


class Trial(NamedTuple):
    """The samples that were held out, and the model that had not seen them."""

    model: BinaryModel
    data: Dataset


@dataclass(frozen=True)
class BinaryModel(Model):
    """A sample passes its parts in turn. Each computes exactly what its hardware will."""

    rule: str
    quantiser: Quantiser | Alphabet
    encoder: AnyEncoder
    memory: AssociativeMemory | WiredMemory
    states: tuple[TaskState, ...]
    front_end: FrontEnd | None = field(default=None, kw_only=True)
    """For a signal, what makes the features that the quantiser takes."""
    whole: Bits | None = field(default=None, kw_only=True)
    """For each channel, or each feature of a table, whether training saw only 16-bit integers."""
    unknown: Unknown | None = None
    """The head that tells samples unlike those of training."""
    value: Value | None = None
    """The head of a regression."""
    validation: Validation | Fit | None = None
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
        if self.front_end:
            return self.front_end.shaped(data, self.schema.stride or 1, training=training)
        if isinstance(self.quantiser, Alphabet) and isinstance(self.encoder, NGramEncoder):
            return self.quantiser.shaped(data, self.encoder.n, training=training)
        return super().shaped(data, training=training)

    def to_core(self, x: Numbers) -> Integers:
        return self.quantiser(filled(x, self.fill))

    def distances(self, inputs: Integers, tasks: Integers) -> Integers:
        return self.memory.distances(self.encoder(inputs), tasks)

    @property
    def rejects(self) -> bool:
        return self.unknown is not None

    def judged(self, inputs: Integers, queries: Packed, match: Match) -> tuple[Integers, Integers]:
        """For a model that `rejects`: the row that each sample gets, and its novelty."""
        assert self.unknown
        novelty = self.unknown.novelty(inputs, queries, match, self.dim, self.memory.absent)
        return np.where(
            novelty > self.unknown.limit, max(self.schema.row_counts), match.row
        ), novelty

    def _steps(self, inputs: Integers, tasks: Integers) -> tuple[Integers, Packed, Match]:
        queries = self.encoder(inputs)
        return inputs, queries, self.memory.match(self.memory.distances(queries, tasks))

    def outcomes(self, inputs: Integers, tasks: Integers) -> Integers:
        if self.unknown:
            return self.judged(*self._steps(inputs, tasks))[0]
        return (
            self.distances(inputs, tasks)[:, 0] if self.value else super().outcomes(inputs, tasks)
        )

    def novelty(self, x: ArrayLike | Data, task: ArrayLike | None = None) -> Integers:
        """How unlike the training data each sample is. Above `unknown.limit` it is `unknown`."""
        if not self.unknown:
            raise InputError("novelty needs a model that was trained with --reject or --one-class")
        batches = self.inputs(*self.read(x, task, labelled=False))
        return np.concatenate([self.judged(*self._steps(*batch))[1] for batch in batches])

    def labels(self, rows: Integers, tasks: Integers) -> NDArray[Any]:
        return self.value(rows) if self.value else super().labels(rows, tasks)

    def encode(self, x: ArrayLike | Data) -> Bits:
        """The hypervector of each sample."""
        samples = self.samples(x, labelled=False, part="test")
        batches = self.inputs(samples, np.zeros(len(samples), np.int64))
        return np.concatenate([unpack(self.encoder(inputs), self.dim) for inputs, _ in batches])

    @property
    def ram(self) -> AssociativeMemory:
        """Its memory, for a caller who knows that it is not wired."""
        assert isinstance(self.memory, AssociativeMemory)
        return self.memory

    def learning_rule(self) -> Rule:
        """The rule by which it goes on learning. Raises `InputError` if it cannot."""
        if self.value:
            raise InputError("a regression cannot go on learning; train afresh on all the data")
        if isinstance(self.memory, WiredMemory):
            raise InputError("a wired memory cannot go on learning; train with --memory ram")
        if self.rule not in RULES:
            raise InputError("an imported model cannot go on learning; train it in Torchhd")
        return RULES[self.rule]

    def learning(self, tasks: int = 2, classes: int | None = None) -> Request[Self]:
        """A request for hardware that can learn up to `tasks` tasks of `classes` classes."""
        self.learning_rule()
        if self.unknown or self.memory.offsets is not None:
            raise InputError(
                "a model with --reject, --one-class or --balanced cannot learn on the chip; "
                "use `learn` on the host"
            )
        return Request(self, self.room(tasks, classes), learns=True)

    def room(self, tasks: int, classes: int | None = None) -> tuple[int, int]:
        """The tasks and the rows of a memory that holds this model, and more."""
        if isinstance(self.memory, WiredMemory) or self.unknown or self.memory.offsets is not None:
            raise InputError(
                "--room needs a memory in RAM, and no --reject, --one-class or --balanced"
            )
        rows = max(self.schema.row_counts, default=2)
        check_range("the tasks that a core holds", tasks, max(1, len(self.schema.tasks)), 256)
        classes = rows if classes is None else classes
        check_range("the classes that a core holds", classes, rows, 64)
        return max(2, tasks), classes  # With room for one task there would be no keys.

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
        training: Stored = {
            "rule": self.rule,
            "validation": self.validation and self.validation._asdict(),
        }
        training |= {} if self.whole is None else {"whole": self.whole}
        return training | dump_parts(self) | dump_states(self.states)

    @classmethod
    def restore(cls, schema: Schema, stored: Stored) -> Self:
        """The model that `dump` gave."""
        parts = restore_parts(stored, schema.row_counts)
        figures: Any = Fit if schema.target == "value" else Validation
        in_ram = isinstance(parts["memory"], AssociativeMemory)
        return cls(
            schema,
            stored["fill"],
            stored["rule"],
            **parts,
            whole=stored.get("whole"),
            states=restore_states(stored, schema.row_counts, parts["encoder"].dim)
            if in_ram
            else (),
            validation=stored["validation"] and figures(**stored["validation"]),
        )
