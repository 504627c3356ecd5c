import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdloom.golden import bridge, cordic, phasor
from hdloom.golden.codebook import Codebook


def test_hand_worked_values():
    assert phasor.bind([200, 3], [100, 4]).tolist() == [44, 7]
    assert phasor.unbind([44, 7], [100, 4]).tolist() == [200, 3]
    assert phasor.bundle([[0, 250, 64], [64, 10, 64]]).tolist() == [32, 2, 64]
    assert phasor.table(3, 4).tolist() == [[7, 5, 0, -5, -7, -5, 0, 5], [0, 5, 7, 5, 0, -5, -7, -5]]
    assert phasor.similarity([0, 0, 0], [0, 1, 4], 3, table_bits=4) == 7 + 5 - 7
    assert phasor.weighted_bundle([0, 64], [-3, 3]).phase == 96
    assert Codebook(np.array([[0, 0], [2, 1]]), 2, 2).distances(np.array([[2, 2]])).tolist() == [
        [4, 1]
    ]


def test_hand_worked_midpoints():
    middle = phasor.midpoint([2, 2, 2, 15, 3], [3, 4, 5, 2, 11], 4)
    assert middle.phase.tolist() == [2, 3, 4, 1, 0]
    assert middle.cancelled.tolist() == [False] * 4 + [True]


@pytest.mark.parametrize("bits", [3, 4, 8])
def test_the_midpoint_commutes_and_is_unbiased(bits):
    a, b = np.indices((1 << bits,) * 2)
    middle, cancelled = phasor.midpoint(a, b, bits)
    assert (middle == middle.T).all()
    bound = phasor.midpoint(phasor.bind(a, 3, bits), phasor.bind(b, 3, bits), bits).phase
    assert (bound == phasor.bind(middle, 3, bits))[~cancelled].all()
    errors = lsb_errors(np.stack([a[~cancelled], b[~cancelled]]), middle[~cancelled], bits)[0]
    assert np.abs(errors).max() < 0.501
    assert abs(errors.mean()) < 1e-6


def lsb_errors(phases, got, bits):
    step = 2 * np.pi / (1 << bits)
    exact = np.exp(1j * step * phases).sum(axis=0)
    return np.angle(np.exp(1j * step * got) * exact.conj()) / step, np.abs(exact)


@pytest.mark.parametrize("bits", range(2, 13))
@pytest.mark.parametrize("inputs", [1, 2, 3, 8, 33, 64])
def test_bundle_is_within_one_lsb(rng, bits, inputs):
    turn = 1 << bits
    random = rng.integers(turn, size=(inputs, 3000))
    # A few phases repeated, in groups that all but cancel, add up their table errors.
    groups = rng.integers(2, 6, size=6000)
    spread = np.arange(inputs)[:, None] % groups * turn // groups + rng.integers(turn, size=6000)
    nudges = (np.arange(inputs)[:, None] % groups == 0) * rng.integers(4, size=6000)
    repeated = (spread + nudges) % turn
    phases = np.hstack([random, repeated])
    errors, lengths = lsb_errors(phases, phasor.bundle(phases, bits), bits)
    assert np.abs(errors[lengths >= 0.25]).max() <= 1


@given(st.lists(st.integers(0, 255), min_size=1, max_size=64), st.randoms())
def test_bundle_ignores_order_and_flags_cancellation(phases, random):
    assert phasor.bundle(phases) == phasor.bundle(random.sample(phases, len(phases)))
    assert phasor.weighted_bundle([*phases, *phasor.bind(phases, 128)], 1) == (0, True)


@pytest.mark.parametrize("bits", [2, 9, 12])
@pytest.mark.parametrize("largest", [1, 2**15 // 3, 2**14, 2**31 // 3, 2**30])
def test_an_angle_does_not_depend_on_the_size_of_its_neighbours(rng, bits, largest):
    x, y = rng.choice([-largest, -largest // 2, 0, largest - 1, largest], size=(2, 200))
    alone = cordic.angle(x, y, bits=bits, guard_bits=0)
    beside = cordic.angle(np.append(x, 2**50), np.append(y, 0), bits=bits, guard_bits=0)
    assert alone.tolist() == beside[:-1].tolist()


@pytest.mark.parametrize("bits", [(4, 4, 4), (2, 2, 2), (12, 12, 8)])
def test_a_layer_is_a_weighted_bundle(rng, bits):
    bits = bridge.Precision(*bits)
    symbols = rng.integers(1 << bits.phase, size=(5, 300))
    weights = rng.integers(1 - (1 << bits.weight - 1), 1 << bits.weight - 1, size=(7, 300))
    wanted = phasor.weighted_bundle(
        symbols.T[:, :, None],
        weights.T[:, None],
        bits.phase,
        weight_bits=bits.weight,
        table_bits=bits.table,
    )
    assert (bridge.layer(symbols, weights, bits) == wanted.phase).all()


@pytest.mark.parametrize(
    ("phases", "bits", "message"),
    [
        ([256], 8, "0 to 255"),
        ([-1], 8, "0 to 255"),
        ([0.5], 8, "whole"),
        ([0], 13, "2 to 12"),
        (3, 8, "axis 0"),
    ],
)
def test_bad_phases_are_refused(phases, bits, message):
    with pytest.raises(ValueError, match=message):
        phasor.bundle(phases, bits)
