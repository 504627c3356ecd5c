"""Teaching a board, and reading back what it has learned."""

import logging

import numpy as np

from hdloom.binary.counting import tallied
from hdloom.binary.encoding import encode
from hdloom.data.sampling import rank_in_group
from hdloom.data.tasks import TaskSamples
from hdloom.errors import CheckFailed, InputError, check_range
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, batches
from hdloom.golden.learner import LearnerState
from hdloom.hardware.learner import LearnerStage
from hdloom.models.binary import BinaryModel
from hdloom.rtl.learner import REPORT, TICKET_BITS, Operation
from hdloom.running import connect
from hdloom.running.driver import Driver

_log = logging.getLogger(__name__)

_TICKETS = 1 << TICKET_BITS


class Teacher:
    """The commands of a learning core. `golden.learner.LearnerState` defines what each does.

    `levels` are quantised samples, `rows` their classes, and `classes` how many the task has.
    """

    def __init__(self, driver: Driver) -> None:
        if not isinstance(stage := driver.design.stages[-1], LearnerStage):
            raise InputError("the design on the board cannot learn; build it with --learning")
        self._driver, self._stage = driver, stage
        self._search, self._ticket = stage.shape, 0
        self._row_counts = stage.state.row_counts
        self._ticket = int(self._ask(Operation.READ)["counter"][0, -1]) % _TICKETS

    def bundle(self, levels: Integers, rows: Integers) -> None:
        self._change(Operation.BUNDLE, levels, rows, classes=self._search.rows)

    def correct(self, levels: Integers, rows: Integers, classes: int) -> None:
        self._change(Operation.CORRECT, levels, rows, classes=classes)

    def commit(self, task: int, classes: int) -> None:
        check_range("the task number", task, 0, self._search.tasks - 1)
        self._change(Operation.COMMIT, None, np.zeros(1, np.int64), classes=classes, task=task)
        self._row_counts[task] = classes

    def read(self) -> LearnerState:
        """The cells come from the board. The row counts are those that it was last given."""
        cells = self._ask(Operation.READ, label=np.arange(self._search.rows))
        counters, sums = (
            cells[name][:, : self._search.dim].astype(np.int16) for name in ("counter", "sum")
        )
        return LearnerState(counters, sums, list(self._row_counts))

    def restore(self, state: LearnerState) -> None:
        sizes = *state.sums.shape, len(state.row_counts)
        if sizes != (wanted := (self._search.rows, self._search.dim, self._search.tasks)):
            raise InputError(f"the state has (rows, dim, tasks) {sizes}, and the board {wanted}")
        self._driver.load(self._stage.images(state))
        self._row_counts = list(state.row_counts)

    def _change(
        self,
        operation: Operation,
        levels: Integers | None,
        rows: Integers,
        *,
        classes: int,
        task: int = 0,
    ) -> None:
        check_range("classes", classes, 1, self._search.rows)
        if not 0 <= rows.min() <= rows.max() < classes:
            raise InputError(f"rows must be from 0 to {classes - 1}")
        tickets = (self._ticket + np.arange(len(rows))) % _TICKETS
        report = self._ask(
            operation, levels, label=rows, last_row=classes - 1, task=task, ticket=tickets
        )
        self._ticket = (self._ticket + len(rows)) % _TICKETS
        if report["counter"][-1, -1] % _TICKETS != self._ticket:
            raise CheckFailed("the board has lost count of its learning commands")

    def _ask(
        self, operation: Operation, levels: Integers | None = None, **fields: Integers | int
    ) -> dict[str, Integers]:
        layout = self._stage.command
        values = {"operation": int(operation), **fields}
        commands = np.atleast_1d(
            sum(np.int64(value) << layout[name].offset for name, value in values.items())
        )
        if levels is None:
            levels = np.zeros((len(commands), self._driver.design.ports.inlet.size), np.uint8)
        return self._driver.answers(levels, commands, REPORT)


def learn_on_chip(
    model: BinaryModel, samples: TaskSamples, port: str, baud: int, rng: np.random.Generator
) -> BinaryModel:
    """Load `model`, teach the board each new task, and return the model that it then holds."""
    if samples.tasks.min() < len(model.states):
        raise InputError("a board learns only new tasks; add to an old one without --port")
    row_counts, corrects = samples.schema.row_counts, model.learning_rule().corrects
    states, roomy = list(model.states), model.learning(max(2, len(row_counts)), max(row_counts))
    with connect(roomy, port, baud=baud) as driver:
        teacher = Teacher(driver)
        for number in range(len(states), len(row_counts)):
            members = rng.permutation(np.flatnonzero(samples.tasks == number))
            x, rows, classes = samples.x[members], samples.rows[members], row_counts[number]
            # Counters saturate, so a few samples of each class set them going and the rest correct them.
            few = 16 if corrects else len(rows)
            first = np.flatnonzero(rank_in_group(rows) < few)
            teacher.bundle(model.to_core(x[first]), rows[first])
            for batch in batches(len(x) * corrects, 1 << 14):
                _log.info("Teaching task %d: %d%%", number, 100 * batch.start // len(x))
                teacher.correct(model.to_core(x[batch]), rows[batch], classes)
            votes = np.sign(teacher.read().counters[:classes])
            teacher.commit(number, classes)

            queries = encode(x, model.fill, model.quantiser, model.encoder)
            states.append(tallied(queries, rows, classes, model.dim)._replace(counters=8 * votes))
        memory = AssociativeMemory(teacher.read().memory.rows[: max(row_counts)], row_counts)
    return model.grown(samples.schema, states, memory)
