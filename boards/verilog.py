"""From a component to Verilog: plain port names, no paths, and the same bytes on every run."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import data, wiring

from hdloom.boards import yowasp
from hdloom.boards.table import SYNTHESISERS
from hdloom.rtl.family import GENERIC

_PLAIN_VERILOG = "`define NO_INCLUDES\n`define NO_ICE40_DEFAULT_ASSIGNMENTS\n"
_MARKS = {
    "ice40": r"\n  SB_\w+ ",
    "ecp5": r"\n  CCU2C |\n    \.Z\(",
    "gowin": r"\n    \.F\(",
    "xilinx": r"\n  LUT[2-6] ",
}
"""How to tell each family's primitives. Several have a LUT4, each with its own name for the output."""


@dataclass(frozen=True)
class Port:
    name: str
    direction: str
    width: int


@dataclass(frozen=True)
class Verilog:
    top: str
    ports: list[Port]
    text: str
    family: str = GENERIC.name
    """Whose primitives it may have."""

    def cell_models(self) -> str:
        """The Verilog that a simulator needs to run the vendor primitives in it."""
        texts = [
            _once(file)
            for chip in SYNTHESISERS.values()
            if chip.name == self.family
            for cells, files in chip.cell_models.items()
            if re.search(rf"^  ({cells}) ", self.text, re.MULTILINE)
            for file in files
        ]
        return "".join([_PLAIN_VERILOG, *texts]) if texts else ""


def _once(file: Path) -> str:
    """A file's text behind an include guard, so that several cores can each bring a copy."""
    guard = f"HDLOOM_{file.stem.upper()}"
    return f"`ifndef {guard}\n`define {guard}\n{file.read_text()}\n`endif\n"


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A large design is millions of objects that all live to the end, and scanning them is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def emit(
    component: wiring.Component, *, top: str, header: str, folder: Path, reset: str = "rst"
) -> Verilog:
    """Convert `component`, with `folder` for scratch files.

    Each field `f` of a stream `s` becomes a port `s_f`, beside `s_valid` and `s_ready`. A `reset`
    whose name ends in n is active low.
    """
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.block = component
    signals, is_low = {"clk": domain.clk, reset: domain.rst}, reset.endswith("n")
    if is_low:
        signals[reset] = Signal(name=reset)
        m.d.comb += domain.rst.eq(~signals[reset])
    ports = [Port(name, "input", 1) for name in signals]

    for path, member, value in component.signature.flatten(component):
        fields = {path[-1]: value}
        if isinstance(value, data.View):
            fields = {name: value[name] for name, _ in value.shape()}
        elif not isinstance(value, Signal):
            continue  # The `ready` of a stream that cannot stall.
        for field, inner in fields.items():
            name, inner = "_".join([*path[:-1], field]), Value.cast(inner)
            signals[name] = outer = Signal(len(inner), name=name)
            inward = member.flow == wiring.In
            m.d.comb += inner.eq(outer) if inward else outer.eq(inner)
            ports.append(Port(name, "input" if inward else "output", len(inner)))

    with _no_garbage_collection():
        text = rtlil.convert(m, name=top, ports=list(signals.values()), emit_src=False)
    # Amaranth calls an array's elements `a[n]`, which is also what Yosys calls the bits of `a`.
    (folder / "design.il").write_text(re.sub(r"(?<=\S)\[(\d+)\]", r"_at\1", text))
    script = [
        "read_rtlil design.il",
        "proc -norom",  # As assignments, which need no trick to wake them at time 0.
        "memory_collect",
        "opt_clean",
        "setundef -undriven -undef",  # Bits that nothing reads.
        "attrmap -remove full_case -remove unused_bits",
        "attrmap -modattr -remove generator -remove top",
        "write_verilog design.v",
    ]
    yowasp.run("yosys", "-q", "-p", "; ".join(script), folder=folder)
    _yosys_version, body = (folder / "design.v").read_text().split("\n", 1)

    if f"module {top}(" not in body:  # Yosys had to escape it.
        raise ValueError(f"{top!r} is a Verilog keyword, so it cannot name a module")

    table = [f"  {port.direction:6} {port.width:5}  {port.name}" for port in ports]
    lines = [
        *header.splitlines(),
        "",
        f"Ports (rising edge; {reset} is synchronous and active {'low' if is_low else 'high'}):",
        *table,
    ]
    comment = "".join(f"// {line}".rstrip() + "\n" for line in lines)
    family = next((name for name, mark in _MARKS.items() if re.search(mark, body)), GENERIC.name)
    return Verilog(top, ports, comment + body, family)


def with_input_tied(design: Verilog, name: str, value: int, note: str) -> Verilog:
    """The same module, in which an input has become a constant. `note` goes at the top."""
    [port] = (port for port in design.ports if port.name == name)
    start = design.text.index(f"module {design.top}(")
    head, module = design.text[:start], design.text[start:]
    module = re.sub(rf", {name}\b|\b{name}, ", "", module, count=1)
    module = re.sub(
        rf"  input \[.*\] {name};\n(.*)", rf"\1\n  assign {name} = {value};", module, count=1
    )
    text = f"// {note}\n" + re.sub(rf"//   input +\d+  {name}\n", "", head) + module
    return replace(design, ports=[each for each in design.ports if each != port], text=text)
