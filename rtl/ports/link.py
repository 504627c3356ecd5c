"""A core behind a serial port, and the commands that it answers.

    request: command (1 byte), sequence (2), argument (4), body
    reply:   sequence (2), body, status (1)

Numbers are little-endian, and `framing` wraps each frame. Requests are answered in order.
"""

from enum import IntEnum, IntFlag

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.chain import output_streams
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, ceil_div, delay
from hdloom.rtl.ports.framing import CRC_BYTES, FRAMES, Deframer, Framer
from hdloom.rtl.ports.uart import UartReceiver, UartTransmitter, step_port
from hdloom.rtl.ram import ADDRESS, COLUMN_BITS, LOAD


class Command(IntEnum):
    IDENTIFY = 0
    """Reply with the design's identity."""
    WRITE = 1
    """Write the body's words to a memory, from the `load` address in the argument up."""
    PROCESS = 2
    """Give the body's samples to the core, and reply with their results. The argument is their task."""
    CLAIM = 3
    """Clear `Status.RESET`."""


class Status(IntFlag):
    REFUSED = 1
    """The command is unknown, or its body has the wrong length."""
    RESET = 2
    """The design has been reset since the last `CLAIM`, so it may have lost what was written."""


HEADER = data.StructLayout({"command": 8, "sequence": 16, "argument": 32})
FRAME_OVERHEAD = HEADER.size // 8 + CRC_BYTES
"""Words of the ring that a request takes beyond its body."""


def ring_depth(body: int) -> int:
    """A ring that holds two requests, so that one arrives while the other runs.

    A sample is `body` bytes. If that is few, a request has room for two or more.
    """
    samples = 2 if body + FRAME_OVERHEAD <= 128 else 1
    return max(256, 1 << (2 * (samples * body + FRAME_OVERHEAD)).bit_length())


def _paced(m: Module, ours: Signal, theirs: Value, *, name: str) -> tuple[Signal, Signal]:
    """One side of a handshake with registers on every path, which moves a word per three cycles.

    Hold the first signal high to move a word. The second is high in the cycle after it moves.
    """
    wanted, moved = Signal(name=f"{name}_wanted"), Signal(name=f"{name}_moved")
    m.d.sync += [ours.eq(Mux(ours, ~theirs, wanted & ~moved)), moved.eq(ours & theirs)]
    return wanted, moved


class _Position:
    """Counts the bytes of a field, for a state machine. `ends[size]` is high at a field's last byte."""

    def __init__(self, m: Module, sizes: set[int], *, name: str) -> None:
        self._m, self.value = m, Signal(range(max(sizes)), name=name)
        self.ends = {
            size: delay(m, self.value == size - 1, name=f"{name}{size}") for size in sorted(sizes)
        }

    def restart(self) -> None:
        self._m.d.sync += self.value.eq(0)

    def count(self, size: int, *, then: str) -> None:
        self._m.d.sync += self.value.eq(self.value + 1)
        with self._m.If(self.ends[size]):
            self.restart()
            self._m.next = then


class _Job:
    """A request, as the half that reads it tells the half that replies. That one lowers `begun`."""

    def __init__(self, m: Module) -> None:
        self.header = Signal(HEADER, reset_less=True)
        self.asks = {
            each: delay(m, self.header.command == each, name=each.name.lower()) for each in Command
        }
        self.begun, self.sample_given, self.read, self.refused = (
            Signal(),
            Signal(),
            Signal(),
            Signal(),
        )


class Dispatcher(wiring.Component):
    """Runs the commands in `requests` on a core, one at a time. It replies while it is still reading.

    A beat of the body fills the first field of the core's input, in a whole number of bytes, and
    the argument fills the rest. The core always gets whole samples, whatever the host sends. Its
    answer to each is on one of the `results` streams: one word, or up to one with a `last` field set.
    """

    def __init__(
        self,
        *,
        beat: data.StructLayout,
        beats: int,
        results: dict[str, data.StructLayout],
        identity: bytes,
    ) -> None:
        self._results = list(results)
        self._beats, self._identity = beats, identity
        self._beat_bits = next(iter(beat))[1].width
        self.body_bytes = beats * ceil_div(self._beat_bits, 8)
        super().__init__(
            {
                "requests": In(FRAMES),
                "replies": Out(FRAMES),
                "beats": Out(stream.Signature(beat)),
                **{name: In(stream.Signature(layout)) for name, layout in results.items()},
                "load": Out(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job = _Job(m)
        self._read(m, job)
        self._reply(m, job)
        return m

    def _read(self, m: Module, job: _Job) -> None:
        beat_bytes, word_bytes = ceil_div(self._beat_bits, 8), COLUMN_BITS // 8
        header, chunk = job.header, Signal(8 * max(beat_bytes, word_bytes), reset_less=True)
        m.d.comb += [
            self.load.p.address.eq(header.argument),
            self.load.p.data.eq(chunk[-COLUMN_BITS:]),
            self.beats.p.eq(Cat(chunk[-8 * beat_bytes :][: self._beat_bits], header.argument)),
        ]
        listen, heard = _paced(m, self.requests.ready, self.requests.valid, name="request")
        feed, fed = _paced(m, self.beats.valid, self.beats.ready, name="beat")
        beat, word = (
            Counter(m, self._beats, fed, name="beat"),
            delay(m, self.requests.p, name="word"),
        )
        position = _Position(m, {1, HEADER.size // 8, word_bytes, beat_bytes}, name="position_in")
        ended, is_empty = Signal(), Signal()
        m.d.comb += job.sample_given.eq(fed & beat.last)
        m.d.sync += self.load.valid.eq(0)
        with m.If(self.load.valid):
            address = header.argument[: ADDRESS["word"].width]
            m.d.sync += address.eq(address + 1)

        with m.FSM():
            with m.State("header"):
                m.d.comb += listen.eq(1)
                m.d.sync += [ended.eq(0), is_empty.eq(1), job.refused.eq(0)]
                with m.If(heard):
                    m.d.sync += header.eq(Cat(header.as_value()[8:], word.byte))
                    with m.If(word.end):
                        position.restart()
                    with m.Else():
                        position.count(HEADER.size // 8, then="begin")

            with m.State("begin"):
                m.d.sync += job.begun.eq(1)
                m.next = "body"

            with m.State("body"):
                m.d.comb += listen.eq(1)
                with m.If(heard):
                    m.d.sync += chunk.eq(Cat(chunk[8:], word.byte))
                    with m.If(word.end):
                        position.restart()
                        m.d.sync += [ended.eq(1), job.refused.eq(job.refused | ~position.ends[1])]
                        m.next = "finish"
                    with m.Elif(job.asks[Command.WRITE]):
                        position.count(word_bytes, then="write")
                    with m.Elif(job.asks[Command.PROCESS]):
                        position.count(beat_bytes, then="feed")
                    with m.Else():
                        m.d.sync += job.refused.eq(1)

            with m.State("write"):
                m.d.sync += self.load.valid.eq(1)
                m.next = "body"

            with m.State("feed"):
                m.d.comb += feed.eq(1)
                with m.If(fed):
                    m.d.sync += is_empty.eq(0)
                    m.next = "body"
                    with m.If(ended):
                        m.next = "finish"

            with m.State("finish"):
                m.next = "done"
                with m.If(~beat.first):  # The frame was short: pad the sample.
                    m.d.sync += job.refused.eq(1)
                    m.next = "feed"
                with m.If(~Cat(job.asks.values()).any() | job.asks[Command.PROCESS] & is_empty):
                    m.d.sync += job.refused.eq(1)

            with m.State("done"):
                m.d.comb += job.read.eq(1)
                with m.If(~job.begun):
                    m.next = "header"

    def _reply(self, m: Module, job: _Job) -> None:
        reply, results = self.replies, {name: getattr(self, name) for name in self._results}
        sizes = {
            1,
            2,
            len(self._identity),
            *(ceil_div(each.p.shape().size, 8) for each in results.values()),
        }
        speak, spoken = _paced(m, reply.valid, reply.ready, name="reply")
        position, was_reset, answered = (
            _Position(m, sizes, name="position_out"),
            Signal(init=1),
            Signal(),
        )
        m.d.sync += [
            reply.p.end.eq(0),
            answered.eq(0),
            *(each.ready.eq(0) for each in results.values()),
        ]

        # Samples that have gone in and have not been answered. No core holds 128.
        owed, given = Signal(7), delay(m, job.sample_given, name="given", reset=True)
        with m.If(given ^ answered):
            m.d.sync += owed.eq(owed + Mux(given, 1, -1))
        settled = delay(
            m, delay(m, job.read, name="was_read") & job.read & (owed == 0), name="settled"
        )

        def send(value: Value, *, then: str) -> None:
            size = ceil_div(len(value), 8)
            m.d.comb += speak.eq(1)
            m.d.sync += reply.p.byte.eq(
                value.word_select(position.value[: (size - 1).bit_length()], 8)
            )
            with m.If(spoken):
                position.count(size, then=then)

        with m.FSM():
            with m.State("idle"), m.If(job.begun):
                m.next = "sequence"

            with m.State("sequence"):
                send(job.header.sequence, then="kind")

            with m.State("kind"):
                m.next = "choose"
                with m.If(job.asks[Command.IDENTIFY]):
                    m.next = "identity"

            with m.State("identity"):
                identity = int.from_bytes(self._identity, "little")
                send(Const(identity, 8 * len(self._identity)), then="choose")

            with m.State("choose"):
                with m.If(settled):
                    m.d.sync += was_reset.eq(was_reset & (job.refused | ~job.asks[Command.CLAIM]))
                    m.next = "status"
                for name, result in results.items():
                    with m.Elif(result.valid & ~result.ready):
                        m.next = f"send {name}"

            for name, result in results.items():
                with m.State(f"send {name}"):
                    send(result.p.as_value(), then=f"take {name}")
                with m.State(f"take {name}"):
                    is_last = result.p.last if "last" in result.p.shape().members else 1
                    m.d.sync += [result.ready.eq(1), answered.eq(is_last)]
                    m.next = "choose"

            with m.State("status"):
                send(Cat(job.refused, was_reset), then="end")

            with m.State("end"):
                m.d.sync += [reply.p.end.eq(1), job.begun.eq(~spoken)]
                send(Const(0, 8), then="idle")


class SerialLink(wiring.Component):
    """Puts a core behind a UART. It has the ports `i` and `load`, and any streams of results.

    Parameters: a sample is `beats` words of `i`, and `identity` is the reply to IDENTIFY.
    Ports: `rx` and `tx` are the UART's pins. If it is `adjustable`, `bit_step` is the UART's `step`.
    """

    def __init__(
        self,
        core: wiring.Component,
        *,
        beats: int,
        identity: bytes,
        cycles_per_bit: float,
        adjustable: bool = False,
        family: Family = GENERIC,
    ) -> None:
        self._core = core
        self._receiver = UartReceiver(cycles_per_bit=cycles_per_bit)
        self._transmitter = UartTransmitter(cycles_per_bit=cycles_per_bit)
        self._results = {name: getattr(core, name) for name in output_streams(core, can_stall=True)}
        results = {name: result.p.shape() for name, result in self._results.items()}
        self._dispatcher = Dispatcher(
            beat=core.i.p.shape(), beats=beats, results=results, identity=identity
        )
        self._deframer = Deframer(depth=ring_depth(self._dispatcher.body_bytes), family=family)
        step = {"bit_step": step_port(cycles_per_bit)} if adjustable else {}
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), **step})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self._receiver
        m.submodules.deframer = deframer = self._deframer
        m.submodules.dispatcher = dispatcher = self._dispatcher
        m.submodules.core = core = self._core
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = self._transmitter

        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        if "bit_step" in self.signature.members:
            m.d.comb += [receiver.step.eq(self.bit_step), transmitter.step.eq(self.bit_step)]
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, deframer.o, dispatcher.requests)
        wiring.connect(m, dispatcher.beats, core.i)
        wiring.connect(m, dispatcher.load, core.load)
        for name, result in self._results.items():
            wiring.connect(m, result, getattr(dispatcher, name))
        wiring.connect(m, dispatcher.replies, framer.i)
        wiring.connect(m, framer.o, transmitter.i)
        return m
