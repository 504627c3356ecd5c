from dataclasses import replace

import pytest
from random_cores import folded, wired_model

from hdloom.boards.table import FAMILIES, find_board
from hdloom.flow.simulate import scenario

CORES = FAMILIES | {"icebreaker": find_board("icebreaker").family}


def check(bench, rng, design, family):
    tasks = rng.integers(design.request.tasks, size=40)
    run = scenario(design, design.random_inputs(40, rng), tasks)
    exact = len(design.stages) == 1
    bench(
        design.core(CORES[family]),
        replace(run, latency=design.latency(CORES[family]) if exact else None),
    )


@pytest.mark.parametrize(
    ("family", "features", "levels", "dim", "classes", "folding"),
    [
        ("generic", 1, 2, 2, [2], (1, 1, 2)),
        ("generic", 9, 16, 37, [5], (9, 1, 2)),
        ("generic", 9, 5, 40, [2, 4, 3], (2, 2, 4)),
        ("generic", 6, 2, 21, [7], (6, 99, 16)),
        ("ecp5", 7, 8, 60, [3, 3], (7, 1, 2)),
        ("icebreaker", 11, 3, 33, [3], (4, 1, 2)),
    ],
)
def test_the_wired_core_matches_golden(bench, rng, family, features, levels, dim, classes, folding):
    check(bench, rng, folded(wired_model(rng, features, levels, dim, classes), *folding), family)


@pytest.mark.parametrize(
    ("family", "levels", "folding"),
    [("generic", 2, (9, 23, 23, 4)), ("ecp5", 6, (2, 4, 8, 1)), ("icebreaker", 4, (4, 5, 5, 2))],
)
def test_a_wired_encoder_before_a_memory_in_ram(bench, rng, family, levels, folding):
    check(
        bench, rng, folded(wired_model(rng, 9, levels, 23, [2, 4], memory="ram"), *folding), family
    )
