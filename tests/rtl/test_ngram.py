from dataclasses import replace

import numpy as np
import pytest
from random_cores import folded, text_model, window_model

from hdloom.boards.table import FAMILIES
from hdloom.flow.simulate import scenario


@pytest.mark.parametrize(
    ("dim", "n", "window", "folding"),
    [(4, 1, 1, (1, 1, 1)), (20, 3, 6, (5, 10, 2)), (23, 2, 5, (4, 23, 1)), (13, 4, 4, (3, 3, 3))],
)
def test_symbols_match_golden(bench, rng, dim, n, window, folding):
    design = folded(text_model(rng, window, n, dim, [3, 3]), 1, 1, *folding)
    inputs, tasks = design.random_inputs(8, rng), rng.integers(2, size=8)
    bench(design.core(FAMILIES["generic"]), scenario(design, inputs, tasks))
    inputs[rng.random(inputs.shape) < np.linspace(0, 1, 8)[:, None]] = 0
    bench(design.core(FAMILIES["generic"]), replace(scenario(design, inputs, tasks), period=None))


@pytest.mark.parametrize(
    ("channels", "levels", "family", "folding"),
    [
        (1, 5, "generic", (1, 1, 4, 4, 1)),
        (5, 2, "ice40", (2, 2, 3, 6, 2)),
        (3, 4, "ecp5", (1, 3, 2, 18, 1)),
    ],
)
def test_rows_match_golden(bench, rng, channels, levels, family, folding):
    design = folded(window_model(rng, 4, channels, levels, 2, 18, [3, 3]), *folding)
    inputs, tasks = design.random_inputs(6, rng), rng.integers(2, size=6)
    bench(design.core(FAMILIES[family]), scenario(design, inputs, tasks))
