"""A core behind 32-bit registers. The C driver and the data sheet are made from this map."""

from dataclasses import dataclass
from enum import Enum, IntFlag

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import Counter, index, parts, wire
from hdloom.rtl.ram import ADDRESS
from hdloom.rtl.whole_samples import WholeSamples

NO_ROW = 0xFFFF_FFFF
"""The row of a frame that had the wrong length or an unknown task."""


class Register(Enum):
    ID = "read", "A hash of the core's sizes and folding"
    STATUS = "read", "The status bits"
    CONTROL = "read, write", "The control bits"
    TASK = "read, write", "The task of the samples that follow"
    DATA = "write", "The next 32 bits of a sample's word; refused unless READY"
    DATA_LAST = "write", "The same, and this ends the sample"
    ROW = "read", f"The nearest row, or {NO_ROW:#x} if the sample had the wrong length"
    DISTANCE = "read", "Its distance"
    RUNNER_UP = "read", "The distance of the next nearest row"
    NEXT = "write", "Any value discards that result"
    LOAD_ADDRESS = "read, write", "memory << 28 | column << 18 | word"
    LOAD_DATA = (
        "write",
        "Writes there, and moves to the next word; refused unless IDLE, and of all four bytes",
    )

    @property
    def number(self) -> int:
        """Its word address. Its byte offset is four times this."""
        return list(Register).index(self)


class StatusBit(IntFlag):
    RESULT = 1
    READY = 2
    IDLE = 4


class ControlBit(IntFlag):
    REGISTERS = 1
    FLUSH = 2


BIT_MEANINGS = {
    "RESULT": "A result is waiting",
    "READY": "DATA can be written",
    "IDLE": "No sample, or part of one, is in the core",
    "REGISTERS": "Once the samples under way are answered, others go through the registers",
    "FLUSH": "Writing 1 empties the core and keeps its model. Even a result on offer is withdrawn",
}
NUMBER_BITS = len(Register).bit_length()
RESULT = data.StructLayout({"row": 32, "distance": 32, "runner_up": 32})


@dataclass(frozen=True, kw_only=True)
class BusShape:
    """A sample is `beats` words of `bits` bits, and the core holds up to `in_flight` samples."""

    bits: int
    beats: int
    tasks: int
    in_flight: int
    identity: int

    @property
    def word_bytes(self) -> int:
        """A word is padded to a power of two, as DMA engines want."""
        return 1 << (parts(self.bits, 8) - 1).bit_length()

    @property
    def word_writes(self) -> int:
        return parts(self.bits, 32)


class RegisterFile(wiring.Component):
    """Puts `core` behind the registers and, if `streams`, behind a pair of streams as well.

    Ports: `read_data` follows `read_number` at once. A cycle with `write` high writes the
    bytes of `write_data` that `write_bytes` selects, unless `refused` is high.
    Nothing ever waits. A sample on `i` has the task `i.task | TASK`.
    """

    def __init__(self, core: wiring.Component, shape: BusShape, *, streams: bool) -> None:
        self._core, self._shape, self._streams = core, shape, streams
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
                "i": self._whole.signature.members["i"],
                "o": Out(stream.Signature(RESULT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, flush = self._shape, Signal()
        m.submodules.whole = whole = ResetInserter(flush)(self._whole)
        m.submodules.core = core = ResetInserter(flush)(self._core)
        wanted, by_registers = (Signal(), Signal()) if self._streams else (Const(1), Const(1))
        task, address = Signal(index(shape.tasks)), Signal(ADDRESS)
        word = stream.Signature(self.i.p.shape()).create(path=("word",))
        shifted, discard = Signal(), Signal()
        last = self.write_number == Register.DATA_LAST.number
        part = Counter(m, shape.word_writes, shifted | flush, restart=last | flush, name="part")
        idle = whole.between & ~whole.bad.valid & ~word.valid & part.first
        ready = wanted & by_registers & ~word.valid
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
            self.o.p.row.eq(Mux(whole.bad.p, NO_ROW, core.o.p.row)),
            self.o.p.distance.eq(core.o.p.distance),
            self.o.p.runner_up.eq(core.o.p.runner_up),
            core.o.ready.eq(Mux(by_registers, discard, self.o.ready)),
            whole.bad.ready.eq(core.o.valid & core.o.ready),
        ]

        readable = {
            Register.ID: shape.identity,
            Register.STATUS: Cat(core.o.valid & ~discard, ready, idle),
            Register.CONTROL: wanted,
            Register.TASK: task,
            Register.ROW: self.o.p.row,
            Register.DISTANCE: self.o.p.distance,
            Register.RUNNER_UP: self.o.p.runner_up,
            Register.LOAD_ADDRESS: address,
        }
        for register, value in readable.items():
            with m.If(self.read_number == register.number):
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
            discard.eq(written(Register.NEXT, when=by_registers & core.o.valid)),
            core.load.valid.eq(written(Register.LOAD_DATA, when=idle & self.write_bytes.all())),
            core.load.p.data.eq(value),
            core.load.p.address.eq(address),
        ]
        with m.If(written(Register.CONTROL)):
            m.d.sync += flush.eq((value & ControlBit.FLUSH).any())
            if self._streams:
                m.d.sync += wanted.eq((merged(wanted) & ControlBit.REGISTERS).any())
        if self._streams:
            with m.If(idle):
                m.d.sync += by_registers.eq(wanted)
        with m.If(written(Register.TASK, when=merged(task) < shape.tasks)):
            m.d.sync += task.eq(merged(task))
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
