from dataclasses import replace

import numpy as np
import pytest
from random_cores import blank_core, folded

from hdloom.boards.table import FAMILIES, find_board
from hdloom.flow.simulate import scenario
from hdloom.rtl.ram import to_bits
from hdloom.sim.words import words

GENERIC = FAMILIES["generic"]


@pytest.mark.parametrize("ram_ids", [False, True])
@pytest.mark.parametrize(
    ("features", "levels", "dim", "classes", "folding"),
    [
        (1, 2, 1, [2], (1, 1, 1, 1, 1)),
        (2, 2, 16, [2, 2], (2, 2, 16, 16, 2)),
        (4, 16, 30, [3], (1, 2, 4, 8, 1)),
        (9, 2, 21, [2, 4, 3], (4, 9, 2, 21, 3)),
        (11, 3, 10, [5], (1, 4, 10, 10, 1)),
        (37, 5, 40, [7, 3], (3, 15, 7, 14, 2)),
    ],
)
def test_matches_golden(bench, random_model, ram_ids, features, levels, dim, classes, folding):
    model, inputs, tasks = random_model(features, levels, dim, classes, ram_ids=ram_ids)
    design = folded(model, *folding)
    bench(design.core(GENERIC), scenario(design, inputs, tasks))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "folding"),
    [
        (None, (37, 37, 3, 33, 7)),
        ("icebreaker", (2, 16, 16, 16, 2)),
        ("ulx3s-25f", (5, 10, 12, 48, 3)),
    ],
)
def test_sizes_that_do_not_divide(bench, random_model, board, folding):
    model, inputs, tasks = random_model(37, 4, 1000, [7, 7, 4], samples=5)
    design = folded(model, *folding)
    family = find_board(board).family if board else GENERIC
    bench(design.core(family), scenario(design, inputs, tasks), "verilator")


def test_every_memory_can_be_loaded(bench, random_model):
    model, inputs, tasks = random_model(20, 4, 30, [3, 5], ram_ids=True)
    design = folded(model, 2, 10, 8, 24, 2)
    assert len(design.memories) == 5
    loaded = replace(scenario(design, inputs, tasks), load=design.load_words())
    bench(blank_core(design), loaded)


def test_ids_in_spram(bench, random_model):
    model, inputs, tasks = random_model(30, 2, 12, [3], ram_ids=True)
    design = folded(model, 4, 20, 2, 4, 1, spram=("ids",))
    bench(design.core(find_board("icebreaker").family), scenario(design, inputs, tasks))


def test_the_encoder_works_alone(bench, random_model):
    model, inputs, tasks = random_model(13, 4, 25, [2, 2, 2])
    design = folded(model, 2, 6, 3, 3, 1)
    whole = scenario(design, inputs, tasks)
    alone = replace(
        whole, outputs={"o": whole.outputs["query"]}, period=design.stages[0].shape.cycles
    )
    bench(design.stages[0].block(GENERIC), alone)


def test_levels_past_the_last_feature_are_not_counted(bench, random_model):
    model, inputs, tasks = random_model(5, 4, 20, [3])
    design = folded(model, 4, 4, 2, 2, 1)
    padded = np.pad(inputs, [(0, 0), (0, 3)], constant_values=3)
    noisy = design.stimulus(inputs, tasks) | words(levels=to_bits(padded.reshape(-1, 4), 2))
    bench(design.core(GENERIC), replace(scenario(design, inputs, tasks), inputs={"i": noisy}))
