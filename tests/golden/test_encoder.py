import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdloom.golden import lfsr
from hdloom.golden.bits import pack, unpack
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.quantiser import Quantiser


def test_bit_order():
    assert pack(np.array([1, 0, 1] + [0] * 61 + [0, 1], bool)).tolist() == [0b101, 0b10]


def test_hand_worked_sample():
    ids = np.array([[0, 0, 0], [1, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
    encoder = Encoder(3, (2, 1, 1), ids, np.array([1, 2, 1, 1]))
    # The planes of levels (0, 1, 2) are 011, 011, 001 and 000, so the counts are 2, 2, 2 and 1.
    assert unpack(encoder(np.array([[0, 1, 2]])), 4).tolist() == [[True, False, True, False]]


@given(st.integers(1, 40), st.integers(2, 9), st.integers(1, 200), st.integers(0, 99))
def test_matches_the_textbook_encoder(features, levels, dim, seed):
    rng = np.random.default_rng(seed)
    encoder = Encoder.random(features, even_segments(dim, levels, flipping=dim // 2), rng)
    s = lfsr.sequence(encoder.ids, dim + features)
    first_level = rng.random(dim) < 0.5
    ids = [s[i : i + dim] ^ first_level for i in range(features)]
    flipped = np.cumsum([0, *encoder.segments])
    level_vectors = [first_level ^ (np.arange(dim) < flipped[level]) for level in range(levels)]
    assert np.sum(level_vectors[0] != level_vectors[-1]) == dim // 2

    sample = rng.integers(levels, size=features)
    ones = sum((ids[i] ^ level_vectors[level]).astype(int) for i, level in enumerate(sample))
    query, tied = unpack(encoder(sample[None]), dim)[0], 2 * ones == features
    assert (query == (2 * ones > features))[~tied].all()
    assert (query == (encoder.thresholds < features // 2))[tied].all()


@pytest.mark.parametrize("features", [129, 784, 2047, 2048])
def test_wide_samples_at_the_extremes(rng, features):
    ids = rng.random((41, features)) < rng.choice([0, 0.5, 1], (41, 1))
    thresholds = rng.choice([0, features // 2, features - 1, features], 41)
    planes = rng.random((30, features)) < rng.choice([0, 0.5, 1], (30, 1))
    queries = Encoder(features, (41, 0), ids, thresholds)(planes.astype(int))
    assert (unpack(queries, 41) == ((planes[:, None] ^ ids).sum(axis=2) > thresholds)).all()


def test_ties_are_unbiased(rng):
    encoder = Encoder.random(2, even_segments(4000, 2), rng)
    assert abs(unpack(encoder(np.array([[0, 1]])), 4000).mean() - 0.5) < 0.03


def test_calibration_spreads_thresholds_over_the_middle_counts(rng):
    levels = (rng.random((500, 300)) < 0.1).astype(int)
    encoder = Encoder.random(300, even_segments(256, 2), rng).calibrated(levels, rng)
    shares = unpack(encoder(levels), 256).mean(axis=0)
    assert 0.12 < shares.min() < 0.3 and 0.7 < shares.max() < 0.88


def test_even_quantiser_rounds_and_clamps():
    quantiser = Quantiser.even(np.array([[0.0], [3.0]]), 4)
    assert quantiser(np.array([[-9], [0.4], [0.6], [2.4], [99]])).ravel().tolist() == [
        0,
        0,
        1,
        2,
        3,
    ]


def test_quantiles_are_equally_common():
    assert Quantiser.quantiles(np.arange(8)[:, None], 4).cuts.round(2).tolist() == [[1.5, 3.5, 5.5]]


def test_a_background_value_takes_one_level():
    column = np.array([0] * 90 + [1, 2, 3, 4, 5, 6])
    assert Quantiser.quantiles(column[:, None], 4).cuts.round(2).tolist() == [[0.5, 2.5, 4.5]]


def test_few_values_all_stay_apart():
    x = np.array([[0] * 50 + [1] + [2] * 50, [7] * 101]).T
    levels = Quantiser.quantiles(x, 16)(x)
    assert [len(set(column)) for column in levels.T] == [3, 1]


@pytest.mark.parametrize("features", [129, 1023])
def test_sparse_samples_take_a_short_cut_to_the_same_bits(rng, features):
    ids, thresholds = rng.random((51, features)) < 0.5, rng.binomial(features, 0.5, 51)
    plane = rng.random((500, features)) < np.linspace(0, 0.6, features) ** 4
    wanted = (plane[:, None] ^ ids).sum(axis=2) > thresholds
    encoder = Encoder(features, (51, 0), ids, thresholds)
    assert (unpack(encoder(plane.astype(int)), 51) == wanted).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.bool_])
def test_bytes_are_quantised_like_any_number(dtype):
    x = np.arange(256).astype(dtype)[:, None]
    quantiser = Quantiser(np.array([[-np.inf, -128.5, -128, -0.5, 0, 0.5, 127, 254.5, 255, 1e300]]))
    assert (quantiser(x) == quantiser(x.astype(float))).all()
