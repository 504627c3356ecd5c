import numpy as np
import pytest

from hdloom.golden.bits import pack, unpack
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.ngram import NGramEncoder, majority, permute
from hdloom.golden.task_key import task_key


def textbook(steps, n, dim):
    ones, grams = np.zeros(dim, int), range(n - 1, len(steps))
    for t in grams:
        ones += sum(np.roll(steps[t - age], age).astype(int) for age in range(n)) % 2
    return np.where(2 * ones == len(grams), np.arange(dim) % 2, 2 * ones > len(grams))


def test_by_hand():
    assert permute(np.array([1, 1, 0, 0, 1])).tolist() == [1, 1, 1, 0, 0]
    vectors = pack(np.array([[1, 1, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0]], bool))[:, None]
    assert unpack(majority(vectors, np.array([2]), 6), 6).tolist() == [[1, 1, 0, 1, 0, 0]]


@pytest.mark.parametrize(("dim", "n", "steps"), [(4, 1, 1), (70, 3, 3), (129, 4, 40), (64, 2, 300)])
def test_symbols_match_the_textbook(rng, dim, n, steps):
    symbols = rng.integers(1, 30, (20, steps))
    symbols[rng.random(symbols.shape) < np.linspace(0, 1, 20)[:, None]] = 0
    wanted = [textbook([task_key(s, dim) for s in row if s], n, dim) for row in symbols.tolist()]
    assert (unpack(NGramEncoder(dim, n, steps)(symbols), dim) == wanted).all()


def test_rows_match_the_textbook(rng):
    step = Encoder.random(5, even_segments(90, 4), rng).scattered(rng)
    levels = rng.integers(4, size=(6, 8, 5))
    wanted = [textbook(unpack(step(rows), 90), 3, 90) for rows in levels]
    assert (unpack(NGramEncoder(90, 3, 8, step)(levels.reshape(6, -1)), 90) == wanted).all()
