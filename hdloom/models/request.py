"""What a user asks of a model's hardware, beyond giving the model's answers."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from hdloom.models.model import Model

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Request(Generic[M]):
    """Every hardware verb takes one of these in place of a model."""

    model: M
    capacity: tuple[int, int] | None = None
    """If the chip is to learn, the tasks and the rows that it has room for."""

    @property
    def tasks(self) -> int:
        """How many tasks the hardware tells apart."""
        return self.capacity[0] if self.capacity else len(self.model.schema.tasks)


Subject = Model | Request[Any]
"""What a hardware verb works on."""


def as_request(subject: Subject) -> Request[Any]:
    return subject if isinstance(subject, Request) else Request(subject)
