"""The head that answers "unknown", as a stage."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth.lib import data, wiring

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden.bits import Integers, unpack
from hdloom.golden.heads import Unknown
from hdloom.hardware import area
from hdloom.hardware.search import search_area, widths
from hdloom.hardware.stage import Folding, Stage, Trace, blocks_and_taps
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.family import Family
from hdloom.rtl.ram import Image, to_bits
from hdloom.rtl.unknown import RailShape, RejectingClassifier, UnknownShape
from hdloom.sim.words import Words, words


class UnknownStage(Stage[BinaryModel]):
    """It judges a sample by its levels and by its nearest row's distance."""

    name, pace = "unknown", 1
    knobs: ClassVar[tuple[str, ...]] = ()
    shows: ClassVar = {"o": "head"}

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: Sequence[Any], *, plain: bool
    ) -> Iterator[Folding]:
        yield {}

    @property
    def head(self) -> Unknown:
        assert self.model.unknown
        return self.model.unknown

    @property
    def prototypes(self) -> SearchShape | None:
        """The search of its prototypes, if it has any."""
        return None

    @cached_property
    def shape(self) -> UnknownShape:
        head, inlet, absent = self.head, self.before[0].inlet, self.model.memory.absent
        rows = inlet.size // inlet.row_length
        rails = RailShape(
            top=head.top_rail, rows=rows, row_length=inlet.row_length, beat=inlet.beat
        )
        return UnknownShape(
            match=self.before[-1].result,
            rows=max(self.model.schema.row_counts),
            absent=absent,
            most=head.most(self.model.dim, absent),
            weighs_lead=head.weighs_lead,
            prototypes=self.prototypes,
            rails=rails if head.top_rail else None,
        )

    @property
    def sizes(self) -> dict[str, object]:
        return {"prototypes": len(self.head.prototypes)}

    @property
    def constants(self) -> dict[str, object]:
        return {"weighs_lead": self.head.weighs_lead, "top_rail": self.head.top_rail}

    @property
    def result(self) -> data.StructLayout:
        return self.shape.result

    def images(self) -> dict[str, Image]:
        return {"limit": to_bits([self.head.limit], self.shape.most.bit_length())}

    def _in_flight(self, family: Family) -> int:
        """The most samples that are in the core at full rate."""
        stages = [*self.before, self]
        cycles = max(stage.shape.cycles for stage in stages)
        return int(sum(stage.shape.latency(family) for stage in stages) // cycles + 4)

    def block(self, family: Family) -> wiring.Component:
        """The whole core, since the head looks at what passes between the other stages."""
        return RejectingClassifier(
            *blocks_and_taps(self.before, family),
            self.shape,
            in_flight=self._in_flight(family),
            images=self.images(),
            family=family,
        )

    def core(self, family: Family) -> wiring.Component:
        return self.block(family)

    def area(self, chip: Toolchain) -> Resources:
        shape, depth = self.shape, self._in_flight(chip.family)
        bits, rails = shape.most.bit_length(), shape.rails.beat + 12 if shape.rails else 0
        queued = shape.match.size + bits * bool(shape.prototypes) + bool(shape.rails)
        return area.memory(
            chip, queued, depth, "logic" if chip.costs.register else "distributed"
        ).plus(
            area.logic(
                chip,
                luts=4 * bits + 2 * rails + 40,
                paired=2 * bits + 30,
                ffs=2 * shape.result.size,
            ),
            *[search_area(shape.prototypes, chip)] if shape.prototypes else [],
        )

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        rows, novelty = self.model.judged(trace["inputs"], trace["queries"], trace["match"])
        fields = trace["match"]._asdict() | {"row": rows, "novelty": novelty}
        return {"o": words(**{name: fields[name] for name in self.result.members})}


def _plainness(width: tuple[int, int]) -> tuple[int, int]:
    lanes, rows = width
    return rows, -lanes


class PrototypeStage(UnknownStage):
    """It also searches prototypes, `guard_lanes` dimensions per cycle in each of `guard_rows`."""

    knobs = "guard_lanes", "guard_rows"

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: Sequence[Any], *, plain: bool
    ) -> Iterator[Folding]:
        assert request.model.unknown
        for lanes, rows in sorted(
            widths(before[0], len(request.model.unknown.prototypes)), key=_plainness
        )[::2][:2]:
            yield {"guard_lanes": lanes, "guard_rows": rows}

    @cached_property
    def prototypes(self) -> SearchShape:
        return SearchShape(
            dim=self.model.dim,
            rows=len(self.head.prototypes),
            rows_memory=("prototypes", 7),
            beat=self.folding["dims"],
            lanes=self.folding["guard_lanes"],
            parallel=self.folding["guard_rows"],
            spram=self.spram,
        )

    def images(self) -> dict[str, Image]:
        rows = unpack(self.head.prototypes, self.model.dim)
        return self.prototypes.images(rows, np.array([len(rows)])) | super().images()
