"""The designs on which planted bugs measure the benches. Between them they use every kind of logic."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import link_bench
import numpy as np
from core_bench import check_core, check_learner, check_raw, load_with_strays, tied
from random_cores import (
    binary_model,
    bridge_model,
    folded,
    raw_request,
    text_model,
    wired_model,
    with_heads,
)
from scenarios import bus_scenario

from hdloom.flow.emit import core_verilog, link_verilog
from hdloom.flow.simulators import check_with_cocotb
from hdloom.golden.bits import pack
from hdloom.hardware.design import Design
from hdloom.hardware.planner import Target


class Subject(NamedTuple):
    design: Design
    emit: Callable
    """From a `Target` to its Verilog."""
    bench: Callable
    """Takes that Verilog and inputs to tie, and raises an `AssertionError` if the design is wrong."""
    spared: tuple[str, ...] = ()
    """Submodules that other subjects cover."""

    def verilog(self):
        return self.emit(Target(self.design))


def subjects():
    def pair(make, *folding):
        """A design, and the same with a second model to load into it."""
        return tuple(folded(make(np.random.default_rng(seed)), *folding) for seed in (1, 2))

    def core(design, other):
        return Subject(design, core_verilog, partial(check_core, other))

    def bus(name):
        emit = partial(core_verilog, bus=name)
        return Subject(wide[0], emit, partial(_check_bus, wide[1]), ("core",))

    row_counts = iter([[3, 5, 2], [4, 2, 5]])
    keyed = pair(lambda rng: _keyed(rng, next(row_counts)), 4, 12, 4, 8, 2)
    wide = pair(lambda rng: binary_model(rng, 50, 4, 14, [3, 2, 4]), 18, 18, 2, 6, 2)
    slow = pair(lambda rng: binary_model(rng, 30, 4, 200, [3, 2, 4]), 9, 18, 1, 6, 2)
    learning = binary_model(np.random.default_rng(1), 9, 4, 61, [2]).learning(4, 3)
    learner = folded(learning, 5, 5, 2, 8, 1)
    headed = pair(_headed, 3, 6, 4, 8, 2, 8, 2)
    raw = Design.default(raw_request(np.random.default_rng(1), "stats", 2, 16, 8, 24, [2]))
    serial = partial(link_verilog, mhz=link_bench.MHZ, baud=link_bench.BAUD)
    return {
        "keys and LFSR IDs": core(*keyed),
        "stored IDs": core(*pair(_stored, 3, 8, 5, 15, 2)),
        "text": core(
            *pair(lambda rng: text_model(rng, 9, 3, 44, [3, 3], "abcdefg"), 1, 1, 3, 6, 1)
        ),
        "bridge": core(*pair(lambda rng: bridge_model(rng, 5, 4, (3, 3, 3)), 2, 2)),
        "wired": core(
            *[folded(wired_model(np.random.default_rng(1), 7, 4, 75, [3, 2]), 3, 1, 2)] * 2
        ),
        "heads": Subject(headed[0], core_verilog, partial(check_core, headed[1]), ("encoder",)),
        "learner": Subject(
            learner, core_verilog, partial(check_learner, learner), ("encoder", "search")
        ),
        "front end": Subject(raw, core_verilog, partial(check_raw, raw), ("core",)),
        "serial link": Subject(slow[0], serial, partial(_check_link, *slow), ("core",)),
        "AXI": bus("axi"),
        "Wishbone": bus("wishbone"),
    }


def _with_encoder(model, **changes):
    encoder = replace(model.encoder, **changes)
    return replace(model, encoder=encoder)


def _keyed(rng, classes):
    """Thresholds of every size, so that no count is always on one side of them."""
    model = binary_model(rng, 46, 4, 46, classes)
    return _with_encoder(
        model, thresholds=np.where(np.arange(46) % 2, rng.integers(47, size=46), 23)
    )


def _headed(rng):
    """Its head's shape must not depend on `rng`."""
    model = with_heads(binary_model(rng, 8, 8, 29, [3, 2]), np.random.default_rng(3))
    head = replace(
        model.unknown, weighs_lead=True, top_rail=7, prototypes=pack(rng.random((3, 29)) < 0.5)
    )
    return replace(model, unknown=replace(head, limit=int(rng.integers(60, 68))))


def _stored(rng):
    model = binary_model(rng, 8, 2, 45, [6])
    return _with_encoder(model, ids=rng.random((45, 8)) < 0.5, thresholds=np.arange(45) // 5)


def _check_link(design, other, verilog, ties):
    for check in link_bench.CHECKS:
        with tied(verilog, ties) as harness:
            check(link_bench.Host(harness, design, other))


def _check_bus(design, verilog, ties):
    rng = np.random.default_rng(0)
    run = bus_scenario(Target(design), design.random_inputs(6, rng), np.arange(6) % 3)
    run = replace(run, load=load_with_strays(design, rng, 40), ties=ties)
    check_with_cocotb(verilog, run, "verilator", "bus_bench")
