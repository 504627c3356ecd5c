"""What every sensor's interface has."""

from amaranth import Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, Signature

from hdloom.rtl.front_end import READING


class Sensor(wiring.Component):
    """A row of `channels` readings takes `clocks` periods of the sensor's clock, each `period` cycles.

    Ports: `pins` go to the sensor. `o` gives signed 16-bit readings, and cannot stall.
    """

    PINS: Signature

    def __init__(self, *, rate: int, channels: int, period: int) -> None:
        self.rate, self.channels, self.period = rate, channels, period
        self.row_cycles = self.clocks(rate, channels) * period
        super().__init__(
            {"pins": Out(self.PINS), "o": Out(stream.Signature(READING, always_ready=True))}
        )

    @staticmethod
    def clocks(rate: int, channels: int) -> int:
        raise NotImplementedError

    @property
    def data_pin(self) -> Value:
        """The one pin that the sensor drives."""
        [name] = (name for name, member in self.PINS.members.items() if member.flow == In)
        return getattr(self.pins, name)
