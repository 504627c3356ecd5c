"""Finding a board's serial port, and opening it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial
from serial.tools import list_ports

from hdloom.boards.usb import ICELINK, USB_CHIPS, UsbChip
from hdloom.errors import CheckFailed, InputError, listed
from hdloom.running.driver import Port


def find_port(name: str) -> str:
    """`name`, or for `auto` the port of the one board that is plugged in."""
    if name != "auto":
        return name
    known = {ICELINK, *(chip.usb_id for chip in USB_CHIPS)}
    # Of the two ports of an FT2232H, the first is for programming.
    boards = {
        (
            port.vid,
            port.pid,
            port.serial_number,
            (port.location or "").partition(":")[0],
        ): port.device
        for port in sorted(list_ports.comports())
        if (port.vid, port.pid) in known
    }
    if len(boards) > 1:
        raise InputError(f"there are boards on {listed(boards.values())}; choose one with --port")
    if not boards:
        raise InputError(
            "no board is plugged in, or its USB chip is not known; name it with --port"
        )
    return str(*boards.values())


def usb_chip(name: str) -> UsbChip | None:
    """The chip behind a port, if its limits are known."""
    ids = [
        (each.vid, each.pid)
        for each in list_ports.comports()
        if each.device == os.path.realpath(name)
    ]
    return next((chip for chip in USB_CHIPS if chip.usb_id in ids), None)


@contextmanager
def serial_port(name: str, baud: int) -> Iterator[Port]:
    if baud < 1:
        raise InputError(f"the baud rate must be positive, not {baud}")
    try:
        if chip := usb_chip(name):
            chip.check(baud)
        # Long enough for a full ring to cross the wire, and for a USB bridge to hand it over.
        port = serial.Serial(
            name, baud, timeout=0.25 + 50_000 / baud, write_timeout=30, exclusive=True
        )
    except (serial.SerialException, ValueError) as error:
        raise InputError(f"cannot open the port {name}: {error}") from error
    # Only Linux can shorten an FTDI chip's wait, and only for some ports. The driver copes without.
    with suppress(AttributeError, NotImplementedError, ValueError):
        port.set_low_latency_mode(True)
    try:
        with port:
            yield port
    except OSError as error:
        raise CheckFailed(f"lost the port {name}: {error}") from error
