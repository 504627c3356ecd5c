"""Cores that take integer readings, beside the golden model and beside `predict`."""

import numpy as np
import pytest
from sounds import hum, record

import hdloom
from hdloom import Dataset, InputError
from hdloom.flow.emit import link_verilog
from hdloom.flow.simulators import open_harness
from hdloom.golden import raw
from hdloom.hardware.planner import plan
from hdloom.running.driver import Driver
from hdloom.sim.serial_port import SimulatedPort


def test_the_steps_by_hand():
    assert raw.readings(np.array([1.26, -9e9, np.nan]), np.array([1, 4])).tolist() == [1, -32768, 0]
    assert raw.sliding(np.arange(1, 7), 3, 2).tolist() == [[0, 1, 2], [2, 3, 4], [4, 5, 6]]
    assert raw.below_peak(np.array([[5, 9, 1]]), 6).tolist() == [[-4, 0, -6]]


def levels_by_readings(model, data):
    asked = hdloom.request(model, raw=True)
    feeds = asked.feeds(samples := asked.read(data, None, labelled=False))
    levels = [asked.raw.levels(asked.raw.features(feed.inputs))[feed.wanted] for feed in feeds]
    return np.concatenate(levels), model.to_core(samples.shaped.x)


def test_whole_numbers_are_taken_as_they_are_and_others_are_scaled(rng):
    x = np.column_stack(
        [rng.integers(-900, 900, 300), 1e6 + rng.random(300), 1e-9 * rng.random(300)]
    )
    model = hdloom.train(
        Dataset.from_arrays(np.column_stack([x, 0 * x[:, 0] + 0.5]), x[:, 0] > 0), dim=64
    )
    assert hdloom.request(model, raw=True).raw.scaling[:, 0].tolist() == [0, 1]
    x[5, 1] = np.nan
    got, wanted = levels_by_readings(model, np.column_stack([x, 0 * x[:, 0] + 0.5]))
    assert np.array_equal(got[:, [0, 3]], wanted[:, [0, 3]]) and np.mean(got != wanted) < 0.003


SIGNALS = {
    "shared frames": {"front_end": "stats", "window": 24, "stride": 24},
    "overlapping frames": {"front_end": "bank", "window": 67, "stride": 20},
    "gaps between windows": {"front_end": "counts", "window": 30, "stride": 45, "features": 9},
    "n-gram": {"ngram": 2, "window": 6, "stride": 4},
}


@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize("whole", [False, True])
def test_a_stream_of_hops_gives_each_window_its_own_levels(name, whole, rng):
    data = hum(rng, 6, whole=whole)
    model = hdloom.train(data, rule="margin", dim=64, **SIGNALS[name])
    got, wanted = levels_by_readings(model, data)
    assert np.mean(got != wanted) <= (0.002 if name == "n-gram" and not whole else 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", SIGNALS)
def test_signals_through_the_verilog(name, rng):
    model = hdloom.train(hum(rng, 6, whole=True), rule="margin", dim=64, **SIGNALS[name])
    test = hum(rng, 2, whole=True)
    test.x[100:130] = rng.choice([-32768, 32767], (30, 2))
    checked = hdloom.simulate(hdloom.request(model, raw=True), test)
    assert (checked.mismatches, checked.accuracy) == (0, model.evaluate(test).accuracy)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--rule", "wired", "--dim", 70], ["--reject", 0.1]])
def test_a_table_through_the_verilog_and_the_link(cli, options):
    cli("train", "digits:train", "-o", "m", "--dim", 64, *options)
    checked = cli("simulate", "m", "digits:test", "--raw", "--json")
    assert (checked["samples"], checked["mismatches"]) == (359, 0)
    if not options:
        assert cli("run", "m", "digits:test", "--raw", "--port", "sim") == cli(
            "predict", "m", "digits:test"
        )


@pytest.mark.slow
def test_sounds_through_the_verilog(listener, tmp_path, rng):
    checked = hdloom.simulate(
        hdloom.request(listener, raw=True), folder := record(tmp_path, rng, 2)
    )
    assert (checked.samples, checked.mismatches) == (6, 0)
    assert checked.accuracy == listener.evaluate(folder).accuracy


@pytest.mark.slow
def test_a_lost_frame_does_not_leave_its_mark_on_the_window(rng):
    class NoisyPort(SimulatedPort):
        def write(self, data):
            return super().write(data[:20] + data[21:] if rng.random() < 0.15 else data)

    model = hdloom.train(data := hum(rng, 6), dim=64, ngram=2, window=60, stride=20)
    asked = hdloom.request(model, raw=True)
    [feed] = asked.feeds(asked.read(data, None, labelled=False))
    target = plan(asked)
    with open_harness(link_verilog(target, 12, 3_000_000)) as harness:
        port = NoisyPort(harness, cycles_per_bit=4, timeout_cycles=30_000)
        got = Driver(port, asked, baud=0).process(feed.inputs, feed.tasks)["distance"]
        with pytest.raises(InputError, match="with --raw"):
            Driver(port, model, baud=0)
    levels = asked.raw.levels(asked.raw.features(feed.inputs))
    wanted = model.distances(levels, feed.tasks).min(axis=1)
    assert got[feed.wanted].tolist() == wanted[feed.wanted].tolist()


def test_text_has_no_readings(request):
    model = hdloom.load(request.config.rootpath / "tests/stored_models/text-2.hdloom")
    with pytest.raises(InputError, match="takes text"):
        hdloom.request(model, raw=True)
