"""A Bridge model as hardware: its foldings, its area, and what its streams must carry."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources
from hdloom.bridge.area import bridge_area
from hdloom.bridge.model import BridgeModel
from hdloom.design import Design
from hdloom.golden.bits import Integers
from hdloom.rtl.bridge import Bridge, BridgeShape
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image, RamShape
from hdloom.sim.words import Words, words


@dataclass(frozen=True)
class Folding:
    lanes: int
    """Weights that each of the four layers takes per cycle."""
    search_lanes: int
    """Phases that the codebook compares per cycle."""


class BridgeDesign(Design[BridgeModel]):
    """In place of a task, each symbol has a `Mode`. Task 0 of a model is `Mode.CLASSIFY`."""

    Folding = Folding
    stages: ClassVar = {
        "forward": "forward network",
        "reverse": "reverse network",
        "distances": "codebook",
        "o": "argmin",
    }
    usual_mhz: ClassVar = {"generic": 48.0, "ice40": 42.0, "ecp5": 100.0}
    usual_luts = 24_000  # A symbol is some forty times the work of a binary search.

    @cached_property
    def shape(self) -> BridgeShape:
        model = self.model
        return BridgeShape(
            dim=model.dim,
            hidden=model.hidden,
            rows=len(model.codes),
            blocks=len(model.blocks),
            bits=model.bits.phase,
            table_bits=model.bits.table,
            weight_bits=model.bits.weight,
            lanes=self.folding.lanes,
            search_lanes=self.folding.search_lanes,
            spram=bool(self.spram),
        )

    @classmethod
    def candidates(cls, model: BridgeModel) -> Iterator[Self]:
        for lanes in sorted({parts(model.hidden, n) for n in range(1, model.hidden + 1)}):
            yield cls._balanced(model, min(lanes, model.dim))

    @classmethod
    def _balanced(cls, model: BridgeModel, lanes: int) -> Self:
        cycles = model.dim * parts(model.hidden, lanes)
        return cls(model, Folding(lanes, parts(model.dim, max(1, cycles // len(model.codes)))))

    @classmethod
    def default(cls, model: BridgeModel) -> Self:
        return cls._balanced(model, min(model.dim, parts(model.hidden, parts(model.hidden, 64))))

    def shrunk(self, share: float) -> tuple[BridgeModel, str] | None:
        model = self.model
        dim, hidden = (
            max(16, int(size * share**0.5) // 16 * 16) for size in (model.dim, model.hidden)
        )
        fixed = model.fixed[0][:, :hidden, :dim], model.fixed[1][:, :dim, :hidden]
        smaller = replace(model, codes=model.codes[:, :dim], fixed=fixed)
        return smaller, f"--dim {dim} --hidden {hidden}"

    @property
    def sizes(self) -> dict[str, object]:
        names = "dim", "hidden", "rows", "blocks", "bits", "table_bits", "weight_bits"
        return {name: getattr(self.shape, name) for name in names}

    @property
    def cycles(self) -> int:
        return self.shape.cycles

    @property
    def beats(self) -> int:
        return self.shape.dim

    @property
    def beat_bits(self) -> int:
        return self.shape.bits

    @property
    def result(self) -> data.StructLayout:
        return self.shape.codebook.result

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.shape.memories

    @property
    def spram_choices(self) -> list[str]:
        return ["weights"]

    def images(self) -> dict[str, Image]:
        golden = self.model.golden
        return self.shape.images([*golden.forward, *golden.reverse], golden.codebook.rows)

    def core(self, family: Family) -> Bridge:
        return Bridge(self.shape, images=self.images(), family=family)

    def estimate(self, family: Family) -> Resources:
        return bridge_area(self.shape, family)

    def random_inputs(self, samples: int, rng: np.random.Generator) -> Integers:
        return rng.integers(1 << self.shape.bits, size=(samples, self.shape.dim))

    def stimulus(self, inputs: Integers, tasks: Integers) -> Words:
        return words(phase=inputs.ravel(), mode=np.repeat(tasks, self.beats))

    def expected(self, inputs: Integers, tasks: Integers) -> dict[str, Words]:
        trace = self.model.golden.classify(inputs)
        return {
            "forward": words(phase=trace.fused.ravel()),
            "reverse": words(phase=trace.decoded.ravel()),
            "distances": words(rows=trace.distances.ravel()),
            "o": words(**trace.match._asdict()),
        }
