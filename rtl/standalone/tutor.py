"""Teaching a learning core with no host: from buttons or keys, on the sample that it has just heard."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import cdc, data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.chain import output_streams
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.learner import CELL, Operation
from hdloom.rtl.pipeline import Counter, index
from hdloom.rtl.ports.uart import UartReceiver
from hdloom.rtl.ram import LOAD, plain_memory

KEYS = b"0123456789abcdefghijklmnopqrstuvwxyz"
"""The key that chooses each row."""


class Tutor(wiring.Component):
    """A learning `core` that looks like a plain one, takes one sample at a time, and keeps the last.

    Parameters: a sample is `beats` words. The task has `classes` of the core's `rows`, and a lesson
    corrects them `passes` times.

    Ports: once `start` is high it makes the core ready, from cells that were `restored` or else from
    its rows. `lesson` takes a row while that sample's answer is on `o`. The core then learns it, and
    `cells` gives all that it knows, to be saved. `busy` is high until the last has been taken.
    """

    def __init__(
        self,
        core: wiring.Component,
        *,
        beats: int,
        classes: int,
        rows: int,
        passes: int,
        family: Family = GENERIC,
    ) -> None:
        self._core, self._beats, self._family = core, beats, family
        self._classes, self._rows, self._passes = classes, rows, passes
        self._shown = output_streams(core, can_stall=False)
        word = data.StructLayout({"levels": len(core.i.p.levels), "task": 1})
        super().__init__(
            {
                "i": In(stream.Signature(word)),
                **{name: core.signature.members[name] for name in ("o", *self._shown)},
                "load": In(LOAD),
                "start": In(1),
                "restored": In(1),
                "lesson": In(stream.Signature(index(classes), always_ready=True)),
                "cells": Out(stream.Signature(CELL.size)),
                "busy": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        for name in ("o", "load", *self._shown):
            wiring.connect(m, getattr(core, name), wiring.flipped(getattr(self, name)))
        size = len(self.i.p.levels), self._beats
        m.submodules.sample = sample = plain_memory(*size, self._family.ram_style(*size))
        writer, reader = sample.write_port(), sample.read_port()

        command, report = core.i.p, core.report
        beat = Counter(m, self._beats, core.i.valid & core.i.ready, name="beat")
        next_pass, next_row, booted = Signal(), Signal(), Signal()
        passes = Counter(m, self._passes, next_pass, name="pass")
        row = Counter(m, self._rows, next_row, name="row")
        operation, label = Signal.like(command.operation), Signal.like(self.lesson.p)
        ticket = Signal.like(command.ticket)
        m.d.comb += [
            *(port.addr.eq(beat.value) for port in (writer, reader)),
            writer.data.eq(self.i.p.levels),
            command.levels.eq(Mux(self.busy, reader.data, self.i.p.levels)),
            command.operation.eq(operation),
            command.label.eq(Mux(operation == Operation.READ, row.value, label)),
            command.last_row.eq(self._classes - 1),
            command.ticket.eq(ticket),
            self.cells.valid.eq(report.valid & ~report.p.last),
            self.cells.p.eq(report.p.as_value()),
            report.ready.eq(self.cells.ready | report.p.last),
        ]

        def then(following: Operation) -> None:
            m.d.sync += operation.eq(following)
            m.next = "listen" if following == Operation.CLASSIFY else "read"

        with m.FSM():
            with m.State("boot"), m.If(self.start):
                with m.If(self.restored):
                    then(Operation.REVISE)  # It rewrites the rows from the cells.
                with m.Else():
                    then(Operation.OPEN)
            with m.State("listen"):
                m.d.comb += [
                    self.busy.eq(0),
                    core.i.valid.eq(self.i.valid),
                    self.i.ready.eq(core.i.ready),
                    writer.en.eq(self.i.valid),
                ]
                m.d.sync += booted.eq(1)
                with m.If(core.i.valid & core.i.ready & beat.last):
                    m.next = "answer"
            with m.State("answer"):
                m.d.comb += self.busy.eq(0)
                with m.If(self.lesson.valid):
                    m.d.sync += label.eq(self.lesson.p)
                    then(Operation.CORRECT)
                with m.Elif(self.o.valid & self.o.ready):
                    m.next = "listen"
            with m.State("read"):
                m.next = "send"
            with m.State("send"):
                m.d.comb += core.i.valid.eq(1)
                with m.If(core.i.ready):
                    m.next = "read"
                    with m.If(beat.last):
                        m.next = "report"
            with m.State("report"), m.If(report.valid & report.p.last):
                m.d.sync += ticket.eq(report.p.counter)
                m.d.comb += [
                    next_pass.eq(operation == Operation.CORRECT),
                    next_row.eq(operation == Operation.READ),
                ]
                m.next = "read"
                with m.If(next_pass & passes.last | (operation == Operation.OPEN)):
                    then(Operation.REVISE)
                with m.Elif(~booted | next_row & row.last):
                    then(Operation.CLASSIFY)
                with m.Elif(operation == Operation.REVISE):
                    then(Operation.READ)
        return m


class Controls(wiring.Component):
    """Chooses which of `classes` to teach, from two buttons or from one of `KEYS` on `rx`.

    Ports: the button `next` moves to the next class. The button `teach`, or a key, asks for a lesson.
    `o` gives the `row` after each of those, and whether it was a request. `held` is `teach`, made safe.
    Buttons are read every `bounce_cycles`.
    """

    def __init__(self, *, classes: int, cycles_per_bit: float, bounce_cycles: int) -> None:
        self._classes, self._bounce_cycles = classes, bounce_cycles
        self._receiver = UartReceiver(cycles_per_bit=cycles_per_bit)
        choice = data.StructLayout({"row": index(classes), "asks": 1})
        super().__init__(
            {
                "next": In(1),
                "teach": In(1),
                "rx": In(1, init=1),
                "held": Out(1),
                "o": Out(stream.Signature(choice)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self._receiver
        down, was_down, row = Signal(2), Signal(2, init=0b11), self.o.p.row
        m.submodules.buttons = cdc.FFSynchronizer(Cat(self.next, self.teach), down)
        m.d.comb += [receiver.rx.eq(self.rx), self.held.eq(down[1])]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(Counter(m, self._bounce_cycles, 1, name="bounce").last):
            pressed = down & ~was_down
            m.d.sync += was_down.eq(down)
            with m.If(pressed.any()):
                m.d.sync += [self.o.valid.eq(1), self.o.p.asks.eq(pressed[1])]
            with m.If(pressed[0]):
                m.d.sync += row.eq(Mux(row == self._classes - 1, 0, row + 1))
        with m.If(receiver.o.valid), m.Switch(receiver.o.p):
            for number, key in enumerate(KEYS[: self._classes]):
                with m.Case(key):
                    m.d.sync += [self.o.valid.eq(1), row.eq(number), self.o.p.asks.eq(1)]
        return m
