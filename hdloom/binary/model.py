"""A trained binary HDC model."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from hdloom.binary.scoring import Progress, Validation
from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled
from hdloom.errors import InputError, check_range
from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory, keyed_sum
from hdloom.golden.bits import Integers, Numbers, bipolar, pack, packed_words, unpack
from hdloom.golden.classifier import Classifier
from hdloom.golden.clusters import Clusters
from hdloom.golden.encoder import Encoder
from hdloom.golden.learner import SUM_LIMIT, VOTE, LearnerState
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.task_key import task_key
from hdloom.model import Model
from hdloom.model_file import Arrays, require_shapes
from hdloom.schema import Schema

if TYPE_CHECKING:
    from hdloom.binary.searching_design import SearchingDesign
    from hdloom.binary.sequence_model import Alphabet


class TaskState(NamedTuple):
    """What lets a task go on learning. None of it is deployed."""

    counters: Integers
    """`(classes, dim)`; the task's vote in the memory."""
    tallies: Integers
    """`(classes, dim)`; the ones minus the zeros of all its samples so far."""
    samples: Integers
    """`(classes,)`."""
    clusters: Clusters | None = None
    """A summary of its queries, for the rules that rehearse them."""


_COUNTS = TaskState._fields[:3]


class Trial(NamedTuple):
    """The samples that were held out, and the model that had not seen them."""

    model: "BinaryModel"
    data: Dataset


def _votes(rule: str, states: Sequence[TaskState]) -> tuple[list[Integers], int]:
    """Votes of one size for every task, and the filler. Rows that were `learned` together need none."""
    size = rules.VOTE_SIZE
    votes = [
        size * np.sign(s.counters) if rule == "bundle" else rules.scaled(s.counters) for s in states
    ]
    return votes, 0 if rule == "learned" else size


def superpose(rule: str, states: Sequence[TaskState]) -> AssociativeMemory:
    return AssociativeMemory.superpose(*_votes(rule, states))


def keyed_states(votes: Integers, states: Sequence[TaskState]) -> list[TaskState]:
    """Give each task the counters that make a memory with the signs of these `votes`."""
    return [
        state._replace(
            counters=votes[: len(state.counters)] * bipolar(~task_key(task, votes.shape[1]))
        )
        for task, state in enumerate(states)
    ]


@dataclass(frozen=True)
class BinaryModel(Model):
    kind = "binary"
    rule: str
    quantiser: "Quantiser | Alphabet"
    classifier: Classifier[Any]
    states: tuple[TaskState, ...]
    validation: Validation | None = None
    capacity: tuple[int, int] | None = None
    """The tasks and rows that its hardware has room to learn. It is not saved."""
    trial: Trial | None = None
    """What gave `validation`. It is not saved."""
    progress: Progress | None = None
    """What `learn` did for it. It is not saved."""

    def require_counters(self) -> None:
        if self.rule == "imported":
            raise InputError("an imported model cannot go on learning; train it in Torchhd")

    def learning(self, tasks: int, classes: int | None = None) -> Self:
        """The same model, whose hardware can learn up to `tasks` tasks of `classes` classes."""
        self.require_counters()
        rows = max(self.schema.row_counts, default=2)
        check_range("the tasks that a learning core holds", tasks, max(2, len(self.states)), 256)
        classes = rows if classes is None else classes
        check_range("the classes that a learning core holds", classes, rows, 64)
        return replace(self, capacity=(tasks, classes))

    def grown(self, schema: Schema, states: Sequence[TaskState], memory: AssociativeMemory) -> Self:
        """After more learning, which its validation figure no longer describes."""
        classifier = replace(self.classifier, memory=memory)
        return replace(
            self,
            schema=schema,
            classifier=classifier,
            states=tuple(states),
            validation=None,
            trial=None,
            remarks=(),
        )

    def learner_state(self) -> LearnerState:
        """What a learning core holds when it knows this model."""
        assert self.capacity
        state = LearnerState.empty(self.capacity[1], self.dim, self.capacity[0])
        if self.states:
            memory, total = self.classifier.memory, keyed_sum(*_votes(self.rule, self.states))
            sums = np.rint(total * (VOTE / rules.VOTE_SIZE)).clip(-SUM_LIMIT, SUM_LIMIT)
            state.sums[: len(sums)] = np.where(memory.rows, sums.clip(min=1), sums.clip(max=0))
            state.row_counts[: len(self.states)] = memory.row_counts
        return state

    @property
    def dim(self) -> int:
        return int(self.classifier.encoder.dim)

    @property
    def core_inputs(self) -> int:
        return int(self.classifier.encoder.features)

    def to_core(self, x: Numbers) -> Integers:
        return self.quantiser(filled(x, self.fill))

    def winning_rows(self, inputs: Integers, tasks: Integers) -> Integers:
        return self.classifier(inputs, tasks).match.row

    def design_type(self) -> "type[SearchingDesign[Any]]":
        from hdloom.binary.design import BinaryDesign  # Amaranth is slow to import.
        from hdloom.binary.learning_design import LearningDesign

        return LearningDesign if self.capacity else BinaryDesign

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        (description, arrays), memory = self._dump_encoding(), self.classifier.memory
        states = zip(_COUNTS, zip(*self.states, strict=True), strict=False)
        clusters = {
            f"clusters{task}.{name}": array
            for task, state in enumerate(self.states)
            if state.clusters
            for name, array in state.clusters._asdict().items()
        }
        validation = self.validation and self.validation._asdict()
        return {"rule": self.rule, "validation": validation, **description}, {
            "rows": pack(np.stack([memory.rows, *memory.finer])),
            **{name: np.concatenate(parts).astype(np.int32) for name, parts in states},
            **clusters,
            **arrays,
        }

    @classmethod
    def restore(cls, schema: Schema, description: dict[str, Any], arrays: Arrays) -> Self:
        quantiser, encoder = cls._restore_encoding(description, arrays)
        row_counts = schema.row_counts
        require_shapes(
            arrays,
            rows=(len(arrays["rows"]), max(row_counts), packed_words(encoder.dim)),
            counters=(sum(row_counts), encoder.dim),
            tallies=(sum(row_counts), encoder.dim),
            samples=(sum(row_counts),),
        )
        rows, *finer = unpack(arrays["rows"], encoder.dim)
        memory = AssociativeMemory(rows, row_counts, tuple(finer))
        ends = np.cumsum(row_counts)[:-1]
        clusters = (_restore_clusters(arrays, n, encoder.dim) for n in range(len(row_counts)))
        states = map(TaskState, *(np.split(arrays[name], ends) for name in _COUNTS), clusters)
        return cls(
            schema,
            arrays["fill"],
            description["rule"],
            quantiser,
            Classifier(encoder, memory),
            tuple(states),
            description["validation"] and Validation(**description["validation"]),
        )

    def _dump_encoding(self) -> tuple[dict[str, Any], Arrays]:
        assert isinstance(self.quantiser, Quantiser)
        description, arrays = dump_encoder(self.classifier.encoder)
        kept = {} if self.quantiser.kept is None else {"kept": self.quantiser.kept}
        return description, {"cuts": self.quantiser.cuts, **kept, **arrays}

    @classmethod
    def _restore_encoding(cls, description: dict[str, Any], arrays: Arrays) -> tuple[Any, Any]:
        """The quantiser and the encoder."""
        quantiser = Quantiser(arrays["cuts"], arrays.get("kept"))
        return quantiser, restore_encoder(len(quantiser.cuts), description, arrays)


def _restore_clusters(arrays: Arrays, task: int, dim: int) -> Clusters | None:
    means, sizes, rows = (f"clusters{task}.{name}" for name in Clusters._fields)
    if sizes not in arrays:
        return None
    require_shapes(arrays, **{means: (len(arrays[sizes]), dim), rows: arrays[sizes].shape})
    return Clusters(arrays[means], arrays[sizes], arrays[rows])


def dump_encoder(encoder: Encoder) -> tuple[dict[str, Any], Arrays]:
    description: dict[str, Any] = {"segments": list(encoder.segments)}
    arrays: dict[str, Any] = {"thresholds": encoder.thresholds.astype(np.int32)}
    if isinstance(encoder.ids, int):
        description["id_seed"] = encoder.ids
    else:
        arrays["ids"] = pack(encoder.ids)
    if encoder.order is not None:
        arrays["order"] = encoder.order.astype(np.int32)
    return description, arrays


def restore_encoder(features: int, description: dict[str, Any], arrays: Arrays) -> Encoder:
    segments = tuple(map(operator.index, description["segments"]))
    dim = sum(map(abs, segments))
    require_shapes(
        arrays,
        thresholds=(dim,),
        order=(dim,),
        ids=(dim, packed_words(features)),
        cuts=(len(arrays["cuts"]), len(segments) - 1),
    )
    ids = unpack(arrays["ids"], features) if "ids" in arrays else description["id_seed"]
    return Encoder(features, segments, ids, arrays["thresholds"], arrays.get("order"))
