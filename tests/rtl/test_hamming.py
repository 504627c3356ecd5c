import numpy as np
import pytest

from hdloom.boards.table import FAMILIES
from hdloom.golden.bits import pack
from hdloom.golden.hamming import hamming_distance
from hdloom.rtl.compressor import kernel_heights, plan_tree
from hdloom.rtl.hamming import HammingDistance
from hdloom.rtl.ice40 import ICE40
from hdloom.rtl.ram import fold
from hdloom.sim.runner import Scenario
from hdloom.sim.words import words

KERNELS = FAMILIES | {"ice40-compact": ICE40(compact=True)}


def check(bench, rng, family, dim, lanes, simulator="icarus"):
    # Random pairs cluster near dim / 2, so sweep the share of differing bits from none to all.
    padded = -(-dim // lanes) * lanes
    a = rng.random((24, padded)) < 0.5
    b = a ^ (rng.random(a.shape) < np.linspace(0, 1, len(a))[:, None])
    block = HammingDistance(dim=dim, lanes=lanes, family=KERNELS[family])
    scenario = Scenario(
        inputs={"i": words(a=fold(a, 1, lanes), b=fold(b, 1, lanes))},
        outputs={"o": words(distance=hamming_distance(pack(a[:, :dim]), pack(b[:, :dim])))},
        samples=len(a),
        period=padded // lanes,
        latency=block.latency,
    )
    bench(block, scenario, simulator)


@pytest.mark.parametrize("family", KERNELS)
@pytest.mark.parametrize(("dim", "lanes"), [(1, 1), (5, 2), (3, 3), (100, 37), (127, 127)])
def test_matches_golden(bench, rng, family, dim, lanes):
    check(bench, rng, family, dim, lanes)


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_the_benchmarked_size_matches_golden(bench, rng, family):
    check(bench, rng, family, 512, 512, "verilator")


@pytest.mark.parametrize("family", FAMILIES)
def test_every_tree_ends_within_a_few_levels(family):
    trees = (plan_tree(kernel_heights(width), FAMILIES[family]) for width in range(1, 1100))
    assert max(map(len, trees)) <= 20
