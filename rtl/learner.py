"""On-chip learning. Twin: `golden.learner`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, Timeline, delay, index
from hdloom.rtl.ram import COLUMN_BITS, LOAD, Image, RamBank, RamShape, fold, to_bits
from hdloom.rtl.replay import Replay, ReplayShape
from hdloom.rtl.task_key import TaskKey

CELL = data.StructLayout({"counter": signed(8), "sum": signed(7)})
"""What is kept for each bit of the memory. Both saturate, symmetrically."""
REPORT = data.StructLayout({**CELL.members, "last": 1})
TICKET_BITS = 8
_VOTE, _OPENING_SIZES = 4, 24


class Operation(IntEnum):
    """`EFFECTS` says what each does."""

    CLASSIFY = 0
    BUNDLE = 1
    CORRECT = 2
    COMMIT = 3
    READ = 4
    OPEN = 5
    REVISE = 6
    CLEAR = 7


EFFECTS = {
    Operation.CLASSIFY: "Gives the sample's result, at full rate",
    Operation.BUNDLE: "Adds the sample's ±1 bits to the counters of row `label`",
    Operation.CORRECT: "If that row leads by less than ⌈3√D⌉, does so, and takes them from its rival's",
    Operation.COMMIT: "Adds ±4 by each counter's sign to the sums, under the task's key; clears the counters",
    Operation.READ: "Reports the cells of row `label`",
    Operation.OPEN: "Sets the counters to the task's rows, with sizes from 1 to 24 in turn",
    Operation.REVISE: "Where the counters now differ from the task's rows, turns the sums over",
    Operation.CLEAR: "Sets the counters to 0",
}


@dataclass(frozen=True)
class LearnerShape:
    """It rewrites the memory a word at a time, so a word must be one row's, and one column wide."""

    search: SearchShape

    def __post_init__(self) -> None:
        search = self.search
        if search.parallel > 1 or search.lanes > COLUMN_BITS or search.lanes & search.lanes - 1:
            raise ValueError("learning needs rows=1, and search_lanes a power of two up to 32")
        if search.tasks < 2 or not search.ragged:
            raise ValueError(
                "learning needs room for at least two tasks, each with its own row count"
            )

    @property
    def command(self) -> data.StructLayout:
        """`last_row` is that of the task being learned. `ticket` counts the commands that write."""
        row = index(self.search.rows)
        fields = {
            "operation": range(len(Operation)),
            "label": row,
            "last_row": row,
            "ticket": TICKET_BITS,
        }
        return data.StructLayout({"task": index(self.search.tasks), **fields})

    @property
    def replay(self) -> ReplayShape:
        """One sweep over the rows measures distances, and a second changes cells."""
        search = self.search
        return ReplayShape(
            size=search.dim, beat=search.beat, lanes=search.lanes, passes=2 * search.rows
        )

    @property
    def memories(self) -> dict[str, RamShape]:
        depth = self.search.rows * self.replay.words * self.search.lanes
        return {"cells": RamShape(5, CELL.size, depth, "cells" in self.search.spram)}

    def images(self, counters: NDArray[np.integer], sums: NDArray[np.integer]) -> dict[str, Image]:
        fields = {"counter": counters, "sum": sums}
        cells = [
            to_bits(fold(fields[name], 1, self.search.lanes).ravel(), field.width)
            for name, field in CELL
        ]
        return {"cells": np.hstack(cells)}


def _nudged(value: Value, step: int, *, up: Value, enable: Value) -> Value:
    """`value ± step`, kept within the symmetric range of its bits."""
    limit = 2 ** (len(value) - 1) - 1
    near_top, near_bottom = (
        value.matches(*range(end - step + 1, end + 1)) for end in (limit, -limit + step - 1)
    )
    moved = Mux(up, Mux(near_top, limit, value + step), Mux(near_bottom, -limit, value - step))
    return Mux(enable, moved, value)


class Learner(wiring.Component):
    """Carries out a `command` on the query in `i`, a cell at a time, in four cycles each.

    Ports: `command` must hold until the `report` with `last` set has been taken. That word's
    counter is the next ticket, and before it READ reports a row's cells, padding included. A
    command with any other ticket changes nothing, so a host may safely send one twice.
    `writes` must reach this block's `load`, and the associative memory's, one cycle later.
    """

    def __init__(
        self, shape: LearnerShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        super().__init__(
            {
                "command": In(shape.command),
                "i": In(stream.Signature(shape.search.beat)),
                "report": Out(stream.Signature(REPORT)),
                "writes": Out(LOAD),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        search, command = self._shape.search, self.command
        rams = RamBank(m, self._shape.memories, self._images, self.load, self._family)
        replay = self._buffer(m)

        ticket = Signal(TICKET_BITS)
        due = delay(m, command.ticket == ticket, name="due")

        def asked(operation: Operation, *, when: Value | int = due) -> Signal:
            return delay(m, (command.operation == operation) & when, name=operation.name.lower())

        bundling, correcting = asked(Operation.BUNDLE), asked(Operation.CORRECT)
        committing, reading = asked(Operation.COMMIT), asked(Operation.READ, when=1)
        opening, revising = asked(Operation.OPEN), asked(Operation.REVISE)
        clearing = asked(Operation.CLEAR)
        rewriting = delay(m, committing | revising, name="rewriting")
        sweeping = delay(m, committing | revising | opening | clearing, name="sweeping")

        next_cell, next_word, next_row, changing = Signal(), Signal(), Signal(), Signal()
        words = self._shape.replay.words
        lane = Counter(m, search.lanes, next_cell, name="lane")
        word = Counter(m, words, next_word, name="word")
        row = Counter(m, search.rows, next_row, name="row")
        address = Counter(m, search.rows * words, next_word, name="address")
        cell_address = Cat(lane.value[: search.lanes.bit_length() - 1], address.value)
        cell = CELL(rams.read("cells", cell_address))

        query, signs = Signal(search.lanes, reset_less=True), Signal(search.lanes, reset_less=True)
        own = delay(m, row.value == command.label, name="own")
        in_task = delay(m, row.value <= command.last_row, name="in_task")
        last_lanes = (search.dim - 1) % search.lanes + 1
        real = delay(m, ~word.last | (lane.value < last_lanes), name="real")
        positive, measured = ~cell.counter[-1] & cell.counter.any(), Signal()
        rival, weak = self._contest(
            m,
            row,
            differs=measured & real & (positive ^ query[0]),
            row_done=next_row & ~changing,
            own=own,
            in_task=in_task,
        )
        pushed = delay(m, correcting & weak & (row.value == rival), name="pushed")
        visited = Mux(
            changing,
            sweeping | pushed | own & (bundling | reading | correcting & weak),
            correcting,
        )

        # In a sweep `query` holds the key. On COMMIT, a row that the task does not use votes +1.
        votes, against = ~in_task | cell.counter.any(), in_task & cell.counter[-1]
        counter = _nudged(cell.counter, 1, up=query[0] ^ pushed, enable=real & ~reading & ~revising)
        total = _nudged(cell.sum, _VOTE, up=~against ^ query[0], enable=committing & real & votes)
        new = Signal(CELL, reset_less=True)
        m.d.sync += [
            new.counter.eq(Mux(committing | clearing | opening, 0, counter)),
            new.sum.eq(total),
        ]
        task_bit, size = (cell.sum > 0) ^ query[0], Signal(range(_OPENING_SIZES + 1))
        with m.If(~changing):
            m.d.sync += size.eq(1)
        with m.Elif(next_cell & real):
            m.d.sync += size.eq(Mux(size == _OPENING_SIZES, 1, size + 1))
        with m.If(real & in_task & opening):
            m.d.sync += new.counter.eq(Mux(task_bit, size, -size))
        with m.If(real & in_task & revising & (positive ^ task_bit)):
            m.d.sync += new.sum.eq(Mux(positive ^ query[0], 1, -1))

        def write(memory: RamShape, at: Value, value: Value) -> None:
            m.d.comb += [self.writes.valid.eq(1), self.writes.p.address.eq(memory.address() | at)]
            m.d.comb += self.writes.p.data.eq(value)

        fetched = Timeline(m, replay.step, name="step")[self._shape.replay.latency].valid
        with m.FSM():
            with m.State("fetch"):
                m.d.comb += replay.go.eq(1)
                with m.If(replay.step.valid):
                    m.next = "receive"
            with m.State("receive"):
                m.d.sync += query.eq(replay.word)
                with m.If(fetched):
                    m.next = "choose"
            with m.State("choose"):
                m.next = "end word"
                with m.If(visited):
                    m.next = "address"
            with m.State("address"):  # SPRAM is free now: the last cell's write is two cycles off.
                m.next = "wait"
            with m.State("wait"):
                m.next = "read"
            with m.State("read"):
                m.d.comb += measured.eq(~changing)
                m.next = "write"
            with m.State("write"):
                m.d.comb += self.report.p.eq(new.as_value())
                with m.If(changing & reading):
                    m.d.comb += self.report.valid.eq(1)
                with m.Elif(changing):
                    write(self._shape.memories["cells"], cell_address, new)
                with m.If(~self.report.valid | self.report.ready):
                    m.d.comb += next_cell.eq(1)
                    m.d.sync += [query.eq(query[1:]), signs.eq(Cat(signs[1:], new.sum > 0))]
                    m.next = "address"
                    with m.If(lane.last):
                        m.next = "end word"
            with m.State("end word"):
                with m.If(changing & rewriting):
                    write(search.memories["rows"], address.value, signs)
                m.d.comb += [next_word.eq(1), next_row.eq(word.last)]
                m.next = "fetch"
                with m.If(word.last & row.last):
                    m.d.sync += changing.eq(~changing)
                    with m.If(changing):
                        m.next = "finish"
            with m.State("finish"):
                with m.If(rewriting):
                    write(search.memories["row_counts"], command.task, command.last_row + 1)
                m.d.sync += ticket.eq(ticket + (bundling | correcting | sweeping))
                m.next = "report"
            with m.State("report"):
                m.d.comb += [
                    self.report.valid.eq(1),
                    self.report.p.counter.eq(ticket),
                    self.report.p.last.eq(1),
                ]
                with m.If(self.report.ready):
                    m.next = "fetch"
        return m

    def _buffer(self, m: Module) -> Replay:
        """Holds the query or, for a command that needs none, the task's key."""
        search, keyed = self._shape.search, self.command.operation >= Operation.COMMIT
        m.submodules.key = key = TaskKey(dim=search.dim, lanes=search.beat, tasks=search.tasks)
        m.submodules.replay = replay = Replay(self._shape.replay, tags=1, family=self._family)
        query = Signal(search.beat, reset_less=True)
        with m.If(key.i.ready):
            m.d.sync += query.eq(self.i.p)
        m.d.comb += [
            key.i.valid.eq(self.i.valid),
            key.i.p.task.eq(self.command.task),
            self.i.ready.eq(key.i.ready),
            replay.i.valid.eq(key.o.valid),
            replay.i.p.data.eq(Mux(keyed, key.o.p.bits, query)),
            key.o.ready.eq(replay.i.ready),
        ]
        return replay

    def _contest(
        self,
        m: Module,
        row: Counter,
        *,
        differs: Value,
        row_done: Value,
        own: Value,
        in_task: Value,
    ) -> tuple[Signal, Signal]:
        """The nearest other row of the task, and whether the label's row beats it by too little."""
        dim = self._shape.search.dim
        wanted = math.ceil(3 * math.sqrt(dim))
        distance, limit = Signal(range(dim + 1)), Signal(range(dim + wanted + 1))
        least = Signal.like(limit, init=dim + wanted)
        rival = Signal.like(row.value)
        with m.If(delay(m, differs, name="differs", reset=True)):
            m.d.sync += distance.eq(distance + 1)
        with m.If(self.report.valid & self.report.p.last):
            m.d.sync += least.eq(least.init)
        with m.If(row_done):
            m.d.sync += distance.eq(0)
            with m.If(own):
                m.d.sync += limit.eq(distance + wanted)
            with m.Elif(in_task & (distance < least)):
                m.d.sync += [least.eq(distance), rival.eq(row.value)]
        return rival, delay(m, least < limit, name="weak")
