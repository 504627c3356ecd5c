# amaranth: UnusedElaboratable=no
"""A sensor's interface, and the clocks from which it can run."""

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.hardware import area
from hdloom.models.sensors import Sensor
from hdloom.rtl.ports.spi import MIN_PERIOD
from hdloom.rtl.sensors import microphones, sensor, spi_parts

_TOLERANCE = 0.005
"""Of the rate: a twelfth of a semitone."""

_INTERFACES: dict[str, tuple[type[sensor.Sensor], int]] = {
    "i2s": (microphones.I2sMicrophone, 45),
    "pdm": (microphones.PdmMicrophone, 480),
    "adc": (spi_parts.Mcp3208, 85),
    "adxl345": (spi_parts.Adxl345, 110),
}
"""Each with its LUTs."""


def device_hz(wanted: Sensor) -> int:
    """The rate of the sensor's own clock."""
    return wanted.rate * _INTERFACES[wanted.name][0].clocks(wanted.rate, wanted.channels)


def can_clock(wanted: Sensor, hz: float) -> bool:
    """Whether a whole number of cycles at `hz` is near enough to a period of the sensor's clock."""
    periods = hz / device_hz(wanted)
    return round(periods) >= MIN_PERIOD and abs(periods / round(periods) - 1) <= _TOLERANCE


def sensor_block(wanted: Sensor, hz: float) -> sensor.Sensor:
    if not can_clock(wanted, hz):
        raise ValueError(
            f"{wanted.rate:,} rows a second from {wanted.part.title} need a clock of {MIN_PERIOD} or "
            f"more times {device_hz(wanted) / 1e6:g} MHz, and not {hz / 1e6:g} MHz"
        )
    period = round(hz / device_hz(wanted))
    return _INTERFACES[wanted.name][0](rate=wanted.rate, channels=wanted.channels, period=period)


def sensor_area(wanted: Sensor, chip: Toolchain) -> Resources:
    """With its watchdog."""
    return area.logic(chip, paired=_INTERFACES[wanted.name][1] + 25)
