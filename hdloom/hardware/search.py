"""The associative memory in RAM, as a stage."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import ClassVar

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden import associative_memory as golden
from hdloom.golden.bits import Integers
from hdloom.golden.task_key import task_key
from hdloom.hardware import area
from hdloom.hardware.encoder import EncoderStage
from hdloom.hardware.stage import Folding, Stage, Trace
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request
from hdloom.rtl.argmin import match_layout
from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ram import Image, fold, to_bits
from hdloom.sim.words import Words, words


def widths(encoder: EncoderStage, rows: int, planes: int = 1) -> Iterator[tuple[int, int]]:
    """The lanes, and the rows at once, with which a search just keeps up with an encoder."""
    dim, dims = encoder.model.dim, encoder.folding["dims"]
    for parallel in sorted({1, ceil_div(rows, 2), rows} if rows <= 16 else {1, 4, 16}):
        words = max(1, encoder.spare_cycles // (ceil_div(rows, parallel) * planes))
        least = min(dim, ceil_div(ceil_div(dim, words), dims) * dims)
        # Narrower words than a block RAM's save no area, and lengthen the latency.
        wider = min(dim, max(least, ceil_div(16 // parallel, dims) * dims))
        yield from ((lanes, parallel) for lanes in {least, wider} if lanes * parallel <= 8192)


class SearchStage(Stage[BinaryModel]):
    """It compares `search_lanes` dimensions per cycle, in each of `rows` rows."""

    is_exact = True
    name = "search"
    knobs: ClassVar[tuple[str, ...]] = "search_lanes", "rows"
    shows: ClassVar = {"distances": "search", "o": "argmin"}

    @classmethod
    def foldings(
        cls, request: Request[BinaryModel], before: Sequence[EncoderStage], *, plain: bool
    ) -> Iterator[Folding]:
        """Those that are just wide enough to keep up with the encoder."""
        memory = request.model.ram
        count = request.capacity[1] if request.capacity else len(memory.rows)
        for lanes, rows in widths(before[-1], count, 1 + len(memory.finer)):
            yield {"search_lanes": lanes, "rows": rows}

    @property
    def memory(self) -> golden.AssociativeMemory:
        """What the hardware starts with."""
        memory = self.model.ram
        if not self.request.capacity:
            return memory
        tasks, rows = self.request.capacity
        planes = np.pad(
            [memory.rows, *memory.finer], [(0, 0), (0, rows - len(memory.rows)), (0, 0)]
        )
        row_counts = (*memory.row_counts, *[rows] * tasks)[:tasks]
        return golden.AssociativeMemory(planes[0], row_counts, tuple(planes[1:]))

    @cached_property
    def shape(self) -> SearchShape:
        memory = self.model.ram
        tasks, rows = self.request.capacity or (len(memory.row_counts), len(memory.rows))
        return SearchShape(
            dim=self.model.dim,
            rows=rows,
            tasks=tasks,
            ragged=bool(self.request.capacity) or len(set(memory.row_counts)) > 1,
            planes=1 + len(memory.finer),
            offsets=memory.offsets is not None,
            beat=self.folding["dims"],
            lanes=self.folding["search_lanes"],
            parallel=self.folding["rows"],
            spram=self.spram,
        )

    @property
    def sizes(self) -> dict[str, object]:
        names: tuple[str, ...]
        names = "dim", "rows", "tasks", "ragged", "planes", *["offsets"] * self.shape.offsets
        if (
            self.request.capacity
        ):  # That is told apart, so that the design suits a model that has grown.
            names = "dim", "planes"
        return {name: getattr(self.shape, name) for name in names}

    @property
    def constants(self) -> dict[str, object]:
        return {"learns": False} if self.request.capacity and not self.request.learns else {}

    @property
    def preference(self) -> tuple[int, ...]:
        return self.folding["rows"], -self.folding["search_lanes"]

    @property
    def result(self) -> data.StructLayout:
        return match_layout(self.shape.rows, self.shape.absent)

    def images(self) -> dict[str, Image]:
        memory = self.memory
        rows = np.stack([memory.rows, *memory.finer])
        if self.shape.tasks == 1:  # Then there is no key unit, so take the key off.
            rows ^= task_key(0, memory.dim)
        return self.shape.images(rows, np.array(memory.row_counts), memory.offsets)

    def block(self, family: Family) -> AssociativeMemory:
        return AssociativeMemory(self.shape, images=self.images(), family=family)

    def area(self, chip: Toolchain) -> Resources:
        return search_area(self.shape, chip)

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        memory, absent = self.memory, self.shape.absent
        trace["match"] = match = memory.match(
            distances := memory.distances(trace["queries"], tasks)
        )
        groups = absent - fold(absent - distances, 1, self.shape.parallel)
        return {
            "distances": words(rows=to_bits(groups, absent.bit_length())),
            "o": words(**match._asdict()),
        }


@cache
def search_area(shape: SearchShape, chip: Toolchain) -> Resources:
    bits = shape.absent.bit_length()
    row = area.kernel(chip, shape.lanes).plus(
        area.adder(chip, bits), area.logic(chip, luts=bits, ffs=bits)
    )
    merges = shape.parallel - 1 + (shape.replay.passes > 1)
    key = max(31, shape.beat) * (shape.tasks > 1)
    result = 2 * bits + area.index_bits(shape.rows)
    return area.replay(chip, shape.replay).plus(
        *[row] * shape.parallel,
        *(area.ram(chip, ram) for ram in shape.memories.values()),
        area.logic(chip, luts=3.5 * bits * merges + 0.8 * key, paired=result * merges + 1.5 * key),
        area.queue(
            chip, result, shape.pipeline(chip.family), shape.replay.words * shape.replay.passes
        ),
    )
