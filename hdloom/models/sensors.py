"""The sensors that a chip can read, and what their data sheets allow."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hdloom.errors import InputError


class Part(NamedTuple):
    title: str
    channels: range
    usual_rate: int
    """Rows in a second, for a model that does not know its own."""
    least_rate: int
    most_rate: int
    bits: int = 16
    zero: int = 0
    """The reading in the middle of its range."""
    unit: tuple[str, int] | None = None
    """The unit in which real-valued data is taken to be, and the readings in one."""
    ties: str = ""
    """How to wire the pins that do not go to the FPGA."""


PARTS = {
    "i2s": Part(
        "an INMP441 I2S microphone",
        range(1, 3),
        16_000,
        7_813,
        50_000,
        ties="L/R to GND, or for a second channel's microphone to 3.3 V",
    ),
    "pdm": Part(
        "an MP34DT05 PDM microphone", range(1, 2), 16_000, 2_400, 50_000, ties="L/R to GND"
    ),
    "adc": Part(
        "an MCP3208 ADC",
        range(1, 9),
        4_000,
        1,
        35_000,
        bits=12,
        zero=2048,
        ties="VREF to 3.3 V, and the signals to CH0 and up",
    ),
    "adxl345": Part("an ADXL345 accelerometer", range(3, 4), 100, 25, 3_200, 13, unit=("g", 256)),
}


@dataclass(frozen=True)
class Sensor:
    """One of `PARTS`, set to give `rate` rows of `channels` readings in a second."""

    name: str
    rate: int
    channels: int

    def __post_init__(self) -> None:
        part, rate = self.part, self.rate
        if self.channels not in part.channels:
            counts = " to ".join(map(str, sorted({part.channels[0], part.channels[-1]})))
            raise InputError(f"{self.channels} channels are needed, and {part.title} has {counts}")
        most = part.most_rate // (self.channels if self.name == "adc" else 1)  # They take turns.
        if not part.least_rate <= rate <= most:
            raise InputError(
                f"{part.title} gives {part.least_rate:,} to {most:,} rows a second, not {rate:,}"
            )
        if self.name == "adxl345" and math.log2(most / rate) % 1:
            raise InputError(
                f"{part.title} gives 25, 50, 100 and so on rows a second, not {rate:,}"
            )

    @property
    def part(self) -> Part:
        return find_part(self.name)

    @property
    def values(self) -> range:
        """What a reading can be."""
        half = 1 << self.part.bits - 1
        return range(self.part.zero - half, self.part.zero + half)


def find_part(name: str) -> Part:
    if name not in PARTS:
        raise InputError(f"unknown sensor {name!r}; use {', '.join(PARTS)}")
    return PARTS[name]
