"""Scenarios for a bus, for a Bridge core's modes, and for a learning core's commands."""

from copy import deepcopy
from dataclasses import replace
from unittest import mock

import numpy as np

from hdloom.flow.emit import bus_shape
from hdloom.flow.simulate import scenario
from hdloom.golden import bridge
from hdloom.golden.bits import bipolar, unpack
from hdloom.golden.learner import SUM_LIMIT, LearnerState
from hdloom.golden.rules import COUNTER_LIMIT
from hdloom.hardware.learner import obey
from hdloom.rtl.learner import TICKET_BITS, Operation
from hdloom.rtl.phasor_network import Mode
from hdloom.sim.runner import Scenario
from hdloom.sim.words import words


def bus_scenario(target, inputs, tasks):
    """For `bus_bench`, which also needs to know the core's ID and the size of its words."""
    run, shape = scenario(target.design, inputs, tasks), bus_shape(target)
    sizes = {"identity": shape.identity, "bits": shape.bits, "word_bits": 8 * shape.word_bytes}
    outputs = {**run.outputs, "shape": words(**{k: np.array([v]) for k, v in sizes.items()})}
    return replace(run, outputs=outputs, load=target.design.load_words())


def mixed_modes(design, symbols, modes, absent=0):
    model, blocks, absent = design.model, len(design.model.blocks), absent + 0 * modes
    present = bridge.present_blocks(absent, blocks - 1, len(modes))
    as_given = bridge.fuse_present(
        np.stack(np.split(symbols, blocks - 1, 1)), present, model.bits.phase
    )
    fused, decoded = (
        np.where(modes[:, None] == Mode.FUSE, as_given, stage)
        for stage in model.golden.translate(symbols, absent)
    )
    given = []
    for symbol, mode in zip(decoded, modes, strict=True):
        phases, cancelled = symbol, np.zeros(model.dim, bool)
        if mode == Mode.FUSE:
            runs = symbol[: model.dim - model.dim % blocks].reshape(-1, blocks)
            phases, cancelled = bridge.fuse(runs.T, model.bits.phase)
        if mode != Mode.CLASSIFY:
            given.append([phases, cancelled, np.arange(len(phases)) == len(phases) - 1])
    phase, cancelled, last = np.hstack(given)
    classified, commands = modes == Mode.CLASSIFY, absent | design.commands(mode=modes)
    outputs = design.expected(symbols[classified], absent[classified]) | {
        "forward": words(phase=fused.ravel()),
        "reverse": words(phase=decoded.ravel()),
        "symbol": words(phase=phase, cancelled=cancelled, last=last),
    }
    return replace(scenario(design, symbols, commands), outputs=outputs, period=None)


def lessons(design, inputs, rng):
    """Random commands, on cells that start near saturation. Some come out of turn."""
    encoder, learner = design.stages
    search = learner.shape
    state = LearnerState.empty(search.rows, search.dim, search.tasks)
    sums = [*range(-SUM_LIMIT, 8 - SUM_LIMIT), *range(-4, 5), *range(SUM_LIMIT - 7, SUM_LIMIT + 1)]
    state.sums[:] = rng.choice(sums, state.sums.shape)
    state.counters[:] = rng.choice([-COUNTER_LIMIT, -1, 0, COUNTER_LIMIT - 1], state.sums.shape)
    load = design.load_words(encoder.images() | learner.images(state))

    commands, ticket, start = [], 0, deepcopy(state)
    for query in design.model.encoder(inputs):
        operation = rng.choice(len(Operation), p=[0.15, 0.1, 0.35, 0.03, 0.3, 0.02, 0.04, 0.01])
        task, classes = rng.integers(search.tasks), rng.integers(search.rows, size=2).max() + 1
        label = rng.integers(classes)
        if rng.random() < 0.6:  # The nearest row, so that it can come to lead by enough.
            likeness = np.sign(state.counters[:classes]) @ bipolar(unpack(query, search.dim))
            label = likeness.argmax()
        error = (rng.random() < 0.1) << rng.integers(TICKET_BITS)
        values = task, operation, label, classes - 1, ticket ^ error
        command = learner.command.const(
            dict(zip(learner.command.members, map(int, values), strict=True))
        )
        commands.append(command.as_bits())
        if operation not in (Operation.CLASSIFY, Operation.READ) and not error:
            ticket = (ticket + 1) % 2**TICKET_BITS
            obey(state, command, query)

    with mock.patch.object(type(learner), "state", start):
        expected = design.expected(inputs, np.array(commands))
    return Scenario(
        inputs={"i": design.stimulus(inputs, np.array(commands))},
        outputs={name: expected[name] for name in ("o", "report")},
        samples=len(inputs),
        load=load,
        rewrites_itself=True,
        patience=design.patience,
    )
