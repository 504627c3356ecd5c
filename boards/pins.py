"""Which pin of the FPGA each port of a design is on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from amaranth.build import Pins, Platform, Subsignal

FLASH_CLOCK = "MCLK"
"""Stands for a pin that only a primitive of the FPGA can drive."""


class Pin(NamedTuple):
    name: str
    """On the FPGA's package."""
    place: str
    """On the board."""
    attrs: Mapping[str, Any]
    inverted: bool = False


class Wire(NamedTuple):
    """One bit of a design's port, and its pin. A port of `None` holds its pin high."""

    port: str | None
    bit: int
    pin: Pin


def resource_pins(platform: Platform, name: str, number: int = 0) -> dict[str, Pin]:
    """The single pins of one of a platform's resources, by signal. A resource of one pin has `""`."""

    def walk(part: Subsignal, signal: str, attrs: Mapping[str, Any]) -> Iterator[tuple[str, Pin]]:
        attrs = {**attrs, **part.attrs}
        for inner in part.ios:
            if isinstance(inner, Subsignal):
                yield from walk(inner, inner.name, attrs)
            elif isinstance(inner, Pins) and len(inner) == 1:
                [pin] = inner.map_names(platform._conn_pins, part)
                yield signal, Pin(pin, f"{name} {signal or number}", attrs, inner.invert)

    resource = platform.resources.get((name, number))
    return dict(walk(resource, "", {})) if resource else {}


def numbered_pins(platform: Platform, name: str) -> list[Pin]:
    """Those of every resource of one pin that has this name, such as the LEDs."""
    numbers = sorted(number for each, number in platform.resources if each == name)
    return [pins[""] for number in numbers if "" in (pins := resource_pins(platform, name, number))]


def header_pins(platform: Platform, attrs: Mapping[str, Any]) -> list[list[Pin]]:
    """The pins of each of a platform's connectors."""
    return [
        [
            Pin(pin, f"{name} {number}, pin {place}", attrs)
            for place, pin in connector.mapping.items()
            if ":" not in pin  # That would be a pin of another connector.
        ]
        for (name, number), connector in platform.connectors.items()
    ]


def check_clashes(wires: Sequence[Wire], clock: Mapping[str, Pin]) -> None:
    """Raise `ValueError` if two wires, or one and the board's `clock`, are on one pin."""
    users = {pin.name: "the board's clock" for pin in clock.values()}
    for wire in wires:
        user = (wire.port or wire.pin.place).removeprefix("sensor_")
        if wire.pin.name in users:
            raise ValueError(
                f"pin {wire.pin.name} is wanted for both {users[wire.pin.name]} and {user}"
            )
        users[wire.pin.name] = user
