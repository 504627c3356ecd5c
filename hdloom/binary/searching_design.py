"""What every binary core shares: its folding, its search, and what its streams must carry."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from amaranth.lib import data, wiring

from hdloom.binary.model import BinaryModel
from hdloom.design import Design
from hdloom.golden import classifier as golden
from hdloom.golden.bits import Integers, unpack
from hdloom.golden.encoder import Encoder
from hdloom.golden.task_key import task_key
from hdloom.rtl.argmin import match_layout
from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.classifier import Classifier, ClassifierShape
from hdloom.rtl.encoder import EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image, RamShape, fold, to_bits
from hdloom.sim.words import Words, words

M = TypeVar("M", bound=BinaryModel)
D = TypeVar("D", bound=Design[Any])

_SEARCH_SIZES = "dim", "rows", "tasks", "ragged", "planes"


@dataclass(frozen=True)
class Folding:
    beat: int
    """Features per word of the input."""
    lanes: int
    """Features that the encoder compares per cycle, in each of"""
    dims: int
    """this many dimensions."""
    search_lanes: int
    """Dimensions that the search compares per cycle, in each of"""
    rows: int
    """this many rows."""


class SearchingDesign(Design[M]):
    """A core with any encoder in front of its associative memory."""

    Folding = Folding
    stages: ClassVar = {"query": "encoder", "distances": "search", "o": "argmin"}
    usual_luts = 6000  # Far faster than a serial link, and only a minute or two to place and route.

    @property
    @abstractmethod
    def shape(self) -> ClassifierShape[Any]: ...

    @abstractmethod
    def encoder_images(self) -> dict[str, Image]: ...

    def search_shape(self) -> SearchShape:
        memory = self.model.classifier.memory
        return SearchShape(
            dim=self.model.dim,
            rows=len(memory.rows),
            tasks=len(memory.row_counts),
            ragged=len(set(memory.row_counts)) > 1,
            planes=1 + len(memory.finer),
            beat=self.folding.dims,
            lanes=self.folding.search_lanes,
            parallel=self.folding.rows,
            spram=self.spram,
        )

    def encoder_shape(self, encoder: Encoder) -> EncoderShape:
        return EncoderShape(
            features=encoder.features,
            segments=encoder.segments,
            id_seed=encoder.ids if isinstance(encoder.ids, int) else None,
            scattered=encoder.order is not None,
            tasks=len(self.model.classifier.memory.row_counts),
            beat=self.folding.beat,
            lanes=self.folding.lanes,
            dims=self.folding.dims,
            spram=self.spram,
        )

    @staticmethod
    def searches(model: BinaryModel, dims: int, cycles: int) -> Iterator[tuple[int, int]]:
        """The `search_lanes` and `rows` that are just wide enough to keep up with an encoder."""
        rows, planes = len(model.classifier.memory.rows), 1 + len(model.classifier.memory.finer)
        for parallel in sorted({1, parts(rows, 2), rows} if rows <= 16 else {1, 4, 16}):
            words = max(1, cycles // (parts(rows, parallel) * planes))
            least = min(model.dim, parts(parts(model.dim, words), dims) * dims)
            # Narrower words than a block RAM's save no area, and lengthen the latency.
            wider = min(model.dim, max(least, parts(16 // parallel, dims) * dims))
            yield from ((lanes, parallel) for lanes in {least, wider} if lanes * parallel <= 8192)

    @staticmethod
    def plainest(designs: Iterable[D]) -> D:
        return min(designs, key=lambda d: (d.cycles, d.folding.rows, -d.folding.search_lanes))

    @property
    def sizes(self) -> dict[str, object]:
        return {name: getattr(self.shape.search, name) for name in _SEARCH_SIZES}

    @property
    def cycles(self) -> int:
        return self.shape.cycles

    def latency(self, family: Family) -> int:
        return self.shape.latency(family)

    @property
    def beat_bits(self) -> int:
        return int(self.folding.beat) * level_bits(self.model)

    @property
    def result(self) -> data.StructLayout:
        return match_layout(self.shape.search.rows, self.shape.search.absent)

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.shape.memories

    @property
    def spram_choices(self) -> list[str]:
        return [name for name, ram in self.memories.items() if ram.width * ram.depth > 16384]

    def images(self) -> dict[str, Image]:
        memory = self.model.classifier.memory
        rows = np.stack([memory.rows, *memory.finer])
        if self.shape.search.tasks == 1:  # Then there is no key unit, so take the key off.
            rows ^= task_key(0, memory.dim)
        return self.encoder_images() | self.shape.search.images(rows, np.array(memory.row_counts))

    def twin(self) -> golden.Classifier[Any]:
        return self.model.classifier

    def core(self, family: Family) -> wiring.Component:
        return Classifier(self.shape, images=self.images(), family=family)

    def random_inputs(self, samples: int, rng: np.random.Generator) -> Integers:
        return rng.integers(self.model.quantiser.levels, size=(samples, self.model.core_inputs))

    def stimulus(self, inputs: Integers, tasks: Integers) -> Words:
        """Each row of a sample starts on a new word."""
        beats = fold(inputs.reshape(-1, self.row_length), 1, self.folding.beat)
        levels = to_bits(beats, level_bits(self.model))
        return words(levels=levels, task=np.repeat(tasks, self.beats))

    @property
    def row_length(self) -> int:
        return self.model.core_inputs

    @property
    def beats(self) -> int:
        rows = self.model.core_inputs // self.row_length
        return rows * parts(self.row_length, self.folding.beat)

    def expected(self, inputs: Integers, tasks: Integers) -> dict[str, Words]:
        trace, search = self.twin()(inputs, tasks), self.shape.search
        queries = fold(unpack(trace.queries, search.dim), 1, search.beat)
        absent = search.absent
        distances = absent - fold(absent - trace.distances, 1, search.parallel)
        return {
            "query": words(bits=queries, task=tasks.repeat(search.replay.beats)),
            "distances": words(rows=to_bits(distances, absent.bit_length())),
            "o": words(**trace.match._asdict()),
        }


def level_bits(model: BinaryModel) -> int:
    return (model.quantiser.levels - 1).bit_length()


def byte_beat(model: BinaryModel) -> int:
    """The fewest features that fill whole bytes, so that the serial link wastes no bits."""
    return 8 // math.gcd(8, level_bits(model))
