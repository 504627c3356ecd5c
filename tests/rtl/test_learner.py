from dataclasses import replace

import numpy as np
import pytest
from core_bench import check_at_full_rate
from random_cores import folded, matches
from scenarios import lessons

import hdloom
from hdloom.binary.on_chip import Teacher
from hdloom.boards.table import FAMILIES
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulate import scenario
from hdloom.flow.simulators import open_harness
from hdloom.golden.learner import LearnerState
from hdloom.hardware.planner import plan
from hdloom.running.driver import Driver
from hdloom.sim.serial_port import SimulatedPort


def assert_same(got, wanted):
    np.testing.assert_equal(vars(got), vars(wanted))


def test_a_learning_core_classifies_at_full_rate(bench, random_model):
    model, inputs, tasks = random_model(9, 4, 21, [2, 3])
    design = folded(model.learning(5, 4), 2, 4, 2, 8, 1)
    bench(design.core(FAMILIES["generic"]), scenario(design, inputs, tasks))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dim", "dims", "lanes", "rows"), [(1, 1, 1, 2), (21, 2, 8, 3), (32, 32, 32, 5)]
)
def test_random_commands_match_golden_through_saturation(
    emit, random_model, rng, dim, dims, lanes, rows
):
    model, inputs, _ = random_model(9, 4, dim, [2], samples=400)
    design = folded(model.learning(3, rows), 9, 9, dims, lanes, 1)
    with open_harness(emit(design.core(FAMILIES["generic"]))) as harness:
        check_at_full_rate(harness, lessons(design, inputs, rng))


@pytest.mark.slow
def test_an_icebreaker_learns_three_tasks_through_its_pins(digits, rng, tmp_path):
    model = hdloom.train(digits[0], split="0,1", dim=1024)
    built = hdloom.build(roomy := model.learning(4), tmp_path, board="icebreaker")
    assert built.fmax_mhz >= built.clock_mhz
    assert built.training_bits == 15 * 2 * 1024
    verilog = link_verilog(
        plan(roomy, "icebreaker", folding=built.folding), built.clock_mhz, built.baud
    )
    verilog = replace(verilog, text=built.bitstream.with_suffix(".v").read_text())

    class LossyPort(SimulatedPort):
        """It damages requests and replies, so that commands arrive twice or out of turn."""

        def write(self, data):
            return super().write(data[1:] if rng.random() < 0.03 else data)

        def read(self, size):
            data = super().read(size)
            return data + b"?" if len(data) > 1 and rng.random() < 0.02 else data

    def connect():
        bit_time = 1e6 * built.clock_mhz / built.baud
        return Driver(LossyPort(harness, cycles_per_bit=bit_time, timeout_cycles=60_000), roomy)

    test = digits[1][digits[1].labels < 6]
    questions = model.to_core(test.x), test.labels // 2
    with open_harness(verilog) as harness:
        teacher, golden = Teacher(driver := connect()), LearnerState.empty(2, 1024, 4)
        teacher.restore(golden)
        for task in range(3):
            samples = digits[0][digits[0].labels // 2 == task][:60]
            levels, rows = model.to_core(samples.x), samples.labels % 2
            teacher.bundle(levels[:20], rows[:20])
            teacher.correct(levels, rows, 2)
            queries = model.encoder(levels)
            for query, row in zip(queries[:20], rows, strict=False):
                golden.bundle(query, row)
            for query, row in zip(queries, rows, strict=True):
                golden.correct(query, row, 2)
            assert_same(teacher.read(), golden)
            teacher.commit(task, 2)
            golden.commit(task, 2)

        assert_same(saved := teacher.read(), golden)
        answers = driver.process(*questions)
        np.testing.assert_equal(
            answers, matches(replace(model, memory=golden.memory), *questions)._asdict()
        )
        right = answers["row"] == test.labels % 2
        assert right[test.labels < 2].mean() > 0.95
        assert right.mean() > 0.9

        harness.reset()
        Teacher(driver := connect()).restore(saved)  # Connecting first loads the one-task model.
        np.testing.assert_equal(driver.process(*questions), answers)
