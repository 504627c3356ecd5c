"""An encoder and an associative memory. Twin: `rtl.classifier`."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from hdloom.golden.argmin import Match
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, Packed
from hdloom.golden.encoder import Encoder
from hdloom.golden.ngram import NGramEncoder

E = TypeVar("E", bound=Encoder | NGramEncoder)


class Trace(NamedTuple):
    """What each stage makes of each sample."""

    queries: Packed
    distances: Integers
    match: Match


@dataclass(frozen=True)
class Classifier(Generic[E]):
    encoder: E
    memory: AssociativeMemory

    def __call__(self, levels: Integers, tasks: Integers) -> Trace:
        queries = self.encoder(levels)
        distances = self.memory.distances(queries, tasks)
        return Trace(queries, distances, self.memory.match(distances))
