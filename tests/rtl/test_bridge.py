from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from random_cores import blank_core, folded
from scenarios import mixed_modes

import hdloom
from hdloom.boards.table import FAMILIES, find_board
from hdloom.flow.simulate import scenario
from hdloom.rtl.ram import to_columns

pytestmark = pytest.mark.slow


def symbols_for(model, rng, count=6):
    symbols = rng.integers(1 << model.bits.phase, size=(count, len(model.sources) * model.dim))
    return symbols, rng.integers(model.core_tasks, size=count)


@pytest.mark.parametrize(
    ("family", "dim", "hidden", "bits", "folding"),
    [
        ("generic", 2, 1, (2, 2, 2), (1, 1)),
        ("generic", 13, 5, (4, 4, 4), (3, 2)),
        ("generic", 9, 4, (7, 6, 8), (4, 9)),
        ("ecp5", 8, 3, (4, 4, 2), (2, 3)),
    ],
)
def test_classifies_like_golden(bench, random_bridge, rng, family, dim, hidden, bits, folding):
    model = random_bridge(dim, hidden, bits)
    design = folded(model, *folding)
    bench(design.core(FAMILIES[family]), scenario(design, *symbols_for(model, rng)))


@pytest.mark.parametrize("spram", [(), ("weights",)])
def test_weights_can_be_loaded(bench, random_bridge, rng, spram):
    model = random_bridge(10, 4, (4, 4, 3)).routed("label", "block0")
    design = folded(model, 2, 2, spram=spram)
    core = blank_core(design, find_board("icebreaker").family)
    bench(core, replace(scenario(design, *symbols_for(model, rng, 4)), load=design.load_words()))


@pytest.mark.parametrize(("blocks", "dim"), [(2, 2), (2, 11), (3, 11), (4, 4)])
def test_any_mode_may_follow_any_other(bench, random_bridge, rng, blocks, dim):
    model = random_bridge(dim, 2, (3, 4, 4), blocks=blocks)
    design = folded(model, 2, 2)
    modes = np.array([0, 0, 1, 1, 2, 2, 0, 2, 1, 0, 2, 2])
    symbols, absent = symbols_for(model, rng, len(modes))
    symbols[-1, :2] = 1, 5  # These cancel.
    bench(design.core(FAMILIES["generic"]), mixed_modes(design, symbols, modes, absent))


@pytest.mark.parametrize("folding", [(1, 1, 12), (2, 6, 12)])
def test_a_raw_core_loads_the_memories_of_every_block(bench, random_bridge, rng, folding):
    model = random_bridge(4, 2, (4, 4, 3), blocks=3)
    design = folded(hdloom.request(model, raw=True), 2, 2, *folding)
    readings = design.request.raw.readings(rng.random((3, 12)))
    run = replace(scenario(design, readings, np.arange(3)), load=design.load_words())
    with mock.patch("hdloom.rtl.ram.to_columns", lambda image: 0 * to_columns(image)):
        bench(design.core(FAMILIES["generic"]), run)
