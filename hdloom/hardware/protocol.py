"""The frames that the host sends over the serial link, and how to read those that come back."""

import zlib
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hdloom.golden.bits import Integers
from hdloom.hardware.design import Design
from hdloom.rtl.family import GENERIC
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.framing import CRC_BYTES, END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE
from hdloom.rtl.ports.link import FRAME_OVERHEAD, HEADER, Command, ring_depth
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT
from hdloom.rtl.ram import Image
from hdloom.sim.words import resize

_CYCLES_PER_BYTE, _FASTEST_HZ, _MOST_SAMPLES = 3, 160e6, 32
_HEADER_BYTES, _HEADER_OFFSETS = HEADER.size // 8, [(name, field.offset) for name, field in HEADER]
_ESCAPES = [
    (bytes([ESCAPE]), bytes([ESCAPE, ESCAPED_ESCAPE])),
    (bytes([END]), bytes([ESCAPE, ESCAPED_END])),
]


class Message(NamedTuple):
    """A request from the host, which gets its sequence number when it is sent."""

    command: Command
    argument: int = 0
    body: bytes = b""

    def framed(self, sequence: int) -> bytes:
        fields = {"command": self.command, "sequence": sequence, "argument": self.argument}
        header = sum(fields[name] << offset for name, offset in _HEADER_OFFSETS)
        return frame(header.to_bytes(_HEADER_BYTES, "little") + self.body)


def frame(content: bytes) -> bytes:
    return delimited(content + zlib.crc32(content).to_bytes(CRC_BYTES, "little"))


def delimited(content: bytes) -> bytes:
    for plain, escaped in _ESCAPES:
        content = content.replace(plain, escaped)
    return content + bytes([END])


def unframe(received: bytes) -> bytes | None:
    """The content of what came between two delimiters, or `None` if it is damaged."""
    for plain, escaped in reversed(_ESCAPES):
        received = received.replace(escaped, plain)
    content, check = received[:-CRC_BYTES], received[-CRC_BYTES:]
    return content if content and zlib.crc32(content) == int.from_bytes(check, "little") else None


def _body_bytes(design: Design) -> int:
    return design.ports.inlet.words * ceil_div(design.ports.inlet.word_bits, 8)


def frame_samples(design: Design) -> int:
    """The most samples in one request: as many as leave room in the design's buffer for another."""
    return min(_MOST_SAMPLES, (ring_words(design) // 2 - FRAME_OVERHEAD - 1) // _body_bytes(design))


def wire_bytes(design: Design) -> float:
    """Bytes that one sample puts on the busier wire, not counting escapes."""
    samples = frame_samples(design)
    request = samples * _body_bytes(design) + FRAME_OVERHEAD + 1
    return max(request, _reply_bytes(design, samples)) / samples


def _reply_bytes(design: Design, samples: int) -> int:
    return 2 + samples * ceil_div(design.ports.result.size, 8) + 1 + CRC_BYTES + 1


def request_slots(design: Design, samples: int, baud: int) -> tuple[float, float]:
    """The least and the most time that a design takes over so many samples, in bytes on the wire.

    The link reads, classifies and replies at once, but only one request. The host does not know its clock.
    """
    reading, replying = _CYCLES_PER_BYTE * _body_bytes(design), _reply_bytes(design, samples) + 1
    latency = design.latency(GENERIC) or 8 * design.cycles
    longest = samples * (2 * reading + design.cycles) + 1.2 * latency + 100
    return (
        max(replying, samples * max(reading, design.cycles) * baud / 10 / _FASTEST_HZ),
        2 * replying + longest / 10 / MIN_CYCLES_PER_BIT,
    )


def ring_words(design: Design) -> int:
    """How much the design can hold of requests that it has not answered."""
    return ring_depth(_body_bytes(design))


def write_requests(design: Design, images: Mapping[str, Image]) -> Iterator[Message]:
    step = (ring_words(design) // 2 - FRAME_OVERHEAD - 1) // 4
    for address, content in design.columns(images):
        for start in range(0, len(content), step):
            yield Message(Command.WRITE, address + start, content[start : start + step].tobytes())


def process_requests(
    design: Design, inputs: Integers, arguments: Integers, most: int = 1
) -> Iterator[Message]:
    """Each has up to the `most` samples in a row that share an argument."""
    data, *_ = design.stimulus(inputs, arguments).values()
    bodies = resize(data, ceil_div(design.ports.inlet.word_bits, 8)).reshape(len(inputs), -1)
    edges = np.flatnonzero(np.diff(arguments, prepend=-1, append=-1)).tolist()
    for first, end in pairwise(edges):
        for start in range(first, end, most):
            body = bodies[start : min(end, start + most)].tobytes()
            yield Message(Command.PROCESS, int(arguments[start]), body)
