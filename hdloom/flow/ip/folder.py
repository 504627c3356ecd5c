"""Fills in the templates of a core's folder."""

import inspect
import re
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from hdloom.boards.verilog import Verilog
from hdloom.flow.buses import Bus
from hdloom.flow.emit import bus_shape
from hdloom.flow.ip.firmware import host_tables
from hdloom.flow.ip.vectors import bench_vectors, hex_lines
from hdloom.golden import front_ends
from hdloom.hardware.design import Design
from hdloom.hardware.planner import Target
from hdloom.hardware.protocol import ring_words
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports import link, registers

_TEMPLATES = {
    "data_sheet": "{}.md",
    "bench": "{}_tb.v",
    "fusesoc": "{}.core",
    "waivers": "{}.vlt",
    "driver_header": "{}.h",
    "driver": "{}.c",
}

_MEANINGS = {
    "row": "The row of the answer",
    "distance": "The distance of the nearest row",
    "runner_up": "The distance of the next nearest row",
    "novelty": "How unlike the training data the sample is",
}
"""Of the fields that a core's result can have."""


@dataclass(frozen=True)
class Core:
    """A core's Verilog, and what it was made from. `mhz` and `baud` matter only to a UART."""

    target: Target
    verilog: Verilog
    bus: Bus
    mhz: float
    baud: int


def _c_string(text: object) -> str:
    """In octal, a byte can neither end the string or a comment, nor start a trigraph."""
    escaped = re.sub(rb"[^\w .,+-]", lambda byte: b"\\%03o" % ord(byte[0]), str(text).encode())
    return f'"{escaped.decode()}"'


def _markdown(text: object) -> str:
    """A code span, fit for a table's cell."""
    plain = re.sub(r"[\s\x00-\x1f]", " ", str(text)).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    return f"{fence} {plain} {fence}" if "`" in plain or not plain.strip() else f"`{plain}`"


def _c_list(values: Any, per_line: int = 8) -> str:
    """A float's `str` has enough digits to give a C compiler the very same double."""
    items = [str(item) for item in np.ravel(values).tolist()]
    lines = (", ".join(items[n : n + per_line]) for n in range(0, len(items), per_line))
    return "{\n    " + ",\n    ".join(lines) + "\n}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {"c_string": _c_string, "c_list": _c_list, "markdown": _markdown}


def _register_map(design: Design) -> list[tuple[int, str, str, str]]:
    """The number, the name, the access and the meaning of each register, in order."""
    results = registers.result_numbers(design.ports.result).items()
    return sorted(
        [(each.number, each.name, each.access, each.meaning) for each in registers.Register]
        + [(number, field.upper(), "read", _MEANINGS[field]) for field, number in results]
    )


def render(core: Core) -> dict[str, str]:
    """The text of each file, by name."""
    design, name, images = core.target.design, core.verilog.top, core.target.design.images()
    shape, vectors = bus_shape(core.target), bench_vectors(design, serial=core.bus.serial)
    files = {f"{name}.v": core.verilog.text}
    files |= {f"{name}_{memory}.hex": hex_lines(image) for memory, image in images.items()}
    files |= {f"{name}_tb_{kind}.hex": hex_lines(words) for kind, words in vectors.items()}
    if cells := core.verilog.cell_models():
        files[f"{name}_cells.v"] = cells

    context = {
        **vars(core),
        "name": name,
        "NAME": name.upper(),
        "design": design,
        "model": design.model,
        "family": core.target.family.name,
        "latency": design.latency(core.target.family),
        "shape": shape,
        "word_bytes": ceil_div(shape.bits, 8) if core.bus.serial else shape.word_bytes,
        "bus_text": inspect.getdoc(core.bus.adapter),
        "inlet": design.ports.inlet,
        "fields": {field: _MEANINGS[field] for field in design.ports.result.members},
        "register_map": _register_map(design),
        "has_cells": bool(cells),
        "vectors": vectors,
        "columns": list(design.columns(images)),
        "front_ends": front_ends,
        "host": host_tables(design.model),
        "ring": ring_words(design),
        "registers": registers,
        "link": link,
    }
    for template, file in _TEMPLATES.items():
        files[file.format(name)] = _ENVIRONMENT.get_template(f"{template}.jinja").render(context)
    return files
