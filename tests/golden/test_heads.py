from dataclasses import replace

import numpy as np

from hdloom.golden.argmin import Match
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import pack
from hdloom.golden.heads import Unknown, Value
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.task_key import task_key


def bits(*words):
    return np.array([[bit == "1" for bit in word] for word in words])


def test_hand_worked_novelty():
    head = Unknown(5, pack(bits("0000", "1100")), weighs_lead=True, top_rail=3)
    queries, levels = pack(bits("1100", "0111", "1100")), np.array([[1, 2], [2, 2], [1, 3]])
    match = Match(np.zeros(3, int), np.array([1, 2, 1]), np.array([4, 2, 4]))
    assert head.novelty(levels, queries, match, 4, 5).tolist() == [0 + 5 - 3, 3 + 5 - 0, 10]
    bare = replace(head, prototypes=queries[:0], weighs_lead=False, top_rail=0)
    assert bare.novelty(levels, queries, match, 4, 5).tolist() == [1, 2, 1]


def test_hand_worked_offsets_and_value():
    memory = AssociativeMemory(bits("0000", "1110") ^ task_key(0, 4), (2,), (), np.array([[3, 0]]))
    assert memory.distances(pack(bits("1000")), np.zeros(1, int)).tolist() == [[4, 2]]
    assert (memory.absent, Value(10, 0.5)(np.array([0, 3])).tolist()) == (9, [10, 11.5])


def test_rails_are_well_beyond_the_range():
    x = np.column_stack([np.arange(11.0), np.ones(11)])
    quantiser = Quantiser.quantiles(x, 2).with_rails(np.array([x.min(axis=0), x.max(axis=0)]))
    levels = quantiser(np.array([[-4, -9], [-2, 1], [12, 2], [14, 9]], float))
    assert levels.tolist() == [[0, 0], [1, 1], [2, 1], [3, 3]]
