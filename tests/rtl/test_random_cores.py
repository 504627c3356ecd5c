from itertools import count

import numpy as np
import pytest
from random_cores import KINDS, check, random_design
from subjects import subjects

from hdloom.flow.rigs import CoreRig
from hdloom.hardware.planner import Target

SUBJECTS = subjects()
QUICK_KINDS = [kind for kind in KINDS if kind != "raw"]  # A front end takes Icarus minutes.


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "kind"), [*enumerate(QUICK_KINDS), (9, "bridge-raw")])
def test_matches_golden(seed, kind):
    assert check(seed, kind)


@pytest.mark.slow
@pytest.mark.parametrize("name", SUBJECTS)
def test_the_thorough_benches_pass(name):
    SUBJECTS[name].bench(SUBJECTS[name].verilog(), {})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lfsr", "ram", "wired", "wired-ram", "bridge"])
def test_the_formulas_that_stand_in_for_a_simulation_are_exact(kind):
    designs = (random_design(np.random.default_rng(seed), kind)[1] for seed in count())
    target = Target(next(each for each in designs if not each.model.rejects))
    with (rig := CoreRig(target)).powered() as harness:
        assert rig.timing(harness) == target.design.exact_timing(target.family)
