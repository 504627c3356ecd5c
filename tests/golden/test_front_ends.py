import numpy as np
import pytest
from scipy.signal import freqz, lfilter

from hdloom.golden.front_ends import Bank, Counts, Stats, quarter_octaves


def one_frame(values):
    return np.array(values, np.int16)[None, :, None]


def test_quarter_octaves_by_hand():
    sums = np.array([0, 1, 2, 3, 4, 5, 7, 8, 1000, 2**40 - 1])
    assert quarter_octaves(sums).tolist() == [0, 0, 4, 6, 8, 9, 11, 12, 39, 159]


def test_stats_by_hand():
    # Octave 1's average goes 10, 12, 4, and so its gaps are 0, 4, −15 and 1.
    stats = Stats(2, np.array([[-4], [5]]))
    assert stats(one_frame([10, 14, -3, 5]))[0, :, 0].tolist() == [26, -3, 14, 29, 20, 4, 2]


def test_a_filter_by_hand():
    # With a₁ = 1 and a₂ = 1/2, the changes 0, 8, 3 and −8 give y = 0, 8, 11 and −1: 20 in all.
    assert Bank(np.array([[16384, 8192]]))(one_frame([2, 10, 5, 2])).item() == 17


@pytest.mark.parametrize("widening", [False, True])
def test_the_bank_is_a_textbook_filter_bank(rng, widening):
    bank, x = Bank.spaced(16, widening=widening), rng.integers(-9000, 9000, 700)
    poles = [[1, -a1 / 2**14, a2 / 2**14] for a1, a2 in bank.coefficients]
    sums = [np.abs(lfilter([1, 0, -1], each, x - x[0])).sum() for each in poles]
    assert np.abs(bank(one_frame(x))[0, :, 0] + 0.75 - 4 * np.log2(sums)).max() < 0.8
    gains = np.abs([freqz([1, 0, -1], each, 2000)[1] for each in poles])
    assert (gains / gains.max(axis=1, keepdims=True)).max(axis=0)[100:-100].min() > 0.55


def test_counts_are_those_of_a_textbook_convolution(rng):
    frames = rng.integers(-(2**15), 2**15, (5, 60, 2)).astype(np.int16)
    counts = Counts.drawn(frames, 12, rng)
    found = counts(frames)
    for frame, kernel, channel in np.ndindex(found.shape):
        taps = np.zeros(8 * counts.dilations[kernel] + 1, int)
        taps[:: counts.dilations[kernel]] = 3 * counts.doubled[kernel] - 1
        response = np.convolve(frames[frame, :, channel], taps, "valid")
        assert found[frame, kernel, channel] == np.sum(response > counts.biases[kernel, channel])
    assert (counts.doubled.sum(axis=1) == 3).all() and found.std() > 3
