"""A Bridge model as hardware: its foldings, its area, and what its streams must carry."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar, Self

import numpy as np
from amaranth.lib import data

from hdloom import area
from hdloom.boards.table import Resources
from hdloom.bridge.model import BridgeModel
from hdloom.design import Design
from hdloom.golden.bits import Integers
from hdloom.rtl.bridge import Bridge, BridgeShape
from hdloom.rtl.bundler import BundlerShape
from hdloom.rtl.codebook import CodebookShape
from hdloom.rtl.family import Family
from hdloom.rtl.phasor_network import LayerShape, residual_depth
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
        return replace(
            model, codes=model.codes[:, :dim], fixed=fixed
        ), f"--dim {dim} --hidden {hidden}"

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
        shape = self.shape
        residual = area.memory(family, shape.bits, residual_depth(shape.dim)).plus(
            area.logic(family, luts=60, paired=70)
        )
        fuser = area.logic(family, luts=40 + 4 * shape.bits, paired=25 + 2 * shape.bits)
        if shape.blocks > 2:
            fuser = fuser.plus(_bundler_area(shape.fuser, family))
        return fuser.plus(
            residual,
            residual,
            _codebook_area(shape.codebook, family),
            *(_layer_area(layer, family) for layer in shape.layers),
        )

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


def _tables_area(family: Family, count: int, bits: int, table_bits: int) -> Resources:
    if bits > 6:
        return Resources().plus(*[area.memory(family, table_bits, 1 << bits, "block")] * count)
    return area.logic(
        family, paired=count * table_bits, luts=count * table_bits * {5: 1.5, 6: 3}.get(bits, 0)
    )


def _bundler_area(shape: BundlerShape, family: Family) -> Resources:
    total, steps = shape.largest.bit_length() + 1, shape.bits + 2
    gates = sum(shape.heights)
    products = (
        area.logic(family, paired=gates)
        if family.product_latency
        else area.logic(family, luts=gates)
    )
    half = area.tree(family, shape.heights).plus(
        products, area.adder(family, total), area.logic(family, luts=total)
    )
    wide = total + shape.guard_bits
    cordic = area.logic(
        family, paired=(2 * wide - steps / 2) * (steps - 1) + 8 * steps, luts=1.2 * wide * steps
    )
    return cordic.plus(
        half, half, _tables_area(family, 2 * shape.lanes, shape.bits, shape.table_bits)
    )


@cache
def _layer_area(shape: LayerShape, family: Family) -> Resources:
    pipeline = shape.replay.latency + shape.pipeline(family)
    return _bundler_area(shape, family).plus(
        area.replay(family, shape.replay),
        area.ram(family, shape.weights),
        area.queue(family, shape.bits + 2, pipeline, shape.replay.words),
    )


def _codebook_area(shape: CodebookShape, family: Family) -> Resources:
    bits = shape.result["distance"].width
    return area.replay(family, shape.replay).plus(
        area.ram(family, shape.memories["codebook"]),
        _tables_area(family, shape.lanes, shape.bits, shape.table_bits),
        area.tree(family, (shape.lanes,) * shape.table_bits),
        area.logic(family, paired=shape.lanes * shape.bits + 3 * bits, luts=4.5 * bits),
        area.queue(family, shape.result.size, shape.pipeline(family) + 4, shape.replay.cycles),
    )
