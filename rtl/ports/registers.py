"""A core behind 32-bit registers. The C driver and the data sheet are made from this map."""

from dataclasses import dataclass
from enum import Enum, IntFlag
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.learner import REPORT, TICKET_BITS
from hdloom.rtl.pipeline import Counter, ceil_div, index, wire
from hdloom.rtl.ports.whole_samples import WholeSamples
from hdloom.rtl.ram import ADDRESS

NO_RESULT = 0xFFFF_FFFF
"""The first field of the result of a frame that had the wrong length or an unknown task."""


class Register(Enum):
    """A core's registers, apart from its result's. A `number` is a word address."""

    ID = 0, "read", "A hash of the core's sizes and folding"
    STATUS = 1, "read", "The status bits"
    CONTROL = 2, "read, write", "The control bits"
    TASK = 3, "read, write", "The task of the samples that follow"
    DATA = 4, "write", "The next 32 bits of a sample's word; refused unless READY"
    DATA_LAST = 5, "write", "As DATA, and this ends the sample"
    NEXT = 9, "write", "Any value discards the result or the report"
    LOAD_ADDRESS = 10, "read, write", "memory << 28 | column << 18 | word"
    LOAD_DATA = 11, "write", "Writes all four bytes there, and moves on a word; refused unless IDLE"

    LESSON = 13, "read, write", "(classes − 1) << 16 | label << 8 | operation; refused unless IDLE"
    REPORT = (
        14,
        "read",
        "last << 15 | sum << 8 | counter; all ones after a lesson of the wrong length",
    )
    MODE = 13, "read, write", "0 to classify, 1 to generate, 2 to fuse; refused unless IDLE"
    SYMBOL = (
        14,
        "read",
        "A phase, then a bit if it cancelled, then one if it is the last; "
        "all ones at the end, after a sample of the wrong length",
    )

    def __init__(self, number: int, access: str, meaning: str) -> None:
        self.number, self.access, self.meaning = number, access, meaning


class Operations(NamedTuple):
    """What a core can do apart from classifying, to a sample that comes through the registers."""

    order: Register
    fields: tuple[str, ...]
    """Those of the core's input that the bytes of that register fill."""
    answer: Register
    stream: str
    """The core's output that `answer` shows. A word with `last` high ends each sample's."""


LEARNING = Operations(
    Register.LESSON, ("operation", "label", "last_row"), Register.REPORT, "report"
)
GENERATING = Operations(Register.MODE, ("mode",), Register.SYMBOL, "symbol")
NUMBER_BITS = 4


def registers_with(operations: Operations | None) -> list[Register]:
    """Those that every core has, and any that its `operations` add."""
    shared = [each for each in Register if each.number < LEARNING.order.number]
    return shared + ([operations.order, operations.answer] if operations else [])


def result_numbers(result: data.StructLayout) -> dict[str, int]:
    """The register that shows each field of a core's result. They take the free numbers in order."""
    free = sorted(set(range(1 << NUMBER_BITS)) - {register.number for register in Register})
    return dict(zip(result.members, free[: len(result.members)], strict=True))


class StatusBit(IntFlag):
    RESULT = 1
    READY = 2
    IDLE = 4
    REPORT = 8


class ControlBit(IntFlag):
    REGISTERS = 1
    FLUSH = 2
    INTERRUPT = 4


BIT_MEANINGS = {
    "RESULT": "A result is waiting",
    "READY": "DATA can be written",
    "IDLE": "No sample, or part of one, is in the core",
    "REGISTERS": "Once the samples under way are answered, others go through the registers",
    "FLUSH": "Writing 1 empties the core and keeps its model. A result that is on a stream stays",
    "REPORT": "A learner's report, or a phase of a symbol, is waiting",
    "INTERRUPT": "`irq` is high while a result or a report waits in the registers",
}


@dataclass(frozen=True, kw_only=True)
class BusShape:
    """A sample is `beats` words of `bits` bits, and the core holds up to `in_flight` samples."""

    bits: int
    beats: int
    tasks: int
    in_flight: int
    identity: int
    operations: Operations | None = None

    @property
    def word_bytes(self) -> int:
        """A word is padded to a power of two, as DMA engines want."""
        return 1 << (ceil_div(self.bits, 8) - 1).bit_length()

    @property
    def word_writes(self) -> int:
        return ceil_div(self.bits, 32)


class _Report:
    """The stream that answers a core's `operations`, and the ticket that a learner next expects."""

    def __init__(
        self, m: Module, core: wiring.Component, flush: Value, operations: Operations | None
    ) -> None:
        idle = stream.Signature(REPORT).create(path=("no_report",))
        port = getattr(core, operations.stream) if operations else idle
        self.valid, self.ready, self.word = port.valid, port.ready, port.p
        self.ends, self.ticket = port.valid & port.ready & port.p.last, Signal(TICKET_BITS)
        if operations is LEARNING:
            with m.If(self.ends | flush):
                m.d.sync += self.ticket.eq(Mux(flush, 0, port.p.counter))


class RegisterFile(wiring.Component):
    """Puts `core` behind the registers and, if `streams`, behind a pair of streams as well.

    Ports: `read_data` follows `read_number` at once. A cycle with `write` high writes the
    bytes of `write_data` that `write_bytes` selects, unless `refused` is high.
    Nothing ever waits. A sample on `i` has the task `i.task | TASK`. `o` has each field
    of the core's result in 32 bits. A sample that comes through the registers is not classified if
    the core's `operations` have an order for it. Their answer must be taken before the next is sent.
    """

    def __init__(self, core: wiring.Component, shape: BusShape, *, streams: bool) -> None:
        self._core, self._shape, self._streams = core, shape, streams
        self._results = result_numbers(core.o.p.shape())
        self._whole = WholeSamples(
            bits=shape.bits, beats=shape.beats, tasks=shape.tasks, depth=shape.in_flight
        )
        super().__init__(
            {
                "read_number": In(NUMBER_BITS),
                "read_data": Out(32),
                "write": In(1),
                "write_number": In(NUMBER_BITS),
                "write_data": In(32),
                "write_bytes": In(4),
                "refused": Out(1),
                "irq": Out(1),
                "i": self._whole.signature.members["i"],
                "o": Out(stream.Signature(data.StructLayout(dict.fromkeys(self._results, 32)))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, operations, flush = self._shape, self._shape.operations, Signal()
        m.submodules.whole = whole = ResetInserter(flush)(self._whole)
        m.submodules.core = core = ResetInserter(flush)(self._core)
        wanted, by_registers = (Signal(), Signal()) if self._streams else (Const(1), Const(1))
        task, address = Signal(index(shape.tasks)), Signal(ADDRESS)
        word = stream.Signature(self.i.p.shape()).create(path=("word",))
        shifted, discard, interrupts = Signal(), Signal(), Signal()
        order, report = Signal(data.ArrayLayout(8, 4)), _Report(m, core, flush, operations)
        waits = (core.o.valid | report.valid) & by_registers
        last = self.write_number == Register.DATA_LAST.number
        part = Counter(m, shape.word_writes, shifted | flush, restart=last | flush, name="part")
        idle = whole.between & ~whole.bad.valid & ~word.valid & part.first
        ready = wanted & by_registers & ~word.valid
        first, *others = self._results
        streaming = ~by_registers & ~(wanted & whole.between)

        m.d.comb += [
            whole.i.valid.eq(Mux(by_registers, word.valid, self.i.valid & streaming)),
            whole.i.p.eq(Mux(by_registers, word.p, self.i.p)),
            whole.i.p.task.eq(task | Mux(by_registers, 0, self.i.p.task)),
            self.i.ready.eq(whole.i.ready & streaming),
            core.i.valid.eq(whole.o.valid),
            core.i.p.eq(whole.o.p),
            whole.o.ready.eq(core.i.ready),
            self.o.valid.eq(core.o.valid & ~by_registers),
            self.o.p[first].eq(Mux(whole.bad.p, NO_RESULT, core.o.p[first])),
            *(self.o.p[field].eq(core.o.p[field]) for field in others),
            core.o.ready.eq(Mux(by_registers, discard, self.o.ready)),
            report.ready.eq(discard),
            whole.bad.ready.eq(core.o.valid & core.o.ready | report.ends),
        ]
        m.d.sync += self.irq.eq(interrupts & waits & ~discard)
        for name, byte in zip(operations.fields if operations else (), order, strict=False):
            m.d.comb += core.i.p[name].eq(Mux(by_registers, byte, 0))
        if operations is LEARNING:
            m.d.comb += core.i.p.ticket.eq(report.ticket)

        readable = {
            Register.ID.number: shape.identity,
            Register.STATUS.number: Cat(
                core.o.valid & ~discard, ready, idle, report.valid & ~discard
            ),
            Register.CONTROL.number: Cat(wanted, 0, interrupts),
            Register.TASK.number: task,
            **{number: self.o.p[field] for field, number in self._results.items()},
            Register.LOAD_ADDRESS.number: address,
        }
        if operations:
            spoilt = whole.bad.p & whole.bad.valid & report.word.last
            readable[operations.order.number] = order
            readable[operations.answer.number] = Mux(spoilt, NO_RESULT, report.word.as_value())
        for number, value in readable.items():
            with m.If(self.read_number == number):
                m.d.comb += self.read_data.eq(value)

        def written(*registers: Register, when: object = 1) -> Signal:
            strobe = Signal(name=f"write_{registers[0].name.lower()}")
            with m.If(self.write_number.matches(*(each.number for each in registers)) & when):
                m.d.comb += [self.refused.eq(0), strobe.eq(self.write)]
            return strobe

        mask = Cat(bit.replicate(8) for bit in self.write_bytes)
        value = wire(m, self.write_data & mask, name="value")

        def merged(old: Value) -> Value:
            return value | old & ~mask

        m.d.comb += self.refused.eq(1)
        m.d.sync += [
            flush.eq(0),
            discard.eq(written(Register.NEXT, when=waits)),
            core.load.valid.eq(written(Register.LOAD_DATA, when=idle & self.write_bytes.all())),
            core.load.p.data.eq(value),
            core.load.p.address.eq(address),
        ]
        with m.If(written(Register.CONTROL)):
            m.d.sync += flush.eq((value & ControlBit.FLUSH).any())
            with m.If(self.write_bytes[0]):
                m.d.sync += interrupts.eq((value & ControlBit.INTERRUPT).any())
            if self._streams:
                m.d.sync += wanted.eq((merged(wanted) & ControlBit.REGISTERS).any())
        if self._streams:
            with m.If(idle):
                m.d.sync += by_registers.eq(wanted)
        with m.If(written(Register.TASK, when=merged(task) < shape.tasks)):
            m.d.sync += task.eq(merged(task))
        if operations:
            with m.If(written(operations.order, when=idle)):
                new = order.shape()(merged(order.as_value())[:32])
                for n, name in enumerate(operations.fields):
                    m.d.sync += order[n].eq(new[n][: len(core.i.p[name])])
        with m.If(core.load.valid):
            m.d.sync += address.word.eq(address.word + 1)
        with m.If(written(Register.LOAD_ADDRESS)):
            m.d.sync += address.eq(merged(address.as_value()))

        # A word is shifted in 32 bits at a time. One that DATA_LAST cuts short spoils its frame.
        m.d.comb += shifted.eq(written(Register.DATA, Register.DATA_LAST, when=ready))
        parts_so_far = Signal(32 * shape.word_writes, reset_less=True)
        m.d.comb += word.p.data.eq(parts_so_far)
        with m.If(whole.i.ready | flush):
            m.d.sync += word.valid.eq(0)
        with m.If(shifted):
            m.d.sync += [
                parts_so_far.eq(Cat(parts_so_far[32:], value)),
                word.valid.eq(part.last | last),
                word.p.last.eq(last),
                word.p.spoilt.eq(~part.last),
            ]
        return m
