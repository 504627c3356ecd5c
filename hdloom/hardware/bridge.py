"""A Bridge network, as a stage."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.errors import InputError
from hdloom.golden.bits import Integers
from hdloom.hardware.bridge_area import bridge_area
from hdloom.hardware.stage import Folding, Inlet, Stage, Trace
from hdloom.models.bridge import BridgeModel
from hdloom.models.request import Request
from hdloom.rtl.bridge import Bridge, BridgeShape
from hdloom.rtl.family import Family
from hdloom.rtl.phasor_network import command_layout
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.registers import GENERATING
from hdloom.rtl.ram import Image
from hdloom.sim.words import Words, words

_MOST_SOURCES = 8


class BridgeStage(Stage[BridgeModel]):
    """Each layer takes `lanes` weights per cycle, and the codebook compares `search_lanes` phases.

    In place of a task, a sample says which sources are absent, if there are several, and has a `Mode`.
    """

    name, knobs, pace = "bridge", ("lanes", "search_lanes"), 2
    shows: ClassVar = {
        "forward": "forward network",
        "reverse": "reverse network",
        "distances": "codebook",
        "o": "argmin",
    }
    is_exact, operations = True, GENERATING
    usual_luts = 24_000  # A symbol is some forty times the work of a binary search.

    @classmethod
    def foldings(
        cls, request: Request[BridgeModel], before: object, *, plain: bool
    ) -> Iterator[Folding]:
        model = request.model
        if (sources := len(model.sources)) > _MOST_SOURCES:
            raise InputError(
                f"a core takes up to {_MOST_SOURCES} blocks and the label, not {sources}"
            )
        steps = [ceil_div(model.hidden, 64)] if plain else range(1, model.hidden + 1)
        for lanes in sorted({min(model.dim, ceil_div(model.hidden, n)) for n in steps}):
            row_cycles = sources * model.dim * ceil_div(model.hidden, lanes) // len(model.codes)
            yield {"lanes": lanes, "search_lanes": ceil_div(model.dim, max(1, row_cycles))}

    @classmethod
    def shrunk(cls, model: BridgeModel, share: float) -> tuple[BridgeModel, str] | None:
        dim, hidden = (
            max(16, int(size * share**0.5) // 16 * 16) for size in (model.dim, model.hidden)
        )
        fixed = model.fixed[0][:, :hidden, :dim], model.fixed[1][:, :dim, :hidden]
        smaller = replace(model, codes=model.codes[:, :dim], fixed=fixed)
        return smaller, f"--dim {dim} --hidden {hidden}"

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
            lanes=self.folding["lanes"],
            search_lanes=self.folding["search_lanes"],
            spram=self.spram,
        )

    @property
    def sizes(self) -> dict[str, object]:
        names = "dim", "hidden", "rows", "blocks", "bits", "table_bits", "weight_bits"
        return {name: getattr(self.shape, name) for name in names}

    @property
    def inlet(self) -> Inlet:
        size = self.shape.sources * self.shape.dim
        return Inlet("phase", range(1 << self.shape.bits), size, 1, size)

    @property
    def command(self) -> data.StructLayout:
        return command_layout(self.shape.sources)

    @property
    def result(self) -> data.StructLayout:
        return self.shape.codebook.result

    @property
    def spram_choices(self) -> list[str]:
        return ["weights", "forward"] if self.request.raw else ["weights"]

    def images(self) -> dict[str, Image]:
        golden = self.model.golden
        forward = (np.stack(layers) for layers in zip(*golden.forwards, strict=True))
        return self.shape.images([*forward, *golden.reverse], golden.codebook.rows)

    def block(self, family: Family) -> Bridge:
        return Bridge(self.shape, images=self.images(), family=family)

    def area(self, chip: Toolchain) -> Resources:
        return bridge_area(self.shape, chip)

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        steps = self.model.golden.classify(trace["inputs"], tasks)
        return {
            "forward": words(phase=steps.fused.ravel()),
            "reverse": words(phase=steps.decoded.ravel()),
            "distances": words(rows=steps.distances.ravel()),
            "o": words(**steps.match._asdict()),
        }
