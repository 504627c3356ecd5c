"""A serial port whose other end is a simulated design's UART pins."""

from hdloom.sim.harness import Harness


class SimulatedPort:
    """The part of pyserial's interface that the driver uses. Time passes only inside its calls."""

    def __init__(self, harness: Harness, *, cycles_per_bit: float, timeout_cycles: int) -> None:
        self._harness, self._received = harness, bytearray()
        self._cycles_per_bit, self._timeout_cycles = cycles_per_bit, timeout_cycles

    @property
    def in_waiting(self) -> int:
        return len(self._received)

    def write(self, data: bytes) -> int:
        self._exchange(data, patience=0)
        return len(data)

    def read(self, size: int) -> bytes:
        if not self._received:
            self._exchange(b"", patience=self._timeout_cycles)
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def _exchange(self, data: bytes, *, patience: int) -> None:
        self._received += self._harness.serial(
            data, cycles_per_bit=self._cycles_per_bit, patience=patience
        )
