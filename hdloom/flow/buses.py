"""The ways in which a core can be joined to the rest of a design."""

from collections.abc import Callable
from typing import NamedTuple

from amaranth.lib import wiring

from hdloom.rtl.ports import axi, wishbone
from hdloom.rtl.ports.registers import BusShape


class Bus(NamedTuple):
    title: str
    """For the Verilog's header."""
    adapter: Callable[[wiring.Component, BusShape], wiring.Component] | None = None
    """Puts a core's registers on this bus. Its docstring goes in the data sheet."""
    bench_tasks: str = ""
    """The Verilog tasks `read` and `write`, with which the exported bench reaches those registers."""
    streams: tuple[str, str] | None = None
    """How the names of the sample stream's ports and of the result stream's start, if it has them."""
    serial: bool = False
    """Whether it is the serial link, which takes frames of bytes."""
    wrappers: dict[str, str] = {}  # noqa: RUF012 (It is never changed.)
    """More templates for its folder, and the name of each one's file."""
    reset: str = "rst"
    """The name of its reset, which is active low if it ends in n."""


BUSES = {
    "stream": Bus("ready/valid streams", streams=("i_", "o_")),
    "axi": Bus(
        "AXI4-Stream and AXI4-Lite",
        axi.AxiCore,
        axi.BENCH_TASKS,
        ("s_axis_t", "m_axis_t"),
        reset="aresetn",
    ),
    "wishbone": Bus(
        "Wishbone", wishbone.WishboneCore, wishbone.BENCH_TASKS, wrappers={"litex": "{}_litex.py"}
    ),
    "uart": Bus("a UART", serial=True),
}
