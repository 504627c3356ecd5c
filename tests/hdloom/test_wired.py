"""The wired rule, through every verb."""

from pathlib import Path

import numpy as np
import pytest
from random_cores import wired_model

import hdloom
from hdloom.boards.flow import Overflow, RouterWatch
from hdloom.hardware.planner import estimate, plan
from hdloom.running import simulated_port
from hdloom.running.driver import Driver

pytestmark = pytest.mark.slow
Dataset = hdloom.Dataset


@pytest.fixture(scope="module")
def wired(digits):
    return hdloom.train(digits[0], rule="wired", dim=150, levels=4)


def test_validation_chooses_a_size_that_learns_an_interaction(rng):
    x = rng.random((3000, 6))
    data = Dataset.from_arrays(x, (x[:, 0] > 0.5) ^ (x[:, 3] > 0.5) ^ (x[:, 5] > 0.5))
    model = hdloom.train(data[:2000], rule="wired")
    assert model.dim < 600 and model.evaluate(data[2000:]).accuracy > 0.93


def test_it_learns_digits_and_comes_back_whole(wired, digits, tmp_path):
    wired.save(tmp_path / "m")
    assert (loaded := hdloom.load(tmp_path / "m")).to_bytes() == wired.to_bytes()
    assert loaded.evaluate(digits[1]).accuracy > 0.93
    assert wired.core_inputs < 64  # Some pixels are always blank.


def test_images_are_wired_in_patches(large_digits):
    model = hdloom.train(large_digits[0], rule="wired", dim=200, epochs=30)
    places = np.array(np.divmod(model.quantiser.kept[model.encoder.features], 28))
    assert np.ptp(places, axis=2).max() < 11
    assert model.evaluate(large_digits[1]).accuracy > 0.88


def test_a_wide_table_finds_its_few_telling_columns(rng):
    x = rng.random((1500, 900))
    data = Dataset.from_arrays(x, x[:, 17] + x[:, 803] > 1)
    assert hdloom.train(data[:1000], rule="wired", dim=126).evaluate(data[1000:]).accuracy > 0.85


@pytest.mark.parametrize("memory", ["wired", "ram"])
def test_several_tasks_from_the_command_line(cli, memory):
    split = "0,1,2/3,4/5,6,7,8,9"
    cli(
        "train",
        "digits",
        "-o",
        "m",
        "--rule",
        "wired",
        "--memory",
        memory,
        "--dim",
        160,
        "--split",
        split,
    )
    simulated = cli("simulate", "m", "digits", "--json")
    assert simulated["mismatches"] == 0 and simulated["accuracy"] > 0.95
    assert cli("run", "m", "digits", "--port", "sim") == cli("predict", "m", "digits")
    if memory == "wired":
        assert simulated["cycles_per_sample"] == 1
        assert "--memory ram" in cli("learn", "m", "digits", "-o", "m2", status=2)
    else:
        assert cli("learn", "m", "digits", "-o", "m2", "--json")["accuracy_after"] > 0.95
        assert cli("simulate", "m2", "digits", "--learning", 4, "--json")["mismatches"] == 0


def test_a_board_with_another_wired_model_is_refused(rng):
    first, second = (wired_model(rng, 5, 4, 12, [3]) for _ in range(2))
    others = second, wired_model(rng, 5, 4, 12, [3], memory="ram")
    with simulated_port(plan(first)) as port:
        Driver(port, first, baud=0)
        for other in others:
            with pytest.raises(hdloom.InputError, match="another shape, seed or wiring"):
                Driver(port, other, baud=0)


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-12f"])
def test_its_netlist_matches_and_its_bitstream_is_as_estimated(wired, digits, board, tmp_path):
    assert hdloom.simulate(wired, digits[1], board=board, netlist=True).mismatches == 0
    built, target = hdloom.build(wired, tmp_path, board=board), plan(wired, board)
    assert built.luts == pytest.approx(estimate(target.design, target.board).luts, rel=0.15)
    assert (built.cycles_per_sample, built.model_bits, Path(built.bitstream).exists()) == (
        1,
        0,
        True,
    )


def test_one_that_is_too_large_is_told_what_would_fit(rng):
    with pytest.raises(
        hdloom.CheckFailed, match=r"--dim \d+ would fit, and this model fits the ulx3s"
    ):
        plan(wired_model(rng, 30, 2, 3000, [10]), "icebreaker")


def test_a_router_that_stops_converging_is_stopped():
    def route(remaining):
        watch = RouterWatch()
        watch("Info: Routing 13518 arcs.")
        for n, left in enumerate(remaining, 1):
            watch(f"Info: {1000 * n:10} |  260   739 |  260   739 | {left:9}|   0.47    0.47|")

    route(np.geomspace(13518, 1, 400).astype(int))
    with pytest.raises(Overflow, match="stuck"):
        route([9000, 5000, *[3000, 3100] * 50])


def test_the_estimator_takes_it(digits):
    train, test = digits
    estimator = hdloom.HDClassifier(rule="wired", dim=150).fit(train.x, train.labels)
    assert estimator.score(test.x, test.labels) > 0.93
