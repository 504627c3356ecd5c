"""A bare core, with far more samples, loads and resets than the cocotb bench gives it by itself."""

from dataclasses import replace

import numpy as np
from random_cores import off_the_rails
from scenarios import lessons, mixed_modes

from hdloom.flow.simulate import scenario
from hdloom.flow.simulators import check_with_cocotb, open_harness
from hdloom.golden.bits import unpack
from hdloom.golden.encoder import Encoder
from hdloom.golden.task_key import task_key
from hdloom.rtl.phasor_network import Mode
from hdloom.rtl.ram import ADDRESS
from hdloom.sim.words import differ, numbers, words

SAMPLES = 120


def _inputs(design, rng):
    """Some are nearly blank, and some are as near to an ID, or as far from it, as can be."""
    inputs = design.random_inputs(SAMPLES, rng)
    top, encoder = inputs.max(), design.model.kind == "binary" and design.model.encoder
    inputs[:20] *= rng.random(inputs[:20].shape) < np.linspace(0, 1, 20)[:, None]
    inputs[20] = top
    if isinstance(encoder, Encoder):
        extremes = np.vstack([encoder.id_bits, ~encoder.id_bits])
        inputs[21 : 21 + len(extremes)] = top * extremes
    return off_the_rails(design, rng.permutation(inputs), rng)


def load_with_strays(design, rng, count=600):
    """The model, and then writes to memories and columns that are not there, which must do nothing."""
    load = {name: numbers(octets) for name, octets in design.load_words().items()}
    if not design.memories:
        return {}
    fields = range(ADDRESS["column"].offset, ADDRESS.size)
    strays = rng.choice(load["address"], count)
    for _ in range(2):
        strays ^= 1 << rng.choice(fields, len(strays))
        strays = np.append(strays, rng.choice(load["address"], count))
    strays = strays[~np.isin(strays >> fields[0], load["address"] >> fields[0])]
    noise = rng.integers(2**32, size=len(strays))
    return words(address=np.append(load["address"], strays), data=np.append(load["data"], noise))


def check_core(design, verilog, ties):
    """The model of `design` is loaded over the core's own."""
    rng, kind = np.random.default_rng(0), design.model.kind
    tasks = rng.integers(len(design.model.schema.tasks), size=SAMPLES)
    runs = [scenario(design, _inputs(design, rng), tasks)]
    if kind == "sequence":  # A short text takes fewer cycles.
        runs = [replace(runs[0], period=None)]
    if kind == "bridge":
        symbols, modes = _inputs(design, rng), rng.integers(len(Mode), size=SAMPLES)
        runs.append(mixed_modes(design, symbols, modes))
    for run in runs:
        check_with_cocotb(verilog, replace(run, load=load_with_strays(design, rng), ties=ties))

    with tied(verilog, ties) as harness:
        check_at_full_rate(harness, replace(runs[0], load=design.load_words()))
        short = scenario(design, _inputs(design, rng)[:3], tasks[:3])
        for _ in range(2000):
            _interrupt(harness, design, runs[-1], rng)
            check_at_full_rate(harness, short)
        for _ in range(300 * ("rows" in design.memories)):
            check_at_full_rate(harness, _at_any_distance(design, rng))


def _at_any_distance(design, rng):
    """A sample, and rows that are anything from equal to its query to the opposite."""
    model, inputs = design.model, design.random_inputs(1, rng)
    memory, task = model.memory, rng.integers(len(design.model.schema.tasks), size=1)
    query = unpack(model.encoder(inputs), design.model.dim)
    if len(memory.row_counts) > 1:
        query ^= task_key(int(task[0]), design.model.dim)
    shares = rng.random() + rng.normal(0, rng.random() / 2, (len(memory.rows), 1))
    memory = replace(memory, rows=query ^ (rng.random(memory.rows.shape) < shares))
    model = replace(design.model, memory=memory)
    design = replace(design, request=replace(design.request, model=model))
    return replace(scenario(design, inputs, task), load=design.load_words())


def _interrupt(harness, design, run, rng):
    """Leave the core in the midst of some samples, with its results taken or not."""
    first, count = (
        design.ports.inlet.words * rng.integers(run.samples // 2),
        rng.integers(12 * design.ports.inlet.words),
    )
    harness["o_ready"] = int(rng.integers(2))
    some = {field: values[first:][: count + 1] for field, values in run.inputs["i"].items()}
    harness.run({"i": some}, {}, patience=2 * design.cycles)
    harness["i_valid"] = 0
    harness.idle(int(rng.integers(4 * design.cycles + 60)))


def tied(verilog, ties):
    harness = open_harness(verilog)
    for port, value in ties.items():
        harness[port] = value
    harness.reset()
    return harness


def check_learner(design, verilog, ties):
    """Thousands of commands at full rate, and then a few with idles, stalls and a reset."""
    rng = np.random.default_rng(0)

    def commands(count, noisy=0.1):
        inputs = rng.choice(design.random_inputs(4, rng), count)
        noise = design.random_inputs(count, rng)
        return lessons(design, np.where(rng.random(inputs.shape) < noisy, noise, inputs), rng)

    with tied(verilog, ties) as harness:
        for noisy in (0.1, 1) * 4:
            check_at_full_rate(harness, long := commands(500, noisy))
        short = commands(20)
        for _ in range(200):
            _interrupt(harness, design, long, rng)
            check_at_full_rate(harness, short)
    plain = scenario(design, design.random_inputs(40, rng), rng.integers(4, size=40))
    for run in (short, replace(plain, load=design.load_words())):
        check_with_cocotb(verilog, replace(run, ties=ties))


def check_raw(design, verilog, ties):
    """Readings of every size, and square waves at full scale."""
    rng = np.random.default_rng(0)

    def hops(count):
        inputs = design.random_inputs(count, rng)
        inputs >>= rng.integers(14, size=(count, 1))
        wave = np.arange(inputs.shape[1]) // rng.integers(1, 9, (count // 4, 1)) % 2
        inputs[: count // 4] = 65535 * wave - 32768
        return scenario(design, inputs, np.zeros(count, np.int64))

    with tied(verilog, ties) as harness:
        check_at_full_rate(harness, long := replace(hops(200), load=design.load_words()))
        short = hops(4)
        for _ in range(100):
            _interrupt(harness, design, long, rng)
            check_at_full_rate(harness, short)
    check_with_cocotb(verilog, replace(hops(2), load=load_with_strays(design, rng, 40), ties=ties))


def check_at_full_rate(harness, run):
    """Just after a reset."""
    harness.reset()
    if run.load and len(run.load["data"]):
        harness.run({"load": run.load}, {}, patience=1)
        harness.idle(4)
    got = harness.run(run.inputs, run.outputs, patience=run.patience).outputs
    for stream, fields in run.outputs.items():
        for field, wanted in fields.items():
            assert len(got[stream][field]) == len(wanted), f"{stream} stopped"
            assert not differ(got[stream][field], wanted).any(), f"{stream}_{field} differs"
