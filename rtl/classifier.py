"""The classifier core: an encoder and an associative memory. Twin: `golden.classifier`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.ngram import SequenceEncoder, SequenceShape
from hdloom.rtl.ram import LOAD, Image, RamShape

S = TypeVar("S", bound=EncoderShape | SequenceShape)


@dataclass(frozen=True)
class ClassifierShape(Generic[S]):
    """The two halves of a core."""

    encoder: S
    search: SearchShape

    def __post_init__(self) -> None:
        gives = self.encoder.output
        takes = self.search.dim, self.search.beat, self.search.tasks
        if gives != takes:
            raise ValueError(
                f"the encoder gives (dim, beat, tasks) {gives}; the search takes {takes}"
            )

    @property
    def cycles(self) -> int:
        """Cycles from one sample to the next, at full rate."""
        return max(self.encoder.cycles, self.search.replay.cycles)

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.encoder.memories | self.search.memories

    def latency(self, family: Family) -> int:
        return self.encoder.latency(family) + self.search.latency(family)


def classifier_ports(
    encoder: wiring.Component, search: AssociativeMemory
) -> dict[str, wiring.Member]:
    return {
        "i": encoder.signature.members["i"],
        "o": search.signature.members["o"],
        "query": Out(stream.Signature(encoder.o.p.shape(), always_ready=True)),
        "distances": search.signature.members["distances"],
        "load": In(LOAD),
    }


def show_results(
    m: Module, core: wiring.Component, encoder: wiring.Component, search: AssociativeMemory
) -> None:
    """Drive the outputs among `classifier_ports`."""
    wiring.connect(m, search.o, wiring.flipped(core.o))
    wiring.connect(m, search.distances, wiring.flipped(core.distances))
    m.d.comb += [
        core.query.valid.eq(encoder.o.valid & encoder.o.ready),
        core.query.p.eq(encoder.o.p),
    ]


class Classifier(wiring.Component):
    """Classifies one sample per `shape.cycles`, with no gap between samples.

    Ports: `i` is the encoder's, `o` and `distances` are the associative memory's, and `query`
    shows the words that pass between the two. Use `load` only while no sample is in the core.
    """

    def __init__(
        self, shape: ClassifierShape[Any], *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        kind = SequenceEncoder if isinstance(shape.encoder, SequenceShape) else Encoder
        self._encoder = kind(shape.encoder, images=images, family=family)
        self._search = AssociativeMemory(shape.search, images=images, family=family)
        self.latency = shape.latency(family)
        super().__init__(classifier_ports(self._encoder, self._search))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.encoder = encoder = self._encoder
        m.submodules.search = search = self._search
        wiring.connect(m, wiring.flipped(self.i), encoder.i)
        wiring.connect(m, encoder.o, search.i)
        for half in (encoder, search):
            wiring.connect(m, wiring.flipped(self.load), half.load)
        show_results(m, self, encoder, search)
        return m
