import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdloom.golden import lfsr
from hdloom.golden.task_key import MAX_TASKS, task_key, task_seed


def test_hand_worked_start():
    # From the seed 1: s[31] = s[0], s[59] = s[31], s[62] = s[31], s[87] = s[59]; s[90] cancels.
    assert np.flatnonzero(lfsr.sequence(1, 93)).tolist() == [0, 31, 59, 62, 87]


@given(st.integers(1, 2**31 - 1), st.integers(1, 3000))
def test_matches_a_one_bit_shift_register(seed, length):
    state, bits = seed, []
    for _ in range(length):
        bits.append(state & 1)
        state = state >> 1 | ((state ^ state >> 3) & 1) << 30
    assert lfsr.sequence(seed, length).tolist() == bits


def test_the_period_is_maximal():
    """x^(2^31) = x, so the order of x divides 2^31 - 1; that is prime, and x is not 1."""
    polynomial, power = 1 << lfsr.DEGREE | 1 << lfsr.TAP | 1, 0b10
    for _ in range(lfsr.DEGREE):
        power = int("0".join(f"{power:b}"), 2)  # Squaring over GF(2) spreads the bits.
        while power.bit_length() > lfsr.DEGREE:
            power ^= polynomial << power.bit_length() - 1 - lfsr.DEGREE
    assert power == 0b10
    assert all((2**31 - 1) % divisor for divisor in range(2, 46341))


@pytest.mark.parametrize("seed", [0, 2**31])
def test_refuses_a_seed_that_would_lock_up(seed):
    with pytest.raises(ValueError, match="seed"):
        lfsr.sequence(seed, 8)


def test_every_task_has_its_own_seed():
    seeds = {task_seed(task) for task in range(MAX_TASKS)}
    assert len(seeds) == MAX_TASKS
    assert min(seeds) > 0


def test_keys_are_nearly_orthogonal():
    keys = np.array([task_key(task, 5000) for task in range(64)]) * 2.0 - 1
    assert np.abs(keys @ keys.T / 5000 - np.eye(64)).max() < 0.12
    assert abs(keys[:4].prod(axis=0).mean()) < 0.1
