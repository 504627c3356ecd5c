"""The driver through a timed model of an FTDI chip, with the simulated design at the far end."""

from collections import deque

import pytest

import hdloom
from hdloom.boards.usb import FT231X, FT2232H
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.hardware.planner import plan
from hdloom.hardware.protocol import wire_bytes
from hdloom.running.driver import Driver

BAUD, MHZ = 3_000_000, 48


class TimedFtdi:
    """A port whose clock counts bytes on the wire. It holds what the design sends until it has a
    full `packet` or its 16 ms timer runs out, and USB takes a millisecond each way.
    """

    def __init__(self, harness, packet, baud=BAUD):
        self.harness, self.packet, self.cycles_per_bit = harness, packet, 1e6 * MHZ / baud
        self.millisecond, self.now, self.flushed = baud // 10_000, 0, 0
        self.outgoing, self.incoming, self.held, self.arrived = deque(), deque(), b"", b""

    @property
    def in_waiting(self):
        return len(self.arrived)

    def write(self, data):
        self.outgoing += [(self.now + self.millisecond, bytes([byte])) for byte in data]
        while len(self.outgoing) > 4096:  # The operating system's buffer is full.
            self.tick()

    def read(self, size):
        deadline = self.now + 270 * self.millisecond
        while not self.arrived and self.now < deadline:
            self.tick()
        data, self.arrived = self.arrived[:size], self.arrived[size:]
        return data

    def tick(self):
        self.now += 1
        due = self.outgoing and self.outgoing[0][0] <= self.now
        self.held += self.harness.serial(
            self.outgoing.popleft()[1] if due else b"",
            cycles_per_bit=self.cycles_per_bit,
            patience=0 if due else int(10 * self.cycles_per_bit),
        )
        if len(self.held) >= self.packet or self.now - self.flushed >= 16 * self.millisecond:
            self.incoming.append((self.now + self.millisecond, self.held))
            self.held, self.flushed = b"", self.now
        while self.incoming and self.incoming[0][0] <= self.now:
            self.arrived += self.incoming.popleft()[1]


def bytes_per_sample(model, folding, packet, x):
    """The time that each sample takes, and the design."""
    target = plan(model, folding=folding)
    inputs = model.to_core(x)
    with open_harness(link_verilog(target, MHZ, BAUD)) as harness:
        driver = Driver(port := TimedFtdi(harness, packet), model)
        start, rows = port.now, driver.process(inputs, 0 * inputs[:, 0])["row"]
    assert rows.tolist() == model.predict(x).tolist()
    return (port.now - start) / len(x), target.design


@pytest.mark.slow
@pytest.mark.parametrize("packet", [62, 510])
def test_the_wire_stays_busy_despite_the_latency_timer(digits, packet):
    model = hdloom.train(digits[0], dim=128)
    taken, design = bytes_per_sample(model, None, packet, digits[0].x.repeat(2, axis=0))
    assert wire_bytes(design) / taken > 0.85


@pytest.mark.slow
def test_a_core_that_is_slower_than_the_wire_is_kept_busy(digits):
    model = hdloom.train(digits[0], dim=512)
    folding = "beat=2,lanes=2,dims=1,search_lanes=2,rows=1"
    taken, design = bytes_per_sample(model, folding, 510, digits[0].x)
    assert design.cycles / (10e6 * MHZ / BAUD) / taken > 0.4


def test_rates_that_a_chip_cannot_make_are_refused():
    for baud in (9600, 115_200, 921_600, 2_000_000, 3_000_000):
        FT231X.check(baud)
    FT2232H.check(12_000_000)
    for chip, baud in ((FT231X, 4_000_000), (FT231X, 2_500_000), (FT2232H, 10_000_000)):
        with pytest.raises(ValueError, match="cannot make"):
            chip.check(baud)
