import json
import os
from functools import partial

import numpy as np
import pytest
from hypothesis import settings
from random_cores import binary_model, bridge_model
from sounds import record
from threadpoolctl import threadpool_limits

import hdloom
from hdloom.boards import verilog
from hdloom.cli import main
from hdloom.flow.simulators import check_with_cocotb

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

BENCH_TESTS = 5

if "PYTEST_XDIST_WORKER" in os.environ:  # Every core already has a worker.
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="session")
def digits():
    return hdloom.read_data("digits:train"), hdloom.read_data("digits:test")


@pytest.fixture(scope="session")
def five_tasks(digits):
    return hdloom.train(digits[0], split="0,1/2,3/4,5/6,7/8,9", dim=512, levels=4)


@pytest.fixture
def random_model(rng):
    """A model of any sizes, and samples that include the extremes. `classes` has one entry a task."""

    def make(features, levels, dim, classes, *, ram_ids=False, samples=8):
        model = binary_model(rng, features, levels, dim, classes, ram_ids=ram_ids)
        inputs = rng.integers(levels, size=(samples, features))
        inputs[0], inputs[1] = 0, levels - 1
        return model, inputs, rng.integers(len(classes), size=samples)

    return make


@pytest.fixture
def emit(tmp_path):
    return lambda component: verilog.emit(component, top="dut", header="", folder=tmp_path)


@pytest.fixture
def bench(emit):
    """Run the cocotb bench on a component's Verilog."""

    def run(component, scenario, simulator="icarus"):
        assert check_with_cocotb(emit(component), scenario, simulator) == BENCH_TESTS

    return run


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder. Returns stdout, parsed if it is JSON, or the error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        if status:
            [message] = [line for line in err.splitlines() if line.startswith("error: ")]
            assert err.endswith(message + "\n")
            return message
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture
def random_bridge(rng):
    return partial(bridge_model, rng)


@pytest.fixture(scope="session")
def large_digits(digits):
    """The same digits at 28 × 28 pixels."""

    def enlarged(data):
        images = data.x.reshape(-1, 8, 8).repeat(3, axis=1).repeat(3, axis=2) * 15
        return hdloom.Dataset.from_arrays(
            np.pad(images, [(0, 0), (2, 2), (2, 2)]).astype("u1"), data.labels
        )

    return tuple(map(enlarged, digits))


@pytest.fixture(scope="session")
def listener(tmp_path_factory):
    """A model of three whistles."""
    folder = record(tmp_path_factory.mktemp("sounds"), np.random.default_rng(0), 14)
    return hdloom.train(folder, dim=192, epochs=300)
