"""A design as Verilog, behind each kind of port."""

import logging
import re
import reprlib
import textwrap
from collections.abc import Callable
from pathlib import Path

from amaranth.lib import wiring

from hdloom.boards import flow, verilog, yowasp
from hdloom.boards.toolchain import Synthesiser
from hdloom.boards.verilog import Verilog
from hdloom.cache import cached_value, digest, source_digest
from hdloom.errors import InputError, as_input_error
from hdloom.flow.buses import BUSES, Bus
from hdloom.hardware.planner import Target, plan
from hdloom.hardware.stage import Folding
from hdloom.models.request import Subject
from hdloom.rtl.ports.link import SerialLink
from hdloom.rtl.ports.registers import BusShape
from hdloom.rtl.ports.uart import check_bit_time

_log = logging.getLogger(__name__)


def check_module_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", name):
        raise InputError(f"{name!r} cannot name a Verilog module: use letters, digits and _")


def component(
    model: Subject,
    *,
    bus: str = "stream",
    board: str | None = None,
    family: str | None = None,
    luts: int | None = None,
    folding: str | Folding | None = None,
) -> wiring.Component:
    """A model's core, for a design in Amaranth. The options are those of `generate`."""
    if (bus := bus.lower()) not in BUSES or BUSES[bus].serial:
        raise InputError(f"a component's bus is stream, axi or wishbone, not {bus!r}")
    target = plan(model, board, family=family, luts=luts, folding=folding)
    if target.design.request.sensor:
        raise InputError("a component has no sensor; ask for one that takes raw readings")
    return _behind(BUSES[bus], target)


def _behind(bus: Bus, target: Target) -> wiring.Component:
    core = target.design.core(target.family)
    return bus.adapter(core, bus_shape(target)) if bus.adapter else core


def core_verilog(target: Target, bus: str = "stream", *, top: str = "hdloom_core") -> Verilog:
    """The core with its own ports, or behind one of the `BUSES` that have registers."""
    found = BUSES[bus]
    heading = header(target, found.title)
    return emit(lambda: _behind(found, target), top, heading, contents(target), reset=found.reset)


def core_netlist(target: Target) -> Verilog:
    """The core after synthesis for its board or its family."""
    return netlist_of(core_verilog(target), target.chip)


def netlist_of(design: Verilog, chip: Synthesiser | None) -> Verilog:
    if not chip:
        raise InputError("--netlist needs --board or --family")
    key = design.text.encode(), chip.name, toolchain_digest()
    return cached_value("netlist", key, Verilog, lambda folder: flow.netlist(design, chip, folder))[
        0
    ]


def bus_shape(target: Target) -> BusShape:
    """What a bus adapter must know of the core."""
    design = target.design
    return BusShape(
        bits=design.ports.inlet.word_bits,
        beats=design.ports.inlet.words,
        tasks=design.request.tasks,
        in_flight=(design.latency(target.family) or 8 * design.cycles) // design.cycles + 3,
        identity=int(digest(design.identity)[:8], 16),
        operations=design.pipeline[-1].operations,
    )


def link_verilog(
    target: Target, mhz: float, baud: int, *, top: str = "hdloom_serial", adjustable: bool = False
) -> Verilog:
    """The core behind a UART, for a clock of `mhz`. One that is `adjustable` can be set for another."""
    design, family = target.design, target.family

    def link() -> SerialLink:
        core, identity = design.core(family), design.identity
        return SerialLink(
            core,
            beats=design.ports.inlet.words,
            identity=identity,
            cycles_per_bit=1e6 * mhz / baud,
            adjustable=adjustable,
            family=family,
        )

    with as_input_error():
        check_bit_time(1e6 * mhz / baud)
    return emit(
        link,
        top,
        header(target, f"a UART, at {baud} baud from {mhz:g} MHz"),
        (contents(target), adjustable),
    )


def emit(
    make_block: Callable[[], wiring.Component],
    top: str,
    heading: str,
    key: object = None,
    *,
    reset: str = "rst",
) -> Verilog:
    """Convert a component that its `heading` and a `key` describe in full, unless that is cached."""

    def make(folder: Path) -> Verilog:
        _log.info("Generating Verilog")
        with as_input_error():
            return verilog.emit(make_block(), top=top, header=heading, folder=folder, reset=reset)

    whole_key = top, heading, key, source_digest(), yowasp.versions()
    return cached_value("verilog", whole_key, Verilog, make)[0]


def toolchain_digest() -> str:
    """Changes when the tools do, or our code that builds or simulates a given piece of Verilog."""
    return digest(yowasp.versions(), source_digest("boards", "sim"))


def contents(target: Target) -> str:
    """A hash of all that a core's Verilog depends on, beyond our own source."""
    return digest(target.design.fingerprint, vars(target.family))


def header(target: Target, interface: str) -> str:
    """The comment at the top of a core's Verilog."""
    design = target.design
    facts = design.sizes | design.constants
    sizes = ", ".join(f"{name} {reprlib.repr(value)}" for name, value in facts.items())
    memories = [
        f"  {ram.number}  {name}: {ram.depth} words of {ram.width} bits"
        + (", in SPRAM, which starts empty" if ram.spram else "")
        for name, ram in design.memories.items()
    ]
    lines = [
        f"Generated by hdloom: a {design.model.kind} HDC core behind {interface}.",
        "",
        *textwrap.wrap(f"Sizes:   {sizes}", 96, subsequent_indent=" " * 9),
        f"Folding: {design.folding_text}",
        f"Family:  {target.family.name}",
        f"Timing:  a sample is {design.ports.inlet.words} input words; "
        f"one result every {design.cycles} cycles",
        "",
        "Memories, by their number in the load address:" if memories else "It has no memories.",
        *memories,
    ]
    return "\n".join(lines)
