"""The host's end of the link, over a serial port or the simulator."""

import secrets
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Protocol

import numpy as np
from amaranth import Shape
from amaranth.lib.data import StructLayout

from hdloom import defaults
from hdloom.errors import CheckFailed
from hdloom.golden.bits import Integers
from hdloom.hardware.design import Design
from hdloom.hardware.protocol import (
    Message,
    frame_samples,
    process_requests,
    request_slots,
    ring_words,
    unframe,
    write_requests,
)
from hdloom.models.request import Subject
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.framing import END
from hdloom.rtl.ports.link import FRAME_OVERHEAD, HEADER, Command, Status, ring_depth
from hdloom.rtl.ram import Image
from hdloom.running.pacing import Pace

_ATTEMPTS = 8
_SEQUENCES = 1 << HEADER["sequence"].width
_DELIMITER = bytes([END])
_BURST = 1024
"""Bytes to write before looking for replies, whose buffers would otherwise fill."""
_NOISE_LIMIT = 1 << 19
"""Bytes to read while waiting for one reply, in case something else is talking on the port."""


class Port(Protocol):
    """What the driver needs of `serial.Serial`. `read` returns nothing after a time-out."""

    @property
    def in_waiting(self) -> int: ...
    def write(self, data: bytes, /) -> int | None: ...
    def read(self, size: int, /) -> bytes: ...


def answers(port: Port) -> bool:
    """Whether a design with hdloom's link is on a port that has just been opened. It is not changed."""
    sequence = secrets.randbits(16)
    port.write(_DELIMITER + Message(Command.IDENTIFY).framed(sequence))
    heard = b""
    while len(heard) < _BURST and (more := port.read(max(1, port.in_waiting))):
        heard += more
        replies = filter(None, map(unframe, heard.split(_DELIMITER)[:-1]))
        if any(reply.startswith(sequence.to_bytes(2, "little") + b"hd") for reply in replies):
            return True
    return False


class Driver:
    """Identifies the design on `port`, refuses a model of another shape, and loads this one.

    `baud` is the port's rate, or 0 for a port that never holds replies back.
    """

    def __init__(self, port: Port, model: Subject, *, baud: int = defaults.BAUD) -> None:
        self._port, self._baud = port, baud
        self._frames, self._partial = deque[bytes](), b""
        self._sequence = secrets.randbits(16)  # So that no reply to an earlier program matches.
        self._buffer = ring_depth(0)
        [_, identity] = self.exchange([Message(Command.CLAIM), Message(Command.IDENTIFY)])
        self.design = Design.identified(model, identity)
        self._buffer = ring_words(self.design)
        self._paces = dict[int, Pace]()
        self.load(self.design.images())

    def load(self, images: Mapping[str, Image]) -> None:
        """Write memories, by name."""
        pace = Pace.ahead(self._buffer, self._baud)
        deque(self.exchange(write_requests(self.design, images), pace), maxlen=0)

    def process(self, inputs: Integers, tasks: Integers) -> dict[str, Integers]:
        """Each field of the core's result, for each sample."""
        design, raw = self.design, self.design.request.raw
        # A request has one task, so samples go by task, unless they are the hops of a signal.
        hops = raw.hops if raw and raw.slides else 0
        order = np.arange(len(tasks)) if hops else np.argsort(tasks, kind="stable")
        most = min(
            frame_samples(design),
            ceil_div(len(tasks), 1 + int(np.count_nonzero(np.diff(tasks[order])))),
        )
        if most not in self._paces:
            slots = request_slots(design, most, self._baud) if self._baud else ()
            self._paces[most] = Pace.ahead(self._buffer, self._baud, *slots)
        requests = process_requests(design, inputs[order], tasks[order], most)
        replies = self.exchange(requests, self._paces[most], history=max(0, hops - 1))
        answers = self._fields(replies, len(inputs), design.ports.result)
        return {name: values[np.argsort(order), 0] for name, values in answers.items()}

    def answers(
        self, inputs: Integers, arguments: Integers, layout: StructLayout
    ) -> dict[str, Integers]:
        """Each field of the words with which the core answers, as `(samples, words)`."""
        replies = self.exchange(process_requests(self.design, inputs, arguments))
        return self._fields(replies, len(inputs), layout)

    @staticmethod
    def _fields(
        replies: Iterable[bytes], samples: int, layout: StructLayout
    ) -> dict[str, Integers]:
        octets = np.frombuffer(b"".join(replies), np.uint8)
        bits = np.unpackbits(
            octets.reshape(samples, -1, ceil_div(layout.size, 8)), axis=-1, bitorder="little"
        )
        answers = {}
        for name, field in layout:
            weights = 1 << np.arange(field.width)
            weights[-1] *= -1 if Shape.cast(field.shape).signed else 1
            answers[name] = bits[..., field.offset :][..., : field.width] @ weights
        return answers

    def exchange(
        self, requests: Iterable[Message], pace: Pace | None = None, *, history: int = 0
    ) -> Iterator[bytes]:
        """The body of each reply, in order. With no `pace`, it never overfills the design's buffer.

        When a request or its reply is lost, it sends that request and all later ones again, under
        new sequence numbers. Before them it repeats the `history` last ones that were answered, which
        puts a sliding window back as it was.
        """
        pace = pace or Pace(self._buffer, self._buffer)
        requests, waiting = iter(requests), deque[Message]()
        sent, in_flight, failures = deque[tuple[Message, int]](), 0, 0
        answered, repeats = deque[Message](maxlen=history), 0
        while True:
            burst = b""
            while len(burst) < _BURST and (waiting or (waiting := deque(islice(requests, 1)))):
                size = max(len(waiting[0].body) + FRAME_OVERHEAD, round(pace.slot))
                if len(sent) > 1 and in_flight + size >= pace.window:
                    break
                self._sequence = (self._sequence + 1) % _SEQUENCES
                burst += waiting[0].framed(self._sequence).ljust(size, _DELIMITER)
                sent.append((waiting.popleft(), size))
                in_flight += size
            if not sent:
                return
            if burst:
                self._port.write(_DELIMITER + burst)  # That ends any noise, and shows the bit time.
            if len(burst) >= _BURST and not (self._frames or self._port.in_waiting):
                continue

            if (reply := self._receive(len(sent))) is None:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise CheckFailed(
                        "the board does not answer; check that it is programmed, and the port and --baud"
                    )
                # If the buffer may be full of the requests given up, a pause lets the design clear it.
                held = self._buffer // (len(sent[0][0].body) + FRAME_OVERHEAD)
                pause = min(_BURST, round(held * pace.slot)) if len(sent) > held else 0
                pace.lost(overfilled=len(sent) > held)
                self._port.write(_DELIMITER * (1 + pause))
                waiting.extendleft(request for request, _ in reversed(sent))
                waiting.extendleft(reversed(answered))
                sent, in_flight, repeats = deque(), 0, repeats + len(answered)
                answered.clear()
                continue
            request, size = sent.popleft()
            in_flight, failures = in_flight - size, failures if repeats else 0
            pace.answered(size)
            if reply[-1] & Status.RESET:
                raise CheckFailed("the board was reset, so it may have lost the model; run again")
            if reply[-1]:
                raise CheckFailed(f"the board refused a {request.command.name} command")
            answered.append(request)
            if (repeats := repeats - 1) < 0:
                repeats = 0
                yield reply[:-1]

    def _receive(self, unanswered: int) -> bytes | None:
        """The reply to the oldest of the `unanswered` requests, or `None` if it will not come."""
        heard = 0
        while heard < _NOISE_LIMIT:
            while self._frames:
                if reply := unframe(self._frames.popleft()):
                    age = (self._sequence - int.from_bytes(reply[:2], "little")) % _SEQUENCES
                    if age < unanswered:
                        return reply[2:] if age == unanswered - 1 else None
            if not (more := self._port.read(max(1, self._port.in_waiting))):
                break
            *frames, self._partial = (self._partial + more).split(_DELIMITER)
            self._frames += frames
            heard += len(more)
        return None
