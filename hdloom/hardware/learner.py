"""The associative memory with a learner beside it, as a stage."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, Packed
from hdloom.golden.learner import LearnerState
from hdloom.hardware import area
from hdloom.hardware.encoder import EncoderStage
from hdloom.hardware.search import SearchStage
from hdloom.hardware.stage import Folding, Trace
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.family import Family
from hdloom.rtl.learner import REPORT, TICKET_BITS, Learner, LearnerShape, Operation
from hdloom.rtl.learning_classifier import LearningClassifier
from hdloom.rtl.ports.registers import LEARNING
from hdloom.rtl.ram import COLUMN_BITS, Image, RamShape
from hdloom.sim.words import Words, words


class LearnerStage(SearchStage):
    """It has room for the request's `capacity`, and starts from what the model knows."""

    is_exact = False
    operations = LEARNING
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
    def learner(self) -> LearnerShape:
        return LearnerShape(self.shape)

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
                area.logic(chip, luts=375, paired=paired, ffs=90),
                area.replay(chip, self.learner.replay),
                area.ram(chip, self.learner.memories["cells"]),
            )
        )

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        """If there are lessons among the commands, it gives the reports and the other samples' results."""
        commands = [self.command.from_bits(each) for each in np.unique(trace["commands"]).tolist()]
        if not any(each.operation for each in commands):
            return super().golden(trace, tasks)
        state, ticket, results, reports = self.state, 0, [], []
        for query, bits in zip(trace["queries"], trace["commands"].tolist(), strict=True):
            command = self.command.from_bits(bits)
            if command.operation == Operation.CLASSIFY:
                memory = state.memory
                results.append(
                    memory.match(memory.distances(query[None], np.array([command.task])))
                )
                continue
            if command.operation == Operation.READ:
                cells = np.stack([state.counters[command.label], state.sums[command.label]], axis=1)
                reports += np.pad(cells, [(0, -self.shape.dim % self.shape.lanes), (0, 1)]).tolist()
            elif command.ticket == ticket:
                ticket = (ticket + 1) % (1 << TICKET_BITS)
                obey(state, command, query)
            reports.append([ticket, 0, 1])
        trace["state"], ends = state, [1 << field.width for _, field in REPORT]
        return {
            "o": words(**dict(zip(self.result.members, np.hstack(results), strict=True))),
            "report": words(**dict(zip(REPORT.members, (np.array(reports) % ends).T, strict=True))),
        }


def obey(state: LearnerState, command: data.Const, query: Packed) -> None:
    """Do to the golden model's state what a command that writes does to a learner's."""
    task, label, classes = command.task, command.label, command.last_row + 1
    match command.operation:
        case Operation.BUNDLE:
            state.bundle(query, label)
        case Operation.CORRECT:
            state.correct(query, label, classes)
        case Operation.COMMIT:
            state.commit(task, classes)
        case Operation.OPEN:
            state.open(task, classes)
        case Operation.REVISE:
            state.revise(task, classes)
        case Operation.CLEAR:
            state.clear()
