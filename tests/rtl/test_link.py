"""The driver, through the simulated pins. `link_bench` checks the design by itself."""

import numpy as np
import pytest
from link_bench import BAUD, BIT, MHZ, Host
from random_cores import matches

import hdloom
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.hardware.planner import plan
from hdloom.hardware.protocol import frame, unframe
from hdloom.running.driver import Driver
from hdloom.sim.serial_port import SimulatedPort

pytestmark = pytest.mark.slow


@pytest.fixture
def harness(five_tasks):
    with open_harness(link_verilog(plan(five_tasks), MHZ, BAUD)) as harness:
        yield harness


@pytest.fixture
def samples(five_tasks, digits):
    inputs, tasks = next(five_tasks.inputs(*five_tasks.read(digits[1][:60], None, labelled=True)))
    return inputs, tasks


def port_to(harness, kind=SimulatedPort):
    return kind(harness, cycles_per_bit=BIT, timeout_cycles=20_000)


def assert_golden(driver, model, samples):
    got = driver.process(*samples)
    for name, values in matches(model, *samples)._asdict().items():
        assert got[name].tolist() == values.tolist()


def test_frames_use_the_standard_crc_and_escapes():
    assert frame(b"123456789") == b"123456789\x26\x39\xf4\xcb\xc0"
    assert frame(b"\xc0\xdb").startswith(b"\xdb\xdc\xdb\xdd")
    assert unframe(frame(b"\xdb\xdc\xc0\xdb\xdd")[:-1]) == b"\xdb\xdc\xc0\xdb\xdd"


def test_random_frames_and_noise_get_one_reply_each_or_none(harness, five_tasks, samples, rng):
    host = Host(harness, plan(five_tasks).design, None)
    for _ in range(150):
        command, argument = int(rng.integers(6)), int(rng.integers(2**32))
        sound, answer = host.exchange(command, argument, rng.bytes(rng.integers(40)))
        noise = rng.bytes(rng.integers(30)) + b"\xc0"
        [reply] = host.heard(noise + sound).split(b"\xc0")[:-1]
        assert unframe(reply)[:2] == unframe(answer[:-1])[:2]
    assert_golden(Driver(port_to(harness), five_tasks), five_tasks, samples)


def test_the_driver_recovers_from_a_noisy_line(harness, five_tasks, samples, rng):
    faults = []

    def damage(data):
        if data and rng.random() < len(data) / 1500:
            at = rng.integers(len(data))
            faults.append(len(faults) % 3)
            return data[:at] + rng.bytes(faults[-1]) + data[at + 1 :]
        return data

    class NoisyPort(SimulatedPort):
        def write(self, data):
            return super().write(damage(data))

        def read(self, size):
            return damage(super().read(size))

    driver = Driver(port_to(harness, NoisyPort), five_tasks)
    for _ in range(8):
        assert_golden(driver, five_tasks, samples)
    assert set(faults) == {0, 1, 2}


def test_a_reset_is_noticed(harness, five_tasks, samples):
    driver = Driver(port_to(harness), five_tasks)
    harness.reset()
    with pytest.raises(hdloom.CheckFailed, match="was reset"):
        driver.process(*samples)


def test_another_model_of_the_same_shape_can_be_loaded(harness, five_tasks, digits, samples):
    other = hdloom.train(digits[0], split="9,0/8,1/7,2/6,3/5,4", dim=512, levels=4)
    assert not np.array_equal(other.memory.rows, five_tasks.memory.rows)
    for model in (other, five_tasks):
        assert_golden(Driver(port_to(harness), model), model, samples)


def test_a_model_of_another_shape_is_refused(harness, digits):
    with pytest.raises(hdloom.InputError, match="another shape"):
        Driver(port_to(harness), hdloom.train(digits[0], dim=64))
