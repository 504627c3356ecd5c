"""The serial design through its pins, with every reply compared byte for byte."""

import struct
import zlib
from itertools import count, product

import numpy as np

from hdloom.hardware.protocol import (
    delimited,
    frame,
    frame_samples,
    process_requests,
    ring_words,
    unframe,
    write_requests,
)
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.framing import END, ESCAPE
from hdloom.rtl.ports.link import FRAME_OVERHEAD, Command, Status
from hdloom.sim.words import numbers

MHZ, BAUD = 50, 3_000_000
BIT = 1e6 * MHZ / BAUD
"""In cycles."""


class Host:
    """At the pins of `design`. `other` is the same design with another model."""

    def __init__(self, harness, design, other):
        self.harness, self.design, self.other = harness, design, other
        self.rng, self._sequences = np.random.default_rng(0), count(0xC0DB, 0x0301)
        self.status = Status.RESET

    def exchange(self, command, argument=0, body=b"", *, reply=b"", refused=False):
        """The frame of a request, and that of its reply."""
        sequence = struct.pack("<H", next(self._sequences) % 2**16)
        request = bytes([command]) + sequence + struct.pack("<I", argument) + body
        status = self.status | (Status.REFUSED if refused else 0)
        return frame(request), frame(sequence + reply + bytes([status]))

    def heard(self, sent, *, error=0.0):
        """All that comes back, until the line is quiet."""
        timing = {"cycles_per_bit": BIT * (1 + error), "patience": 3000}
        received = self.harness.serial(sent, **timing)
        while more := self.harness.serial(b"", **timing):
            received += more
            assert len(received) < 10_000, "the link does not stop talking"
        return received

    def expect(self, *exchanges, error=0.0):
        """Send the requests with no pause between them."""
        requests, replies = map(b"".join, zip(*exchanges, strict=True))
        assert self.heard(requests, error=error) == replies

    def identification(self):
        return self.exchange(Command.IDENTIFY, reply=self.design.identity)

    def samples(self, number, *, together=False):
        """Each in a request of its own, or `together` in one."""
        design, each = self.design, number if together else 1
        inputs = design.random_inputs(number, self.rng)
        tasks = self.rng.integers(len(design.model.schema.tasks), size=number // each).repeat(each)
        fields = design.expected(inputs, tasks)["o"]
        results = sum(numbers(fields[name]) << field.offset for name, field in design.ports.result)
        size = ceil_div(design.ports.result.size, 8)
        return [
            self.exchange(*request, reply=b"".join(n.to_bytes(size, "little") for n in replies))
            for request, replies in zip(
                process_requests(design, inputs, tasks, each),
                results.reshape(-1, each).tolist(),
                strict=True,
            )
        ]

    def drive(self, levels):
        """Put a level on `rx` for each cycle, and return those of `tx`."""
        seen = []
        for level in levels:
            self.harness["rx"] = int(level)
            self.harness.idle(1)
            seen.append(self.harness["tx"])
        return np.array(seen)


def waveform(data, *, stop=1):
    """The line's level in each cycle."""
    bits = np.array([[0, *(byte >> n & 1 for n in range(8)), stop] for byte in data]).ravel()
    return bits[(np.arange(int(len(bits) * BIT)) / BIT).astype(int)]


def starts_with_its_model_and_reports_a_reset(host):
    for _ in range(2):
        host.expect(*host.samples(8), host.identification())
        host.expect(host.exchange(Command.CLAIM, body=b"?", refused=True))
        host.status = Status(0)
        host.expect(host.exchange(Command.CLAIM), *host.samples(2))
        host.harness.reset()
        host.status = Status.RESET


def recovers_from_a_reset_at_any_moment(host):
    """From the last two bytes of a request, to well into its reply."""
    [(request, _), exchange] = host.samples(2)
    ending = waveform(request[-2:])
    for cycles in range(len(ending) + host.design.cycles + int(30 * BIT)):
        host.harness.serial(request[:-2], cycles_per_bit=BIT, patience=0)
        host.drive(ending[:cycles])
        host.harness.idle(max(0, cycles - len(ending)))
        host.harness.reset()
        host.expect(exchange)


def takes_another_model(host):
    """The first load is of single words in any order, and the second of runs."""
    for design, single in ((host.other, True), (host.design, False)):
        for command, address, body in write_requests(design, design.images()):
            words = host.rng.permutation(len(body) // 4).tolist()
            runs = (
                [(address + n, body[4 * n :][:4]) for n in words] if single else [(address, body)]
            )
            for run in runs:
                host.expect(host.exchange(command, *run))
        host.design = design
        for _ in range(5):
            host.expect(*host.samples(8))


def takes_many_samples_in_a_frame(host):
    most = frame_samples(host.design)
    for number in range(1, most + 1):
        host.expect(*host.samples(number, together=True), *host.samples(most, together=True))


def refuses_malformed_requests(host):
    for command in range(len(Command), 256):
        host.expect(host.exchange(command, int(host.rng.integers(2**32)), refused=True))
    nowhere, whole = (
        15 << 28,
        host.design.ports.inlet.words * ceil_div(host.design.ports.inlet.word_bits, 8),
    )
    for length in range(1, 2 * whole + 2):
        body = host.rng.bytes(length)
        host.expect(
            host.exchange(Command.WRITE, nowhere, body, refused=length % 4 > 0),
            host.exchange(Command.IDENTIFY, 0, body, reply=host.design.identity, refused=True),
        )
        if length == 1 or (length - 1) % whole:
            reply = unframe(host.heard(host.exchange(Command.PROCESS, 0, body[1:])[0])[:-1])
            assert reply and reply[-1] == host.status | Status.REFUSED
        host.expect(*host.samples(1))


def ignores_damaged_frames(host):
    wipe = (
        struct.pack("<BHI", Command.WRITE, 0, host.design.memories["rows"].number << 28) + b"U" * 8
    )
    crc = zlib.crc32(wipe)
    flipped = (int.from_bytes(wipe) ^ 1 << bit for bit in range(8 * len(wipe)))
    damaged = [
        *(delimited(each.to_bytes(len(wipe)) + struct.pack("<I", crc)) for each in flipped),
        *(delimited(wipe + struct.pack("<I", crc ^ _leaving_wrong(bit))) for bit in range(32)),
        *(frame(wipe[:length]) for length in range(7)),
        *(delimited(bytes(length)) for length in range(6)),
        *(host.rng.bytes(30) + bytes([END]) for _ in range(20)),
        bytes([ESCAPE, END]),
    ]
    for each in damaged:
        host.expect((each, b""), *host.samples(1))


def _leaving_wrong(bit):
    """The error in a CRC that leaves only that bit of the checker's register wrong."""
    error = 1 << bit
    for _ in range(32):  # The CRC, run backwards.
        error = error << 1 ^ (error >> 31) * (0xEDB88320 << 1 | 1)
    assert zlib.crc32(struct.pack("<I", error)) == zlib.crc32(bytes(4)) ^ 1 << bit
    return error


def holds_all_that_its_buffer_should(host):
    """From many places in the ring: the longest frame that fits, and those that do not."""
    longest = ring_words(host.design) - FRAME_OVERHEAD - 1
    for excess in (1, 2, 3, 4, 5, 11, longest, 2 * longest):
        host.expect(host.exchange(len(Command), body=bytes(longest), refused=True))
        too_long, _ = host.exchange(len(Command), body=host.rng.bytes(longest + excess + 1))
        host.expect((too_long, b""), *host.samples(2))
    identifications = ring_words(host.design) // (FRAME_OVERHEAD + 1)
    host.expect(*(host.identification() for _ in range(identifications)))


def bears_a_poor_line(host):
    for error in (-0.03, 0.03):
        host.expect(*host.samples(8), error=error)
    request, reply = host.identification()
    glitch, unstopped = [0] * int(BIT / 4), waveform(b"\x55", stop=0)[: -int(BIT / 4)]
    # Neither is a byte, even in the middle of a frame, and neither upsets the timing of the next.
    for noise, pause, error in product((glitch, unstopped), range(int(BIT)), (-0.03, 0.03)):
        host.drive([*waveform(request[:3]), *noise, *[1] * int(2 * BIT + pause)])
        host.expect((request[3:], reply), error=error)


def keeps_time_to_a_cycle(host):
    request, reply = host.identification()
    line = host.drive([*waveform(request), *[1] * int(11 * BIT * len(reply) + 500)])
    for byte in reply:
        line, wanted = line[line.argmin() :], waveform([byte])
        got, wanted = (np.flatnonzero(np.diff(each[: len(wanted)])) for each in (line, wanted))
        assert len(got) == len(wanted) and np.abs(got - wanted).max() <= 1
        line = line[int(9.5 * BIT) :]
    assert line.all()


CHECKS = (
    starts_with_its_model_and_reports_a_reset,
    recovers_from_a_reset_at_any_moment,
    takes_another_model,
    takes_many_samples_in_a_frame,
    refuses_malformed_requests,
    ignores_damaged_frames,
    holds_all_that_its_buffer_should,
    bears_a_poor_line,
    keeps_time_to_a_cycle,
)
