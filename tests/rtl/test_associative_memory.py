import numpy as np
import pytest

from hdloom.golden import associative_memory as golden
from hdloom.golden.bits import pack
from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.ram import fold
from hdloom.sim.runner import Scenario
from hdloom.sim.words import words


def check(bench, rows, row_counts, queries, tasks, *, beat, lanes, parallel):
    memory = golden.AssociativeMemory(rows, row_counts)
    shape = SearchShape(
        dim=memory.dim,
        rows=len(rows),
        tasks=len(row_counts),
        ragged=len(set(row_counts)) > 1,
        beat=beat,
        lanes=lanes,
        parallel=parallel,
    )
    stored = rows if len(row_counts) > 1 else memory.class_vectors(0)
    block = AssociativeMemory(shape, images=shape.images(stored, np.array(row_counts)))
    match = memory.match(memory.distances(pack(queries), tasks))
    padded_with_ones = ~fold(~queries, 1, beat)
    scenario = Scenario(
        inputs={"i": words(bits=padded_with_ones, task=np.repeat(tasks, shape.replay.beats))},
        outputs={"o": words(**match._asdict())},
        samples=len(queries),
        period=shape.replay.cycles,
    )
    bench(block, scenario)
    return match


@pytest.mark.parametrize(
    ("dim", "row_counts", "beat", "lanes", "parallel"),
    [
        (1, (1,), 1, 1, 1),
        (15, (2,), 15, 15, 2),
        (15, (5,), 15, 15, 1),
        (50, (7, 7), 4, 12, 3),
        (50, (7, 2, 1), 8, 8, 7),
        (33, (3, 8, 5), 5, 33, 4),
    ],
)
def test_matches_golden(bench, rng, dim, row_counts, beat, lanes, parallel):
    rows, queries = (rng.random((count, dim)) < 0.5 for count in (max(row_counts), 16))
    tasks = rng.integers(len(row_counts), size=len(queries))
    last_row = golden.AssociativeMemory(rows, (len(rows),) * len(row_counts))
    queries[0], queries[1] = (
        last_row.class_vectors(tasks[0])[-1],
        ~last_row.class_vectors(tasks[1])[0],
    )
    check(bench, rows, row_counts, queries, tasks, beat=beat, lanes=lanes, parallel=parallel)


@pytest.mark.parametrize("parallel", [1, 2, 3, 7])
def test_the_lowest_row_wins_a_tie(bench, rng, parallel):
    rows = (rng.random((3, 24)) < 0.5)[[0, 1, 1, 2, 0, 2, 1]]
    queries, tasks = rng.random((12, 24)) < 0.5, np.zeros(12, int)
    match = check(bench, rows, (7,), queries, tasks, beat=8, lanes=8, parallel=parallel)
    assert (match.distance == match.runner_up).all()
    assert set(match.row) == {0, 1, 3}


@pytest.mark.parametrize(("planes", "lanes", "parallel"), [(2, 12, 5), (4, 4, 2), (3, 12, 1)])
def test_weights_of_several_bits(bench, rng, planes, lanes, parallel):
    stored, queries = rng.random((planes, 5, 12)) < 0.5, rng.random((8, 12)) < 0.5
    tasks = np.arange(8) % 2
    memory = golden.AssociativeMemory(stored[0], (5, 3), tuple(stored[1:]))
    shape = SearchShape(
        dim=12, rows=5, tasks=2, ragged=True, planes=planes, beat=4, lanes=lanes, parallel=parallel
    )
    scenario = Scenario(
        inputs={"i": words(bits=fold(queries, 1, 4), task=np.repeat(tasks, 3))},
        outputs={"o": words(**memory.match(memory.distances(pack(queries), tasks))._asdict())},
        samples=len(queries),
        period=shape.replay.cycles,
    )
    bench(AssociativeMemory(shape, images=shape.images(stored, np.array([5, 3]))), scenario)
