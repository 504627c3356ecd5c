"""Classifying on a board, real or simulated."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom import defaults
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.golden.bits import Integers
from hdloom.hardware.planner import Target, plan
from hdloom.models.reader import Input
from hdloom.models.request import Subject, as_request
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT
from hdloom.running.driver import Driver, Port, answers
from hdloom.running.listening import listen
from hdloom.running.ports import find_port, serial_port, usb_chip
from hdloom.sim.serial_port import SimulatedPort

_log = logging.getLogger(__name__)

_BAUDS = defaults.BAUD, 12_000_000, 115_200, 6_000_000, 1_000_000


def run(
    model: Subject,
    data: Input,
    *,
    port: str = "auto",
    task: ArrayLike | None = None,
    baud: int | None = None,
    board: str | None = None,
) -> NDArray[Any]:
    """Like `model.predict`, but the answers come from the design on a serial `port`.

    `auto` finds the port by its USB identity, and without `baud` the usual rates are tried.
    The port `sim` is the design for `board`, or the portable one, simulated down to its UART pins.
    With a sensor, `data` is played to the simulated one, and the answers are the lines that it says.
    """
    request = as_request(model)
    known, samples, rows = request.model, request.read(data, task, labelled=False), list[Integers]()
    if request.sensor:
        return listen(plan(request, board), samples, port)
    with connect(request, port, baud=baud, board=board) as driver:
        for feed in request.feeds(samples, cost=1 << 14):
            done = sum(map(len, rows))
            _log.info("Classifying sample %s of %s", f"{done + 1:,}", f"{len(samples.tasks):,}")
            rows.append(driver.process(feed.inputs, feed.tasks)[known.outcome_field][feed.wanted])
    return np.asarray(known.labels(np.concatenate(rows), samples.tasks))


@contextmanager
def connect(
    model: Subject, port: str = "auto", *, baud: int | None = None, board: str | None = None
) -> Iterator[Driver]:
    """A driver for the design on `port`, with `model` loaded into it."""
    opening: AbstractContextManager[Port]
    if port == "sim":
        opening, baud = simulated_port(plan(model, board)), 0
    else:
        baud = _find_baud(port := find_port(port)) if baud is None else baud
        opening = serial_port(find_port(port), baud)
    with opening as opened:
        _log.info("Loading the model")
        yield Driver(opened, model, baud=baud)


def _find_baud(port: str) -> int:
    """The first of the usual rates at which a design answers. If none does, the usual one."""
    chip = usb_chip(port)
    for baud in (each for each in _BAUDS if each <= (chip.most_baud if chip else defaults.BAUD)):
        with serial_port(port, baud) as opened:
            if answers(opened):
                return baud
    return defaults.BAUD


@contextmanager
def simulated_port(target: Target) -> Iterator[SimulatedPort]:
    """The link runs as fast as its UART allows, since every cycle has to be simulated."""
    verilog = link_verilog(target, MIN_CYCLES_PER_BIT * defaults.BAUD / 1e6, defaults.BAUD)
    with open_harness(verilog) as harness:
        patience = target.design.patience
        yield SimulatedPort(harness, cycles_per_bit=MIN_CYCLES_PER_BIT, timeout_cycles=patience)
