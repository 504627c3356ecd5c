"""Classifying on a board, real or simulated."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import serial
from numpy.typing import ArrayLike, NDArray
from serial.tools import list_ports

from hdloom import defaults
from hdloom.boards.usb import USB_CHIPS
from hdloom.data.source import Data
from hdloom.errors import CheckFailed, InputError
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.golden.bits import Integers, batches
from hdloom.hardware.planner import Target, plan
from hdloom.models.model import Model
from hdloom.models.request import Subject, as_request
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT
from hdloom.running.driver import Driver, Port
from hdloom.sim.serial_port import SimulatedPort

_log = logging.getLogger(__name__)


def run(
    model: Subject,
    data: ArrayLike | Data,
    *,
    port: str,
    task: ArrayLike | None = None,
    baud: int = defaults.BAUD,
    board: str | None = None,
) -> NDArray[Any]:
    """Like `model.predict`, but the answers come from the design on a serial `port`.

    The port `sim` is the design for `board`, or the portable one, simulated down to its UART pins.
    """
    known: Model = as_request(model).model
    samples, tasks = known.read(data, task, labelled=False)
    rows: list[Integers] = []
    with connect(model, port, baud=baud, board=board) as driver:
        for inputs, their_tasks in known.inputs(samples, tasks):
            for batch in batches(len(inputs), 1 << 14):
                done = sum(map(len, rows))
                _log.info("Classifying sample %s of %s", f"{done + 1:,}", f"{len(samples):,}")
                rows.append(driver.process(inputs[batch], their_tasks[batch])[known.outcome_field])
    return known.labels(np.concatenate(rows), tasks)


@contextmanager
def connect(
    model: Subject, port: str, *, baud: int = defaults.BAUD, board: str | None = None
) -> Iterator[Driver]:
    """A driver for the design on `port`, with `model` loaded into it."""
    with simulated_port(plan(model, board)) if port == "sim" else serial_port(port, baud) as opened:
        _log.info("Loading the model")
        yield Driver(opened, model, baud=0 if port == "sim" else baud)


@contextmanager
def simulated_port(target: Target) -> Iterator[SimulatedPort]:
    """The link runs as fast as its UART allows, since every cycle has to be simulated."""
    verilog = link_verilog(target, MIN_CYCLES_PER_BIT * defaults.BAUD / 1e6, defaults.BAUD)
    with open_harness(verilog) as harness:
        patience = target.design.patience
        yield SimulatedPort(harness, cycles_per_bit=MIN_CYCLES_PER_BIT, timeout_cycles=patience)


def _check_baud(name: str, baud: int) -> None:
    ids = [
        (port.vid, port.pid)
        for port in list_ports.comports()
        if port.device == os.path.realpath(name)
    ]
    for chip in USB_CHIPS:
        if chip.usb_id in ids:
            chip.check(baud)


@contextmanager
def serial_port(name: str, baud: int) -> Iterator[Port]:
    if baud < 1:
        raise InputError(f"the baud rate must be positive, not {baud}")
    try:
        _check_baud(name, baud)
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
