import numpy as np
import pytest

from hdloom.golden.task_key import task_key
from hdloom.rtl.ram import fold
from hdloom.rtl.task_key import TaskKey
from hdloom.sim.runner import Scenario
from hdloom.sim.words import words


@pytest.mark.parametrize(
    ("dim", "lanes", "tasks"),
    [(1, 1, 1), (40, 1, 5), (200, 31, 17), (300, 64, 4096), (1000, 500, 2)],
)
def test_matches_golden(bench, rng, dim, lanes, tasks):
    count = -(-dim // lanes)
    numbers = np.array([0, tasks - 1, *rng.integers(tasks, size=6)])
    vectors = rng.random((len(numbers), count * lanes)) < 0.5
    keys = np.array([task_key(task, count * lanes) for task in numbers])
    task = np.repeat(numbers, count)
    scenario = Scenario(
        inputs={"i": words(bits=fold(vectors, 1, lanes), task=task)},
        outputs={"o": words(bits=fold(vectors ^ keys, 1, lanes), task=task)},
        samples=len(numbers),
        period=count,
        latency=TaskKey.latency,
    )
    bench(TaskKey(dim=dim, lanes=lanes, tasks=tasks), scenario)
