"""A timed model of an FTDI chip, with a simulated design at its far end."""

from collections import deque

from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.running.driver import Driver


class TimedFtdi:
    """A port whose clock counts bytes on the wire. It holds what the design sends until it has a
    full `packet` or its 16 ms timer runs out, and USB takes a millisecond each way.
    """

    def __init__(self, harness, packet, mhz, baud):
        self.harness, self.packet, self.cycles_per_bit = harness, packet, 1e6 * mhz / baud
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


def seconds_per_sample(target, x, *, packet, mhz, baud):
    """Through the driver, whose answers must be the model's."""
    model = target.design.model
    inputs = model.to_core(x)
    with open_harness(link_verilog(target, mhz, baud)) as harness:
        driver = Driver(port := TimedFtdi(harness, packet, mhz, baud), model, baud=baud)
        start, rows = port.now, driver.process(inputs, 0 * inputs[:, 0])["row"]
    assert rows.tolist() == model.predict(x).tolist()
    return (port.now - start) * 10 / baud / len(x)
