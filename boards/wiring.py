"""Joining a design's ports to a board's UART, flash, LEDs, buttons and headers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from amaranth.build import Platform

from hdloom.boards.pins import (
    FLASH_CLOCK,
    Pin,
    Wire,
    check_clashes,
    header_pins,
    numbered_pins,
    resource_pins,
)
from hdloom.boards.table import Board
from hdloom.boards.verilog import Port

_OUTPUTS = "event", "fault", "label"
_BUTTONS = "teach", "next"
_PMOD_PLACES = {"cs_n": 0, "ws": 0, "copi": 1, "cipo": 2, "sd": 2, "data": 2, "sck": 3, "clock": 3}
"""Where Digilent's Pmod specification has each kind of signal."""


def wires(board: Board, ports: Sequence[Port], chosen: Mapping[str, str]) -> list[Wire]:
    """A pin for each port that has a use on the board. `chosen` gives some by name, such as `sck`.

    Raises `ValueError` for a port that has no pin, and for pins that clash.
    """
    platform, widths = board.with_add_ons(), {port.name: port.width for port in ports}
    plain = board.toolchain.plain_pin
    movable = {
        (port.removeprefix("sensor_") + (str(bit) if port == "label" else "")): (port, bit)
        for port in widths
        if port.startswith("sensor_") or port in (*_OUTPUTS, *_BUTTONS, "rx", "tx")
        for bit in range(widths[port])
    }
    if strange := [name for name in chosen if name not in movable and name not in ("rx", "tx")]:
        raise ValueError(
            f"there is no signal {strange[0]!r} to give a pin; there are {', '.join(movable)}"
        )
    headers = header_pins(platform, plain)
    known = {pin.name.upper(): pin for pin in chain(*headers)}
    found = {
        name: known.get(pin.upper(), Pin(pin.upper(), "chosen", plain))
        for name, pin in chosen.items()
        if name in movable
    }

    fixed = [*_flash(board, platform, widths)]
    fixed += [
        each for each in _held_high(board, platform) if each.pin not in (wire.pin for wire in fixed)
    ]
    uart = {
        name: Pin(pin, "uart", plain)
        for name, pin in zip(("rx", "tx"), board.known.uart or (), strict=False)
    }
    defaults = (
        resource_pins(platform, "uart")
        | uart
        | dict(zip(_BUTTONS, numbered_pins(platform, "button"), strict=False))
    )
    found = {name: pin for name, pin in defaults.items() if name in movable} | found
    if not found.keys() >= {"rx", "tx"} & widths.keys():
        raise ValueError(
            f"the board {board.name!r} has no UART; name the FPGA's pins with --uart RX,TX"
        )
    lights = zip(
        ["fault", "event", *(n for n in movable if n.startswith("label"))],
        numbered_pins(platform, "led"),
        strict=False,
    )
    clock = resource_pins(platform, platform.default_clk)
    taken = {pin.name for pin in (*found.values(), *clock.values(), *(wire.pin for wire in fixed))}
    fixed += [
        Wire(*movable[name], pin)
        for name, pin in lights
        if name in movable and pin.name not in taken
    ]
    taken |= {wire.pin.name for wire in fixed}

    # The sensor goes on the first header, and the outputs on those after it.
    free = [[pin for pin in header if pin.name not in taken] for header in headers]
    first = next((header for header in free if len(header) > max(_PMOD_PLACES.values())), [])
    spare = chain(*(header for header in free if header is not first), first[8:])
    for name, (port, _) in movable.items():
        if name in found:
            continue
        if port.startswith("sensor_") and not first:
            raise ValueError(
                f"the board {board.name!r} has no free header; give {name} a pin with --pins"
            )
        if port.startswith("sensor_"):
            found[name] = first[_PMOD_PLACES[name]]
        elif port in _OUTPUTS and (pin := next(spare, None)):
            found[name] = pin

    inputs = {port.name for port in ports if port.direction == "input"} - {*_BUTTONS}
    for name, pin in found.items():
        if name in _BUTTONS and name in chosen:  # A button to ground.
            pin = pin._replace(attrs={**pin.attrs, **board.toolchain.pull_up}, inverted=True)
        elif movable[name][0] in inputs:  # So that a missing sensor reads the same every time.
            pin = pin._replace(attrs={**pin.attrs, **board.toolchain.pull_up})
        fixed.append(Wire(*movable[name], pin))
    check_clashes(fixed, clock)
    return fixed


def _held_high(board: Board, platform: Platform) -> Iterator[Wire]:
    for resource, signal in board.known.held_high:
        yield Wire(None, 0, resource_pins(platform, resource)[signal]._replace(inverted=False))


def _flash(board: Board, platform: Platform, ports: Mapping[str, int]) -> Iterator[Wire]:
    if "flash_sck" not in ports:
        return
    pins = resource_pins(platform, "spi_flash_1x") or resource_pins(platform, "spi_flash")
    if not pins.keys() >= {"cs", "copi", "cipo"}:
        raise ValueError(f"this design needs a flash, and the board {board.name!r} has none")
    pins = {"clk": Pin(FLASH_CLOCK, "spi_flash clk", {})} | pins
    ours = {"cs": "flash_cs_n", "copi": "flash_copi", "cipo": "flash_cipo", "clk": "flash_sck"}
    for signal, pin in pins.items():  # Any others are its WP and HOLD, which are active low.
        yield Wire(ours.get(signal), 0, pin._replace(inverted=False))
