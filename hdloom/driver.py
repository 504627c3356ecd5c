"""The host's end of the link, over a serial port or the simulator."""

import secrets
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np
from amaranth import Shape
from amaranth.lib.data import StructLayout

from hdloom.design import Design
from hdloom.errors import CheckFailed
from hdloom.golden.bits import Integers
from hdloom.model import Model
from hdloom.rtl.framing import CRC_BYTES, END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE
from hdloom.rtl.link import FRAME_OVERHEAD, HEADER, Command, Status, ring_depth
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image
from hdloom.sim.words import resize

_ESCAPES = [
    (bytes([ESCAPE]), bytes([ESCAPE, ESCAPED_ESCAPE])),
    (bytes([END]), bytes([ESCAPE, ESCAPED_END])),
]
_ATTEMPTS = 8
_NOISE_LIMIT = 1 << 19
"""Bytes to read while waiting for one reply, in case something else is talking on the port."""


class Port(Protocol):
    """What the driver needs of `serial.Serial`. `read` returns nothing after a time-out."""

    @property
    def in_waiting(self) -> int: ...
    def write(self, data: bytes, /) -> int | None: ...
    def read(self, size: int, /) -> bytes: ...


class Request(NamedTuple):
    command: Command
    argument: int = 0
    body: bytes = b""


def frame(content: bytes) -> bytes:
    content += zlib.crc32(content).to_bytes(CRC_BYTES, "little")
    for plain, escaped in _ESCAPES:
        content = content.replace(plain, escaped)
    return content + bytes([END])


def unframe(received: bytes) -> bytes | None:
    """The content of what came between two delimiters, or `None` if it is damaged."""
    for plain, escaped in reversed(_ESCAPES):
        received = received.replace(escaped, plain)
    content, check = received[:-CRC_BYTES], received[-CRC_BYTES:]
    return content if content and zlib.crc32(content) == int.from_bytes(check, "little") else None


def _body_bytes(design: Design[Any]) -> int:
    return design.beats * parts(design.beat_bits, 8)


def wire_bytes(design: Design[Any]) -> int:
    """Bytes that one sample puts on the busier wire, not counting escapes."""
    reply = 2 + parts(design.result.size, 8) + 1 + CRC_BYTES
    return max(_body_bytes(design) + FRAME_OVERHEAD, reply) + 1


class Driver:
    """Identifies the design on `port`, refuses a model of another shape, and loads this one."""

    def __init__(self, port: Port, model: Model) -> None:
        self._port, self._received = port, b""
        self._sequence = secrets.randbits(16)  # So that no reply to an earlier program matches.
        self._window = ring_depth(0)
        [_, identity] = self.exchange([Request(Command.CLAIM), Request(Command.IDENTIFY)])
        self.design = model.design_type().identified(model, identity)
        self._window = ring_depth(_body_bytes(self.design))
        self.load(self.design.images())

    def load(self, images: Mapping[str, Image]) -> None:
        """Write memories, by name."""
        step = (self._window // 2 - FRAME_OVERHEAD - 1) // 4
        writes = (
            Request(Command.WRITE, address + start, content[start : start + step].tobytes())
            for address, content in self.design.columns(images)
            for start in range(0, len(content), step)
        )
        deque(self.exchange(writes), maxlen=0)

    def process(self, inputs: Integers, tasks: Integers) -> dict[str, Integers]:
        """Each field of the core's result, for each sample."""
        return {
            name: values[:, 0]
            for name, values in self.answers(inputs, tasks, self.design.result).items()
        }

    def answers(
        self, inputs: Integers, arguments: Integers, layout: StructLayout
    ) -> dict[str, Integers]:
        """Each field of the words with which the core answers, as `(samples, words)`."""
        data, *_ = self.design.stimulus(inputs, arguments).values()
        beats = resize(data, parts(self.design.beat_bits, 8)).reshape(len(inputs), -1)
        requests = (
            Request(Command.PROCESS, argument, body.tobytes())
            for argument, body in zip(arguments.tolist(), beats, strict=True)
        )
        octets = np.frombuffer(b"".join(self.exchange(requests)), np.uint8)
        bits = np.unpackbits(
            octets.reshape(len(inputs), -1, parts(layout.size, 8)), axis=-1, bitorder="little"
        )
        answers = {}
        for name, field in layout:
            weights = 1 << np.arange(field.width)
            weights[-1] *= -1 if Shape.cast(field.shape).signed else 1
            answers[name] = bits[..., field.offset :][..., : field.width] @ weights
        return answers

    def exchange(self, requests: Iterable[Request]) -> Iterator[bytes]:
        """The body of each reply, in order.

        It keeps the design's ring as full as it can be. When a request or its reply is lost, it
        sends that request and all later ones again, under new sequence numbers.
        """
        requests, waiting = iter(requests), deque[Request]()
        sent, in_flight, failures = deque[tuple[int, Request]](), 0, 0
        self._port.write(bytes([END]))  # Ends whatever noise came before.
        while True:
            while waiting or (waiting := deque(islice(requests, 1))):
                size = len(waiting[0].body) + FRAME_OVERHEAD
                if in_flight + size >= self._window:
                    break
                in_flight += size
                sent.append((self._send(waiting[0]), waiting.popleft()))
            if not sent:
                return

            if (reply := self._receive([sequence for sequence, _ in sent])) is None:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise CheckFailed(
                        "the board does not answer; check that it is programmed, and the port and --baud"
                    )
                waiting.extendleft(request for _, request in reversed(sent))
                sent, in_flight = deque(), 0
                self._port.write(bytes([END]))
                continue
            _, request = sent.popleft()
            in_flight, failures = in_flight - len(request.body) - FRAME_OVERHEAD, 0
            if reply[-1] & Status.RESET:
                raise CheckFailed("the board was reset, so it may have lost the model; run again")
            if reply[-1]:
                raise CheckFailed(f"the board refused a {request.command.name} command")
            yield reply[:-1]

    def _send(self, request: Request) -> int:
        self._sequence = (self._sequence + 1) % (1 << HEADER["sequence"].width)
        header = HEADER.const(
            {"command": request.command, "sequence": self._sequence, "argument": request.argument}
        )
        self._port.write(
            frame(header.as_bits().to_bytes(HEADER.size // 8, "little") + request.body)
        )
        return self._sequence

    def _receive(self, expected: list[int]) -> bytes | None:
        """The reply to the first of `expected`, or `None` once it is clear that it will not come."""
        heard = 0
        while heard < _NOISE_LIMIT:
            while bytes([END]) in self._received:
                received, _, self._received = self._received.partition(bytes([END]))
                if reply := unframe(received):
                    sequence = int.from_bytes(reply[:2], "little")
                    if sequence in expected:
                        return reply[2:] if sequence == expected[0] else None
            if not (more := self._port.read(max(1, self._port.in_waiting))):
                break
            self._received += more
            heard += len(more)
        return None
