"""The laws of bind, bundle and permute."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hdloom.golden import phasor
from hdloom.golden.bits import pack
from hdloom.golden.hamming import hamming_distance
from hdloom.golden.ngram import majority, permute

SEEDS = st.integers(0, 10**6).map(np.random.default_rng)


def bundled(vectors):
    return majority(pack(vectors)[:, None], np.array([len(vectors)]), vectors.shape[1])[0]


@given(SEEDS, st.integers(1, 200), st.integers(-300, 300))
def test_binding_and_permuting_keep_distances(rng, dim, shift):
    a, b, key = rng.random((3, dim)) < 0.5
    distance = hamming_distance(pack(a), pack(b))
    assert hamming_distance(pack(a ^ key), pack(b ^ key)) == distance
    assert hamming_distance(pack(permute(a, shift)), pack(permute(b, shift))) == distance
    assert (permute(permute(a, shift), -shift) == a).all()


@given(SEEDS, st.integers(1, 200), st.integers(0, 20))
def test_binding_distributes_over_a_majority_in_any_order(rng, dim, half):
    vectors, key = rng.random((2 * half + 1, dim)) < 0.5, rng.random(dim) < 0.5
    assert (bundled(rng.permutation(vectors) ^ key) == bundled(vectors) ^ pack(key)).all()
    assert (bundled(np.stack([key, vectors[0], key])) == pack(key)).all()


@given(SEEDS, st.integers(2, 12))
def test_phases_are_a_group_under_binding(rng, bits):
    a, b, c = rng.integers(2**bits, size=(3, 50))

    def bind(x, y):
        return phasor.bind(x, y, bits=bits)

    assert (bind(bind(a, b), c) == bind(c, bind(b, a))).all()
    assert (bind(a, bind(b, c)) == bind(bind(a, b), c)).all()
    assert (phasor.unbind(bind(a, b), b, bits=bits) == a).all()


@given(SEEDS, st.integers(4, 10), st.integers(1, 16))
def test_binding_turns_a_bundle_by_as_much(rng, bits, inputs):
    phases, key = rng.integers(2**bits, size=(inputs, 50)), rng.integers(2**bits, size=50)
    clear = np.abs(np.exp(2j * np.pi * phases / 2**bits).sum(axis=0)) >= 0.25
    turned = phasor.bundle(phasor.bind(phases, key, bits=bits), bits=bits)
    error = phasor.unbind(
        turned, phasor.bind(phasor.bundle(phases, bits=bits), key, bits=bits), bits=bits
    )
    assert set(error[clear].tolist()) <= {0, 1, 2**bits - 1}
