"""What a user asks of a model's hardware, beyond giving the model's answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdloom.data.dataset import Dataset
from hdloom.data.signals import cut
from hdloom.golden.bits import Integers, batches
from hdloom.models.model import Model
from hdloom.models.raw import Feed, RawPath
from hdloom.models.reader import Input
from hdloom.models.sensors import Sensor


class Samples(NamedTuple):
    """Data that has been read for a core."""

    shaped: Dataset
    tasks: Integers
    unshaped: Dataset
    """Before any windows were cut."""


@dataclass(frozen=True)
class Request[M: Model]:
    """Every hardware verb takes one of these in place of a model. `hdloom.request` makes one."""

    model: M
    capacity: tuple[int, int] | None = None
    """The tasks and the rows that the memory has room for, if not just the model's."""
    learns: bool = False
    raw: RawPath | None = None
    """If the chip takes readings, what it does with them."""
    sensor: Sensor | None = None
    """If the chip stands alone, where those readings come from."""

    @property
    def tasks(self) -> int:
        """How many tasks the hardware tells apart."""
        return self.capacity[0] if self.capacity else self.model.core_tasks

    def read(self, x: Input, task: ArrayLike | None, *, labelled: bool) -> Samples:
        data = self.model.arranged(x, labelled=self.model.needs_labels(task, labelled), part="test")
        return Samples(*self.model.read(data, task, labelled=labelled), data)

    def feeds(self, samples: Samples, chosen: slice = slice(None), cost: int = 1) -> Iterator[Feed]:
        """What the core takes for the `chosen` samples, in batches: the fewer the more each `cost`s."""
        data, tasks, path = samples.shaped[chosen], samples.tasks[chosen], self.raw
        if path and path.slides:
            signal = cut(samples.unshaped, (path.steps, path.channels), path.hop, one_label=False)
            yield from path.feeds(signal._replace(windows=signal.windows[chosen]), tasks)
            return
        for batch in batches(len(data), max(cost, self.model.width)):
            inputs = (path.readings if path else self.model.to_core)(x := data.x[batch])
            yield Feed(inputs, self.model.tasks_for_core(x, tasks[batch]), np.arange(len(inputs)))


Subject = Model | Request[Any]
"""What a hardware verb works on."""


def as_request(subject: Subject) -> Request[Any]:
    return subject if isinstance(subject, Request) else Request(subject)
