import numpy as np
import pytest
from random_cores import binary_model, folded, off_the_rails, window_model, wired_model, with_heads

from hdloom.boards.table import FAMILIES
from hdloom.flow.simulate import scenario
from hdloom.sim.words import numbers

CORES = {
    "offsets": (lambda rng: binary_model(rng, 7, 4, 21, [5, 3]), (2, 4, 3, 9, 2)),
    "record": (lambda rng: binary_model(rng, 7, 8, 21, [2, 3]), (3, 7, 4, 8, 1, 12, 1)),
    "windows": (lambda rng: window_model(rng, 3, 3, 5, 2, 12, [3]), (2, 3, 2, 4, 1, 2, 1)),
    "wired": (lambda rng: wired_model(rng, 5, 8, 41, [3, 2]), (5, 1, 2)),
    "wired, ram": (
        lambda rng: wired_model(rng, 5, 6, 19, [4], memory="ram"),
        (2, 19, 19, 4, 19, 1),
    ),
}


@pytest.mark.parametrize("name", CORES)
def test_offsets_and_unknown_match_golden(bench, rng, name):
    make, folding = CORES[name]
    design = folded(with_heads(make(rng), rng, unknown=name != "offsets"), *folding)
    inputs = off_the_rails(design, design.random_inputs(16, rng), rng)
    run = scenario(design, inputs, rng.integers(design.request.tasks, size=16))
    assert len(np.unique(numbers(run.outputs["o"]["row"]))) > 1
    bench(design.core(FAMILIES["generic"]), run)
