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
from hdloom.rtl.ports.uart import UartReceiver, UartTransmitter
from hdloom.rtl.ram import ADDRESS, COLUMN_BITS, LOAD


class Command(IntEnum):
    IDENTIFY = 0
    """Reply with the design's identity."""
    WRITE = 1
    """Write the body's words to a memory, from the `load` address in the argument up."""
    PROCESS = 2
    """Give the body's beats to the core, and reply with its result. The argument is a task or a mode."""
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
    """A ring that holds two requests of `body` bytes, so that one arrives while the other runs."""
    return max(256, 1 << (2 * (body + FRAME_OVERHEAD)).bit_length())


def _paced(m: Module, ours: Signal, theirs: Value, *, name: str) -> tuple[Signal, Signal]:
    """One side of a handshake with registers on every path, which moves a word per three cycles.

    Hold the first signal high to move a word. The second is high in the cycle after it moves.
    """
    wanted, moved = Signal(name=f"{name}_wanted"), Signal(name=f"{name}_moved")
    m.d.sync += [ours.eq(Mux(ours, ~theirs, wanted & ~moved)), moved.eq(ours & theirs)]
    return wanted, moved


class Dispatcher(wiring.Component):
    """Runs the commands in `requests` on a core, one at a time.

    A beat of the body fills the first field of the core's input, in a whole number of bytes, and
    the argument fills the rest. The core always gets whole samples, whatever the host sends. Its
    answer is on one of the `results` streams: one word, or up to one with a `last` field set.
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
        request, reply = self.requests, self.replies
        beat_bytes, word_bytes = ceil_div(self._beat_bits, 8), COLUMN_BITS // 8
        header = Signal(HEADER, reset_less=True)
        chunk = Signal(8 * max(beat_bytes, word_bytes), reset_less=True)
        writing, processing, claiming, identifying = (
            delay(m, header.command == Command[name], name=name.lower())
            for name in ("WRITE", "PROCESS", "CLAIM", "IDENTIFY")
        )
        complete, ended, refused, was_reset = Signal(), Signal(), Signal(), Signal(init=1)
        results = {name: getattr(self, name) for name in self._results}
        sizes = [HEADER.size // 8, beat_bytes, len(self._identity)]
        sizes += [ceil_div(result.p.shape().size, 8) for result in results.values()]
        position = Signal(range(max(sizes)))
        m.d.comb += [
            self.load.p.address.eq(header.argument),
            self.load.p.data.eq(chunk[-COLUMN_BITS:]),
            self.beats.p.eq(Cat(chunk[-8 * beat_bytes :][: self._beat_bits], header.argument)),
        ]

        listen, heard = _paced(m, request.ready, request.valid, name="request")
        feed, fed = _paced(m, self.beats.valid, self.beats.ready, name="beat")
        speak, spoken = _paced(m, reply.valid, reply.ready, name="reply")
        beat = Counter(m, self._beats, fed, name="beat")
        word = delay(m, request.p, name="word")
        at = {
            size: delay(m, position == size - 1, name=f"at_byte{size}")
            for size in sorted({1, 2, word_bytes, *sizes})
        }
        m.d.sync += [self.load.valid.eq(0), reply.p.end.eq(0)]
        m.d.sync += [result.ready.eq(0) for result in results.values()]
        with m.If(self.load.valid):
            address = header.argument[: ADDRESS["word"].width]
            m.d.sync += address.eq(address + 1)

        def count(size: int, *, then: str) -> None:
            m.d.sync += position.eq(position + 1)
            with m.If(at[size]):
                m.d.sync += position.eq(0)
                m.next = then

        def send(value: Value, *, then: str) -> None:
            size = ceil_div(len(value), 8)
            m.d.comb += speak.eq(1)
            m.d.sync += reply.p.byte.eq(value.word_select(position[: (size - 1).bit_length()], 8))
            with m.If(spoken):
                count(size, then=then)

        with m.FSM():
            with m.State("header"):
                m.d.comb += listen.eq(1)
                m.d.sync += [complete.eq(0), ended.eq(0), refused.eq(0)]
                with m.If(heard):
                    m.d.sync += header.eq(Cat(header.as_value()[8:], word.byte))
                    with m.If(word.end):
                        m.d.sync += position.eq(0)
                    with m.Else():
                        count(HEADER.size // 8, then="body")
            with m.State("body"):
                m.d.comb += listen.eq(1)
                with m.If(heard):
                    m.d.sync += chunk.eq(Cat(chunk[8:], word.byte))
                    with m.If(word.end):
                        m.d.sync += [ended.eq(1), position.eq(0), refused.eq(refused | ~at[1])]
                        m.next = "finish"
                    with m.Elif(writing):
                        count(word_bytes, then="write")
                    with m.Elif(processing & ~complete):
                        count(beat_bytes, then="feed")
                    with m.Else():
                        m.d.sync += refused.eq(1)
            with m.State("write"):
                m.d.sync += self.load.valid.eq(1)
                m.next = "body"
            with m.State("feed"):
                m.d.comb += feed.eq(1)
                with m.If(fed):
                    m.d.sync += complete.eq(beat.last)
                    m.next = "body"
                    with m.If(ended):
                        m.next = "finish"
            with m.State("finish"):
                m.next = "sequence"
                with m.If(processing & ~complete):  # The frame was short: pad the sample.
                    m.d.sync += refused.eq(1)
                    m.next = "feed"
                with m.If(~Cat(writing, processing, claiming, identifying).any()):
                    m.d.sync += refused.eq(1)
                with m.If(claiming & ~refused):
                    m.d.sync += was_reset.eq(0)
            with m.State("sequence"):
                send(header.sequence, then="choose")
            with m.State("choose"):
                with m.If(identifying):
                    m.next = "identity"
                with m.Elif(~processing):
                    m.next = "status"
                for name, result in results.items():
                    with m.Elif(result.valid & ~result.ready):
                        m.next = f"send {name}"
            with m.State("identity"):
                identity = int.from_bytes(self._identity, "little")
                send(Const(identity, 8 * len(self._identity)), then="status")
            for name, result in results.items():
                with m.State(f"send {name}"):
                    send(result.p.as_value(), then=f"take {name}")
                with m.State(f"take {name}"):
                    m.d.sync += result.ready.eq(1)
                    m.next = "status"
                    if "last" in result.p.shape().members:
                        with m.If(~result.p.last):
                            m.next = "choose"
            with m.State("status"):
                send(Cat(refused, was_reset), then="end")
            with m.State("end"):
                m.d.sync += reply.p.end.eq(1)
                send(Const(0, 8), then="header")
        return m


class SerialLink(wiring.Component):
    """Puts a core behind a UART. It has the ports `i` and `load`, and any streams of results.

    Parameters: a sample is `beats` words of `i`, and `identity` is the reply to IDENTIFY.
    Ports: `rx` and `tx` are the UART's pins.
    """

    def __init__(
        self,
        core: wiring.Component,
        *,
        beats: int,
        identity: bytes,
        cycles_per_bit: float,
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
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self._receiver
        m.submodules.deframer = deframer = self._deframer
        m.submodules.dispatcher = dispatcher = self._dispatcher
        m.submodules.core = core = self._core
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = self._transmitter

        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, deframer.o, dispatcher.requests)
        wiring.connect(m, dispatcher.beats, core.i)
        wiring.connect(m, dispatcher.load, core.load)
        for name, result in self._results.items():
            wiring.connect(m, result, getattr(dispatcher, name))
        wiring.connect(m, dispatcher.replies, framer.i)
        wiring.connect(m, framer.o, transmitter.i)
        return m
