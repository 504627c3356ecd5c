"""The serial design, through its simulated pins."""

import struct

import numpy as np
import pytest

import hdloom
from hdloom.driver import Driver
from hdloom.emitting import link_verilog
from hdloom.planner import plan
from hdloom.protocol import frame, unframe
from hdloom.rtl.link import Command, Status
from hdloom.sim.serial_port import SimulatedPort
from hdloom.simulators import open_harness

pytestmark = pytest.mark.slow

CYCLES_PER_BIT = 50 / 3


@pytest.fixture
def harness(five_tasks):
    with open_harness(link_verilog(plan(five_tasks), 50, 3_000_000)) as harness:
        yield harness


@pytest.fixture
def samples(five_tasks, digits):
    inputs, tasks = next(five_tasks.inputs(*five_tasks.read(digits[1][:60], None, labelled=True)))
    return inputs, tasks


def port_to(harness, kind=SimulatedPort, error=0.0):
    return kind(harness, cycles_per_bit=CYCLES_PER_BIT * (1 + error), timeout_cycles=20_000)


def replies(harness, sent):
    port, received = port_to(harness), b""
    port.write(sent)
    while more := port.read(100):
        received += more
    return [unframe(each) for each in received.split(b"\xc0")[:-1]]


def request(command, sequence=7, argument=0, body=b""):
    return frame(struct.pack("<BHI", command, sequence, argument) + body)


def assert_golden(driver, model, samples):
    got = driver.process(*samples)
    for name, values in model.classifier(*samples).match._asdict().items():
        assert got[name].tolist() == values.tolist()


def test_frames_use_the_standard_crc_and_escapes():
    assert frame(b"123456789") == b"123456789\x26\x39\xf4\xcb\xc0"
    assert frame(b"\xc0\xdb").startswith(b"\xdb\xdc\xdb\xdd")
    assert unframe(frame(b"\xdb\xdc\xc0\xdb\xdd")[:-1]) == b"\xdb\xdc\xc0\xdb\xdd"


@pytest.mark.parametrize("error", [-0.02, 0, 0.02])
def test_classifies_at_a_wrong_baud_rate(harness, five_tasks, samples, error):
    assert_golden(Driver(port_to(harness, error=error), five_tasks), five_tasks, samples)


def test_the_initial_model_needs_no_loading(harness, five_tasks, samples):
    inputs, tasks = samples
    design = plan(five_tasks).design
    body = design.stimulus(inputs[:1], tasks[:1])["levels"].tobytes()
    [reply] = replies(harness, request(Command.PROCESS, 0xC0DB, tasks[0], body))
    assert reply[:2] == b"\xdb\xc0"
    assert reply[-1] == Status.RESET
    result = design.result.from_bits(int.from_bytes(reply[2:-1], "little"))
    assert result.distance == five_tasks.classifier(inputs, tasks).match.distance[0]


@pytest.mark.parametrize(
    ("command", "length"),
    [
        (9, 0),
        (Command.PROCESS, 0),
        (Command.PROCESS, 15),
        (Command.PROCESS, 17),
        (Command.WRITE, 3),
        (Command.IDENTIFY, 1),
    ],
)
def test_a_malformed_request_is_refused_and_does_no_harm(
    harness, five_tasks, samples, command, length
):
    driver = Driver(port_to(harness), five_tasks)
    [reply] = replies(harness, request(command, body=bytes(length)))
    assert reply[-1] == Status.REFUSED
    assert_golden(driver, five_tasks, samples)


def test_damaged_short_and_oversized_frames_get_no_reply(harness, five_tasks, samples):
    driver = Driver(port_to(harness), five_tasks)
    wipe = request(Command.WRITE, argument=3 << 28, body=b"\x55" * 64)
    flipped = wipe[:20] + b"\x54" + wipe[21:]
    oversized = request(Command.WRITE, argument=3 << 28, body=bytes(400))
    assert (
        replies(harness, flipped + frame(b"\x01\x02") + frame(b"") + b"\xdb\xc0" + oversized) == []
    )
    assert_golden(driver, five_tasks, samples)


def test_random_frames_and_noise_get_one_reply_each_or_none(harness, five_tasks, samples, rng):
    for sequence in range(150):
        sound = request(rng.integers(6), sequence, rng.integers(2**32), rng.bytes(rng.integers(40)))
        noise = rng.bytes(rng.integers(30)) + b"\xc0"
        [reply] = replies(harness, noise + sound)
        assert reply[:2] == struct.pack("<H", sequence)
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
    assert not np.array_equal(other.classifier.memory.rows, five_tasks.classifier.memory.rows)
    for model in (other, five_tasks):
        assert_golden(Driver(port_to(harness), model), model, samples)


def test_a_model_of_another_shape_is_refused(harness, digits):
    with pytest.raises(hdloom.InputError, match="another shape"):
        Driver(port_to(harness), hdloom.train(digits[0], dim=64))
