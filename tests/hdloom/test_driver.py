"""The driver through pyserial and a pseudo-terminal, with the simulated design at the far end."""

import os
import select
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from random_cores import matches

import hdloom
from hdloom.binary.on_chip import Teacher
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.hardware.planner import plan
from hdloom.running import connect, serial_port
from hdloom.running.driver import Driver

pytestmark = pytest.mark.slow

BAUD, CYCLES_PER_BIT = 3_000_000, 50 / 3


class Cable:
    """Carries bytes between a terminal and the design's pins. It can spoil them, or press reset."""

    def __init__(self, harness, baud_error):
        self.harness, self.cycles_per_bit = harness, CYCLES_PER_BIT * (1 + baud_error)
        self.rng, self.fault_rate, self.faults = np.random.default_rng(2), 0, []
        self.reset_after, self.stop = None, False

    def spoil(self, data):
        spoilt = bytearray()
        for byte in data:
            fault = (
                self.rng.choice(["drop", "flip", "insert"])
                if self.rng.random() < self.fault_rate
                else ""
            )
            self.faults += [fault] if fault else []
            spoilt += self.rng.bytes(1) if fault == "insert" else b""
            spoilt += (
                b""
                if fault == "drop"
                else bytes([byte ^ (fault == "flip") << self.rng.integers(8)])
            )
        return bytes(spoilt)

    def carry(self, terminal):
        while not self.stop:
            sent = os.read(terminal, 1) if select.select([terminal], [], [], 0)[0] else b""
            if sent and self.reset_after is not None and (left := self.reset_after - 1) >= 0:
                self.reset_after = left
                if not left:
                    self.harness.reset()
            heard = self.harness.serial(
                self.spoil(sent), cycles_per_bit=self.cycles_per_bit, patience=0 if sent else 500
            )
            os.write(terminal, self.spoil(heard))


@contextmanager
def plugged_in(model, baud_error=0.0):
    far, near = os.openpty()
    with open_harness(link_verilog(plan(model), 50, BAUD)) as harness:
        cable = Cable(harness, baud_error)
        thread = threading.Thread(target=cable.carry, args=[far])
        thread.start()
        try:
            yield cable, os.ttyname(near)
        finally:
            cable.stop = True
            thread.join()
            os.close(far)
            os.close(near)


@pytest.fixture(scope="module")
def models(digits):
    splits = "0,1/2,3", "9,4/7,5"
    return [hdloom.train(digits[0], split=split, dim=64, levels=4) for split in splits]


@pytest.fixture
def samples(models, digits):
    return models[0].to_core(digits[1].x[:80]), np.arange(80) % 2


def golden(model, samples):
    return {name: list(values) for name, values in matches(model, *samples)._asdict().items()}


def answers(driver, samples):
    return {name: list(values) for name, values in driver.process(*samples).items()}


@pytest.mark.parametrize("baud_error", [-0.02, 0.02])
def test_recovers_from_a_bad_line(models, samples, baud_error):
    with plugged_in(models[0], baud_error) as (cable, name):
        cable.fault_rate = 1 / 400
        with connect(models[1], name) as driver:
            for _ in range(2):
                assert answers(driver, samples) == golden(models[1], samples)
        assert set(cable.faults) == {"drop", "flip", "insert"}


def test_gives_up_on_a_hopeless_line(models, samples):
    with plugged_in(models[0]) as (cable, name), connect(models[0], name) as driver:
        cable.fault_rate = 0.5
        with pytest.raises(hdloom.CheckFailed, match="does not answer"):
            driver.process(*samples)


@pytest.mark.parametrize("bytes_sent", [3, 18, 200])
def test_a_reset_in_mid_frame_raises_and_the_next_run_works(models, samples, bytes_sent):
    with plugged_in(models[0]) as (cable, name), serial_port(name, BAUD) as port:
        driver, cable.reset_after = Driver(port, models[1]), bytes_sent
        with pytest.raises(hdloom.CheckFailed, match="was reset"):
            driver.process(*samples)
        assert answers(Driver(port, models[1]), samples) == golden(models[1], samples)


def test_a_then_b_then_a_reads_back_a(models, samples):
    a, b = (model.learning(2) for model in models)
    with plugged_in(b) as (_, name):
        for model in (a, b, a):
            with connect(model, name) as driver:
                assert (Teacher(driver).read().sums == model.model.learner_state(2, 2).sums).all()
                assert answers(driver, samples) == golden(model.model, samples)


def test_no_lesson_is_learned_twice(models, samples):
    model, (levels, rows) = models[0].learning(2), samples
    wanted = models[0].learner_state(2, 2)
    for query, row in zip(models[0].encoder(levels), rows, strict=True):
        wanted.bundle(query, row)
    with plugged_in(model) as (cable, name), connect(model, name) as driver:
        teacher, cable.fault_rate = Teacher(driver), 1 / 200
        teacher.bundle(levels, rows)
        cable.fault_rate = 0
        assert len(cable.faults) > 10
        assert (teacher.read().counters == wanted.counters).all()
