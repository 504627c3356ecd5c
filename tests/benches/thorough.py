"""The designs on which planted bugs measure the benches. Between them they use every kind of logic."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import link_bench
import numpy as np
from random_cores import binary_model, bridge_model, folded, text_model
from scenarios import bus_scenario, lessons, mixed_modes

from hdloom.binary.learning_design import LearningDesign
from hdloom.design import Design
from hdloom.emitting import bus_verilog, core_verilog, link_verilog
from hdloom.golden.bits import unpack
from hdloom.golden.encoder import Encoder
from hdloom.golden.task_key import task_key
from hdloom.planner import Target
from hdloom.rtl.phasor_network import Mode
from hdloom.rtl.ram import ADDRESS
from hdloom.sim.words import differ, numbers, words
from hdloom.simulating import scenario
from hdloom.simulators import check_with_cocotb, open_harness

SAMPLES = 120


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
        return Subject(design, core_verilog, partial(_check_core, other))

    def bus(name):
        emit = partial(bus_verilog, bus=name)
        return Subject(wide[0], emit, partial(_check_bus, wide[1]), ("core",))

    row_counts = iter([[3, 5, 2], [4, 2, 5]])
    keyed = pair(lambda rng: _keyed(rng, next(row_counts)), 4, 12, 4, 8, 2)
    wide = pair(lambda rng: binary_model(rng, 50, 4, 14, [3, 2, 4]), 18, 18, 2, 6, 2)
    slow = pair(lambda rng: binary_model(rng, 30, 4, 200, [3, 2, 4]), 9, 18, 1, 6, 2)
    learning = binary_model(np.random.default_rng(1), 9, 4, 61, [2]).learning(4, 3)
    learner = LearningDesign(learning, LearningDesign.Folding(5, 9, 2, 8, 1))
    serial = partial(link_verilog, mhz=link_bench.MHZ, baud=link_bench.BAUD)
    return {
        "keys and LFSR IDs": core(*keyed),
        "stored IDs": core(*pair(_stored, 3, 8, 5, 15, 2)),
        "text": core(
            *pair(lambda rng: text_model(rng, 9, 3, 44, [3, 3], "abcdefg"), 1, 1, 3, 6, 1)
        ),
        "bridge": core(*pair(lambda rng: bridge_model(rng, 5, 4, (3, 3, 3)), 2, 2)),
        "learner": Subject(
            learner, core_verilog, partial(_check_learner, learner), ("encoder", "search")
        ),
        "serial link": Subject(slow[0], serial, partial(_check_link, *slow), ("core",)),
        "AXI": bus("axi"),
        "Wishbone": bus("wishbone"),
    }


def _with_encoder(model, **changes):
    encoder = replace(model.classifier.encoder, **changes)
    return replace(model, classifier=replace(model.classifier, encoder=encoder))


def _keyed(rng, classes):
    """Thresholds of every size, so that no count is always on one side of them."""
    model = binary_model(rng, 46, 4, 46, classes)
    return _with_encoder(
        model, thresholds=np.where(np.arange(46) % 2, rng.integers(47, size=46), 23)
    )


def _stored(rng):
    model = binary_model(rng, 8, 2, 45, [6])
    return _with_encoder(model, ids=rng.random((45, 8)) < 0.5, thresholds=np.arange(45) // 5)


def _inputs(design, rng):
    """Some are nearly blank, and some are as near to an ID, or as far from it, as can be."""
    inputs = design.random_inputs(SAMPLES, rng)
    top, encoder = inputs.max(), design.model.kind == "binary" and design.model.classifier.encoder
    inputs[:20] *= rng.random(inputs[:20].shape) < np.linspace(0, 1, 20)[:, None]
    inputs[20] = top
    if isinstance(encoder, Encoder):
        extremes = np.vstack([encoder.id_bits, ~encoder.id_bits])
        inputs[21 : 21 + len(extremes)] = top * extremes
    return rng.permutation(inputs)


def _load(design, rng):
    """The model, and then writes to memories and columns that are not there, which must do nothing."""
    load = {name: numbers(octets) for name, octets in design.load_words().items()}
    fields = range(ADDRESS["column"].offset, ADDRESS.size)
    strays = rng.choice(load["address"], 600)
    for _ in range(2):
        strays ^= 1 << rng.choice(fields, len(strays))
        strays = np.append(strays, rng.choice(load["address"], 600))
    strays = strays[~np.isin(strays >> fields[0], load["address"] >> fields[0])]
    noise = rng.integers(2**32, size=len(strays))
    return words(address=np.append(load["address"], strays), data=np.append(load["data"], noise))


def _check_core(design, verilog, ties):
    """The model of `design` is loaded over the core's own."""
    rng, kind = np.random.default_rng(0), design.model.kind
    tasks = rng.integers(len(design.model.schema.tasks), size=SAMPLES)
    runs = [scenario(design, _inputs(design, rng), tasks)]
    if kind == "sequence":  # A short text takes fewer cycles.
        runs = [replace(runs[0], period=None)]
    if kind == "bridge":
        runs.append(
            mixed_modes(design, _inputs(design, rng), rng.integers(len(Mode), size=SAMPLES))
        )
    for run in runs:
        check_with_cocotb(verilog, replace(run, load=_load(design, rng), ties=ties))

    with _tied(verilog, ties) as harness:
        check_at_full_rate(harness, replace(runs[0], load=design.load_words()))
        short = scenario(design, _inputs(design, rng)[:3], tasks[:3])
        for _ in range(2000):
            _interrupt(harness, design, runs[-1], rng)
            check_at_full_rate(harness, short)
        for _ in range(0 if kind == "bridge" else 300):
            check_at_full_rate(harness, _at_any_distance(design, rng))


def _at_any_distance(design, rng):
    """A sample, and rows that are anything from equal to its query to the opposite."""
    classifier, inputs = design.model.classifier, design.random_inputs(1, rng)
    memory, task = classifier.memory, rng.integers(len(design.model.schema.tasks), size=1)
    query = unpack(classifier.encoder(inputs), design.model.dim)
    if len(memory.row_counts) > 1:
        query ^= task_key(int(task[0]), design.model.dim)
    shares = rng.random() + rng.normal(0, rng.random() / 2, (len(memory.rows), 1))
    memory = replace(memory, rows=query ^ (rng.random(memory.rows.shape) < shares))
    design = replace(
        design, model=replace(design.model, classifier=replace(classifier, memory=memory))
    )
    return replace(scenario(design, inputs, task), load=design.load_words())


def _interrupt(harness, design, run, rng):
    """Leave the core in the midst of some samples, with its results taken or not."""
    first, count = design.beats * rng.integers(run.samples // 2), rng.integers(12 * design.beats)
    harness["o_ready"] = int(rng.integers(2))
    some = {field: values[first:][: count + 1] for field, values in run.inputs["i"].items()}
    harness.run({"i": some}, {}, patience=2 * design.cycles)
    harness["i_valid"] = 0
    harness.idle(int(rng.integers(4 * design.cycles + 60)))


def _tied(verilog, ties):
    harness = open_harness(verilog)
    for port, value in ties.items():
        harness[port] = value
    harness.reset()
    return harness


def _check_learner(design, verilog, ties):
    """Thousands of commands at full rate, and then a few with idles, stalls and a reset."""
    rng = np.random.default_rng(0)

    def commands(count):
        inputs = rng.choice(design.random_inputs(4, rng), count)
        noise = design.random_inputs(count, rng)
        return lessons(design, np.where(rng.random(inputs.shape) < 0.1, noise, inputs), rng)

    with _tied(verilog, ties) as harness:
        for _ in range(8):
            check_at_full_rate(harness, long := commands(500))
        short = commands(20)
        for _ in range(200):
            _interrupt(harness, design, long, rng)
            check_at_full_rate(harness, short)
    plain = scenario(design, design.random_inputs(40, rng), rng.integers(4, size=40))
    for run in (short, replace(plain, load=design.load_words())):
        check_with_cocotb(verilog, replace(run, ties=ties))


def check_at_full_rate(harness, run):
    """Just after a reset."""
    harness.reset()
    if run.load:
        harness.run({"load": run.load}, {}, patience=1)
        harness.idle(4)
    got = harness.run(run.inputs, run.outputs, patience=run.patience).outputs
    for stream, fields in run.outputs.items():
        for field, wanted in fields.items():
            assert len(got[stream][field]) == len(wanted), f"{stream} stopped"
            assert not differ(got[stream][field], wanted).any(), f"{stream}_{field} differs"


def _check_link(design, other, verilog, ties):
    for check in link_bench.CHECKS:
        with _tied(verilog, ties) as harness:
            check(link_bench.Host(harness, design, other))


def _check_bus(design, verilog, ties):
    rng = np.random.default_rng(0)
    run = bus_scenario(Target(design), design.random_inputs(6, rng), np.arange(6) % 3)
    check_with_cocotb(verilog, replace(run, ties=ties), "verilator", "bus_bench")
