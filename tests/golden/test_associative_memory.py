import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import bipolar, pack
from hdloom.golden.hamming import all_distances
from hdloom.golden.task_key import task_key


def bits(*rows):
    return np.array([[bit == "1" for bit in row] for row in rows])


def test_hand_worked_search():
    memory = AssociativeMemory(bits("1100", "0011", "1110") ^ task_key(1, 4), (3, 2))
    distances = memory.distances(pack(bits("1110", "1010")), np.array([1, 1]))
    assert distances.tolist() == [[1, 3, 5], [2, 2, 5]]  # Task 1 does not use the last row.
    assert np.transpose(memory.match(distances)).tolist() == [[0, 1, 3], [0, 2, 2]]


def test_a_single_row_has_no_runner_up():
    memory = AssociativeMemory(bits("1100"), (1,))
    assert memory.match(np.array([[2]])).runner_up.tolist() == [5]


@given(st.sampled_from([1, 3, 5]), st.integers(1, 5), st.integers(1, 150), st.integers(0, 99))
def test_matches_the_papers_equations(tasks, classes, dim, seed):
    rng = np.random.default_rng(seed)
    vectors, query = rng.random((tasks, classes, dim)) < 0.5, rng.random(dim) < 0.5
    keys = [task_key(task, dim) for task in range(tasks)]
    rows = np.mean([vector ^ key for vector, key in zip(vectors, keys, strict=True)], axis=0) > 0.5
    memory = AssociativeMemory.superpose(list(bipolar(vectors)))
    assert (memory.rows == rows).all()
    distances = memory.distances(pack(np.tile(query, (tasks, 1))), np.arange(tasks))
    assert distances.tolist() == [[np.sum(row ^ key != query) for row in rows] for key in keys]


def test_many_short_rows(rng):
    queries, rows = rng.random((5, 100)) < 0.5, rng.random((40, 100)) < 0.5
    assert (all_distances(pack(queries), pack(rows)) == (queries[:, None] ^ rows).sum(axis=2)).all()


def test_ties_between_two_tasks_are_unbiased():
    ones = np.ones((1, 4000), int)
    seen = AssociativeMemory.superpose([ones, ones]).class_vectors(0)
    assert abs(seen.mean() - 0.75) < 0.03  # Half of the dimensions agree; half of the rest win.


def test_bundle_counts_ones_minus_zeros():
    queries = pack(bits("110", "100", "011"))
    assert rules.bundle(queries, np.array([0, 0, 1]), 2, 3).tolist() == [[2, 0, -2], [-1, 1, 1]]


def test_correct_moves_only_weak_winners_and_saturates():
    counters = np.array([[127, 5, -5, -5], [-127, -5, 5, 5], [-5, 5, -5, 5]], np.int16)
    rules.correct(counters, pack(bits("1100")), np.array([0]), wanted=2)
    assert counters[0].tolist() == [127, 5, -5, -5]  # It wins by exactly 2.
    rules.correct(counters, pack(bits("1100")), np.array([0]), wanted=3)
    assert counters.tolist() == [[127, 6, -6, -6], [-127, -5, 5, 5], [-6, 4, -4, 6]]
