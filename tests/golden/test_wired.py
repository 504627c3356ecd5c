import numpy as np

from hdloom.golden.bits import pack, unpack
from hdloom.golden.wired import WiredEncoder, WiredMemory


def test_hand_worked_tables():
    """AND of all four pins, and the XOR of the first two."""
    features, thresholds = np.array([[0, 1, 1, 2]] * 2), np.array([[0, 0, 1, 2]] * 2)
    encoder = WiredEncoder(features, thresholds, np.array([0x8000, 0x6666], np.uint16))
    levels = np.array([[1, 2, 3], [1, 1, 3], [0, 3, 0], [0, 0, 3]], np.uint8)
    assert unpack(encoder(levels), 2).tolist() == [[1, 0], [0, 0], [0, 1], [0, 0]]


def test_hand_worked_counts():
    """Five classes: two of task 0, then three of task 1."""
    memory = WiredMemory(11, (2, 3))
    query = pack(np.array([[1, 0, 1, 1, 0, 1, 1, 0, 1, 0, 1]] * 2, bool))
    assert memory.distances(query, np.array([0, 1])).tolist() == [[3, 1, 4], [1, 2, 0]]


def test_equals_the_textbook_loops(rng):
    features, thresholds = rng.integers(7, size=(2, 70, 4))
    tables, levels = rng.integers(1 << 16, size=70, dtype="u2"), rng.integers(8, size=(30, 7))
    wanted = np.zeros((30, 3), int)
    for sample, row in enumerate(levels):
        for j in range(70):
            address = sum(int(row[features[j, k]] > thresholds[j, k]) << k for k in range(4))
            wanted[sample, j % 3] += int(tables[j]) >> address & 1
    queries = WiredEncoder(features, thresholds, tables)(levels)
    np.testing.assert_array_equal(
        WiredMemory(70, (3,)).distances(queries, np.zeros(30, int)), wanted
    )
