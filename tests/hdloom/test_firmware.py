"""The C driver beyond one sample at a time: blobs, interrupts, signals and learning."""

import ctypes

import numpy as np
import pytest
from firmware import (
    DAMAGED,
    FULL,
    NO_SUCH_CLASS,
    NO_SUCH_TASK,
    OK,
    PENDING,
    WRONG_SHAPE,
    compiler,
    running,
    shell,
)
from sounds import hum

import hdloom

pytestmark = pytest.mark.slow


def blobs(rng, labels, tasks=1, shift=0):
    y = np.arange(60 * tasks) % len(labels)
    x = rng.normal(3 * np.eye(5)[y] + shift, 1)
    return hdloom.Dataset.from_arrays(x, np.array(labels)[y], np.arange(len(y)) // 60)


def test_a_blob_brings_more_tasks_to_a_core_that_has_room(rng, tmp_path):
    first, data = (
        hdloom.train(blobs(rng, ["a", "b"]), dim=96),
        blobs(rng, ["x", "y", "z"], 3, shift=40),
    )
    second = hdloom.train(data, dim=96)
    blob, other = (
        hdloom.generate(hdloom.request(second, room=room), tmp_path / str(room), bus="wishbone")
        .files[-1]
        .read_bytes()
        for room in ((4, 3), (5, 3))
    )
    with running(hdloom.request(first, room=(4, 3)), tmp_path) as firmware:
        before, size = firmware.classify(data.x[0], 0), ctypes.c_size_t
        assert firmware.submit(None, 1, 0) == NO_SUCH_TASK
        for place in rng.integers(len(blob), size=20):
            spoilt = blob[:place] + bytes([blob[place] ^ 4]) + blob[place + 1 :]
            assert (
                firmware.load(spoilt, size(len(blob)))
                == firmware.load(blob, size(place))
                == DAMAGED
            )
        assert firmware.load(other, size(len(other))) == WRONG_SHAPE
        assert firmware.classify(data.x[0], 0) == before
        assert firmware.load(blob, size(len(blob))) == OK
        got = [
            firmware.classify(x, int(task))[0]
            for x, task in zip(data.x[::7], data.tasks[::7], strict=True)
        ]
        assert got == second.predict(data[::7]).tolist()


@pytest.mark.parametrize("bus", ["axi", "wishbone"])
def test_a_result_raises_the_interrupt_until_it_is_collected(rng, tmp_path, bus):
    model, result = hdloom.train(data := blobs(rng, ["a", "b"]), dim=2048), (ctypes.c_uint32 * 4)()
    with running(model, tmp_path, bus) as firmware:
        assert firmware.submit(firmware.packed(data.x[1]), 0, 1) == OK
        assert (firmware.core["irq"], firmware.collect(result)) == (0, PENDING)
        firmware.core.idle(500)
        assert (firmware.core["irq"], firmware.collect(result), result[0]) == (1, OK, 1)
        assert (firmware.core["irq"], firmware.refusals) == (0, 0)


def test_rows_are_pushed_and_results_pulled_with_no_floating_point(rng, tmp_path):
    model = hdloom.train(hum(rng, 6, whole=True), dim=64, ngram=2, window=8, stride=4)
    rows, signal, result = (
        hum(rng, 1, whole=True).x[:40],
        (ctypes.c_uint32 * 2)(),
        (ctypes.c_uint32 * 4)(),
    )
    wanted = (-model.decision_function(rows).max(axis=1)).tolist()
    with running(hdloom.request(model, raw=True), tmp_path) as firmware:
        assert firmware.result(rows[4:12].ravel())[1] == wanted[1]
        assert firmware.listen(signal, 0, 0) == OK
        got = []
        for row in rows.astype(np.int16):
            assert firmware.push(signal, row.ctypes) == OK
            firmware.core.idle(200)
            got += [result[1]] if firmware.pull(signal, result) == OK else []
    assert got == wanted
    for subject in (hdloom.request(model, raw=True), model):
        hdloom.generate(subject, tmp_path, bus="wishbone")
        flags = "-DHDLOOM_CORE_NO_FLOAT -DHDLOOM_CORE_NO_MODEL -Wall -Wextra -Werror"
        assert not shell(f"{compiler('cc')} {flags} -c hdloom_core.c", tmp_path).stderr
        source = shell(f"{compiler('cc')} {flags} -E hdloom_core.c", tmp_path).stdout
        assert "double" not in source[source.index("hdloom_core_status") :]
    assert not shell(f"{compiler('cc')} -shared -fPIC hdloom_core.c -o plain.so", tmp_path).stderr
    quantise = ctypes.CDLL(str(tmp_path / "plain.so")).hdloom_core_quantise_readings
    quantise(rows[:8].astype(np.int16).ctypes, (levels := np.empty(16, np.uint16)).ctypes)
    assert levels.tolist() == model.to_core(rows[:8].reshape(1, -1))[0].tolist()


@pytest.mark.parametrize(("bus", "raw"), [("axi", False), ("wishbone", True)])
def test_it_learns_saves_and_restores(rng, tmp_path, bus, raw):
    first, data = blobs(rng, [0, 1]), blobs(rng, [0, 1, 2])
    model = hdloom.train(hdloom.Dataset.from_arrays(np.rint(9 * first.x), first.labels), dim=40)
    x, golden = np.rint(9 * data.x[:51]), model.learner_state(2, 3)
    queries = model.encoder(model.to_core(x))
    learner, state = (ctypes.c_uint8 * 64)(), (ctypes.c_uint8 * 999)()

    def is_golden():
        tasks, memory = np.arange(6) % 2, golden.memory
        wanted = np.column_stack(memory.match(memory.distances(queries[:6], tasks))).tolist()
        return [firmware.result(*each) for each in zip(x, tasks.tolist(), strict=False)] == wanted

    with running(hdloom.request(model.learning(2, 3), raw=raw), tmp_path, bus) as firmware:
        firmware.c.hdloom_core_learner_init(learner)
        assert firmware.begin(learner, 2, 2) == firmware.begin(learner, 0, 4) == FULL
        assert (firmware.finish(learner), firmware.learn(learner, None, 0)) == (
            NO_SUCH_TASK,
            NO_SUCH_CLASS,
        )
        for task, known in enumerate((2, 0)):  # A class is added to one task, and the other is new.
            assert firmware.begin(learner, task, 3) == OK
            golden.open(task, known)
            for n, (sample, row) in enumerate(zip(x, data.labels.tolist(), strict=False)):
                assert firmware.learn(learner, firmware.packed(sample), row) == OK
                is_first = row >= known and n < 48
                golden.bundle(queries[n], row) if is_first else golden.correct(queries[n], row, 3)
            assert firmware.finish(learner) == OK
            (golden.revise if known else golden.commit)(task, 3)
        assert is_golden() and firmware.save(learner, state) == OK
        assert firmware.init() == OK and not is_golden()
        state[20] ^= 1
        assert firmware.restore(learner, state) == DAMAGED
        state[20] ^= 1
        assert firmware.restore(learner, state) == OK and is_golden()
        assert (learner[:2], firmware.refusals) == ([3, 3], 0)
