"""The host's end of the link, over a serial port or the simulator."""

import secrets
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Protocol

import numpy as np
from amaranth import Shape
from amaranth.lib.data import StructLayout

from hdloom.errors import CheckFailed
from hdloom.golden.bits import Integers
from hdloom.model import Model
from hdloom.protocol import Request, process_requests, ring_words, unframe, write_requests
from hdloom.rtl.framing import END
from hdloom.rtl.link import FRAME_OVERHEAD, HEADER, Command, Status, ring_depth
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import Image

_ATTEMPTS = 8
_NOISE_LIMIT = 1 << 19
"""Bytes to read while waiting for one reply, in case something else is talking on the port."""


class Port(Protocol):
    """What the driver needs of `serial.Serial`. `read` returns nothing after a time-out."""

    @property
    def in_waiting(self) -> int: ...
    def write(self, data: bytes, /) -> int | None: ...
    def read(self, size: int, /) -> bytes: ...


class Driver:
    """Identifies the design on `port`, refuses a model of another shape, and loads this one."""

    def __init__(self, port: Port, model: Model) -> None:
        self._port, self._received = port, b""
        self._sequence = secrets.randbits(16)  # So that no reply to an earlier program matches.
        self._window = ring_depth(0)
        [_, identity] = self.exchange([Request(Command.CLAIM), Request(Command.IDENTIFY)])
        self.design = model.design_type().identified(model, identity)
        self._window = ring_words(self.design)
        self.load(self.design.images())

    def load(self, images: Mapping[str, Image]) -> None:
        """Write memories, by name."""
        deque(self.exchange(write_requests(self.design, images)), maxlen=0)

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
        requests = process_requests(self.design, inputs, arguments)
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
        self._port.write(request.framed(self._sequence))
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
