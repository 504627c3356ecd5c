"""Teaching a board, and reading back what it has learned."""

from collections.abc import Callable

import numpy as np

from hdloom.binary.lessons import taught
from hdloom.data.tasks import TaskSamples
from hdloom.errors import CheckFailed, InputError, check_range
from hdloom.golden.bits import Integers, Packed
from hdloom.golden.learner import LearnerState
from hdloom.hardware.learner import LearnerStage
from hdloom.models.asking import request
from hdloom.models.binary import BinaryModel
from hdloom.rtl.learner import REPORT, TICKET_BITS, Operation
from hdloom.running import connect
from hdloom.running.driver import Driver

_TICKETS = 1 << TICKET_BITS


class Teacher:
    """The commands of a learning core. `golden.learner.LearnerState` defines what each does.

    `levels` are quantised samples, `rows` their classes, and `classes` how many the task has. A core
    that takes raw readings is given those instead: for a signal, `(samples, hops, readings)`.
    """

    def __init__(self, driver: Driver) -> None:
        if not isinstance(stage := driver.design.pipeline[-1], LearnerStage):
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
        self._sweep(Operation.COMMIT, task, classes)
        self._row_counts[task] = classes

    def open(self, task: int, classes: int) -> None:
        self._sweep(Operation.OPEN, task, classes)

    def revise(self, task: int, classes: int) -> None:
        self._sweep(Operation.REVISE, task, classes)
        self._row_counts[task] = classes

    def clear(self) -> None:
        self._sweep(Operation.CLEAR, 0, 1)

    def _sweep(self, operation: Operation, task: int, classes: int) -> None:
        check_range("the task number", task, 0, self._search.tasks - 1)
        self._change(operation, None, np.zeros(1, np.int64), classes=classes, task=task)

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
        driver = self._driver
        commands = driver.design.commands(operation=int(operation), **fields)
        if levels is None:
            levels = np.zeros((len(commands), driver.design.ports.inlet.size), np.uint8)
        if levels.ndim < 3:
            return driver.answers(levels, commands, REPORT)
        reports = []
        for hops, command in zip(levels, commands, strict=True):
            if (
                len(hops) > 1
            ):  # The window must be full, and known to be, before the lesson is sent.
                driver.process(hops[:-1], np.zeros(len(hops) - 1, np.int64))
            reports.append(driver.answers(hops[-1:], command[None], REPORT))
        return {name: np.concatenate([each[name] for each in reports]) for name in REPORT.members}


def learn_on_chip(
    model: BinaryModel,
    samples: TaskSamples,
    queries: Packed,
    readings: Callable[[Integers], Integers] | None,
    port: str,
    baud: int | None,
    rng: np.random.Generator,
) -> BinaryModel:
    """Load `model`, teach the board each task, and return the model that it then holds.

    For a board that takes raw `readings`, that gives those of the samples at some places.
    """
    row_counts = samples.schema.row_counts
    roomy = request(model.learning(len(row_counts), max(row_counts)), raw=readings is not None)
    with connect(roomy, port, baud=baud) as driver:
        inputs = readings or (lambda places: model.to_core(samples.x[places]))
        return taught(Teacher(driver), inputs, model, samples, queries, rng)
