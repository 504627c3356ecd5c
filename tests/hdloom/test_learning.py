from pathlib import Path

import numpy as np
import pytest
import torch

import hdloom
from hdloom.binary import learned
from hdloom.binary.recipe import Recipe
from hdloom.data.tasks import sort_into_tasks
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.quantiser import Quantiser

Dataset = hdloom.Dataset


def test_tasks_learned_in_turn_are_all_remembered(cli):
    cli("train", "digits", "-o", "m", "--split", "0,1")
    for group in ("2,3", "4,5/6,7", "8,9"):
        result = cli("learn", "m", "digits", "-o", "m", "--split", group, "--json")
    assert (result["tasks"], result["classes"]) == (5, 10)
    assert cli("evaluate", "m", "digits", "--json")["accuracy"] > 0.96


def test_bundling_in_two_goes_equals_bundling_once(digits):
    half = hdloom.train(digits[0][:700], rule="bundle", dim=256)
    once, twice = hdloom.learn(half, digits[0], forget=True), hdloom.learn(half, digits[0][700:])
    np.testing.assert_equal(twice.dump(), once.dump())


def test_more_samples_help_and_a_lopsided_batch_does_no_harm(digits):
    few = hdloom.train(digits[0][:150])
    more = hdloom.learn(few, digits[0][150:])
    lopsided = hdloom.learn(more, digits[0][digits[0].labels == 3])
    scores = [model.evaluate(digits[1]).accuracy for model in (few, more, lopsided)]
    assert scores[0] + 0.05 < scores[1] < scores[2] + 0.015


def test_a_new_class_is_learned_without_the_old_ones(digits):
    train, test = digits
    eights = Dataset.from_arrays(train.x[train.labels == 8], ["8"] * np.sum(train.labels == 8))
    right = (
        hdloom.learn(hdloom.train(train[train.labels != 8]), eights).predict(test.x) == test.labels
    )
    assert right[test.labels == 8].mean() > 0.7
    assert right[test.labels != 8].mean() > 0.93


def test_a_named_task_can_be_added_and_must_then_be_given(digits):
    parity = Dataset.from_arrays(digits[0].x, np.array(["even", "odd"])[digits[0].labels % 2])
    model = hdloom.learn(hdloom.train(digits[0]), parity, task="parity")
    assert np.mean((model.predict(digits[1].x, "parity") == "odd") == digits[1].labels % 2) > 0.85
    assert model.evaluate(digits[1], task=0).accuracy > 0.92
    with pytest.raises(hdloom.InputError, match="2 tasks"):
        hdloom.learn(model, parity)


def test_defaults_cope_with_awkward_data(rng):
    """Sorted by label, one class in twenty, constant features, and wildly different scales."""
    y = np.repeat([0, 1], [950, 50])
    x, fresh = (
        np.c_[rng.normal(3 * y[:, None], 1, (1000, 3)) * [1e-6, 1, 1e6], np.ones((1000, 5))]
        for _ in "ab"
    )
    model = hdloom.train(Dataset.from_arrays(x, y))
    assert model.validation.majority_rate == pytest.approx(0.95, abs=0.01)
    assert model.validation.accuracy > 0.97
    assert np.mean(model.predict(fresh)[y == 1] == 1) > 0.85


def test_a_small_task_is_not_drowned_by_a_large_one(digits):
    train, test = digits
    small = np.isin(train.labels, [8, 9]) & (np.arange(len(train)) < 200)
    model = hdloom.train(train[small | (train.labels < 8)], split="0,1,2,3,4,5,6,7/8,9")
    shared, alone = (
        m.evaluate(test[test.labels >= 8]) for m in (model, hdloom.train(train[small]))
    )
    assert shared.accuracy > max(0.84, alone.accuracy - 0.02)


def test_held_out_accuracy_is_not_flattered_by_memorising(rng):
    noise = Dataset.from_arrays(rng.random((600, 50)), rng.integers(2, size=600))
    model = hdloom.train(noise)
    assert model.evaluate(noise).accuracy > 0.85
    assert model.validation.accuracy < 0.65


@pytest.mark.slow
def test_the_exported_model_is_the_trained_network(digits):
    samples = sort_into_tasks(digits[0], "0,1,2/3,4/5,6,7,8,9")
    quantiser = Quantiser.quantiles(samples.x, 4)
    network = learned.trained_network(samples, quantiser, Recipe("learned", 100, 4, 0, None, 1, 1))
    network.bias.data[:2] = torch.tensor([1e3, -1e3])  # Bits that never change.
    encoder, votes = network.export()
    exact = AssociativeMemory(votes > 0, (3, 2, 5)).distances(
        encoder(quantiser(samples.x)), samples.tasks
    )
    with torch.no_grad():
        logits = network(torch.tensor(samples.x, dtype=torch.float32), torch.tensor(samples.tasks))
        distances = (100 - logits * 10 / network.sharpness.exp()) / 2
    assert (distances.round().clamp(max=101).numpy() == exact).all()


@pytest.mark.slow
def test_a_learned_model_is_an_ordinary_one(cli):
    result = cli(
        "train",
        "digits",
        "-o",
        "m",
        "--rule",
        "learned",
        "--dim",
        128,
        "--split",
        "0,1,2/3,4/5,6,7,8,9",
        "--json",
    )
    assert result["held_out_accuracy"] > 0.95 > 0.5 > result["majority_rate"]
    simulated = cli("simulate", "m", "digits", "--json")
    assert simulated["mismatches"] == 0
    assert simulated["accuracy"] > 0.95
    cli("learn", "m", "digits", "-o", "m2")
    assert cli("evaluate", "m2", "digits", "--json")["accuracy"] > 0.94


@pytest.mark.slow
def test_what_a_board_learns_is_saved_as_a_model(cli, digits):
    cli("train", "digits", "-o", "m", "--split", "0,1", "--dim", 1024)
    cli("learn", "m", "digits", "-o", "m2", "--split", "2,3/4,5,6", "--port", "sim")
    test = digits[1][digits[1].labels < 7]
    assert hdloom.load("m2").evaluate(test).accuracy > 0.93
    few = test[np.isin(test.labels, [0, 1, 4])][:15]
    np.savez("few", x=few.x, y=few.labels)
    for name, how in (("board", ["--port", "sim"]), ("host", ["--adapt"])):
        cli("learn", "m2", "few.npz", "-o", name, "--task-id", 0, *how)
    board, host = hdloom.load("board"), hdloom.load("host")
    assert np.array_equal(board.memory.rows, host.memory.rows)
    assert board.schema.tasks[0].labels == (0, 1, 4) and board.evaluate(few, task=0).accuracy > 0.9

    plain, learning = (
        cli("generate", "m2", "-o", *more, "--json") for more in (["a"], ["b", "--learning", 8])
    )
    assert (plain["training_bits"], learning["training_bits"]) == (0, 15 * 3 * 1024)
    assert "learner" not in Path(plain["verilog"][0]).read_text()
    np.savez("test", x=test.x, y=test.labels)
    assert cli("simulate", "m2", "test.npz", "--learning", 8, "--json")["mismatches"] == 0


def test_a_rare_fault_far_from_the_rest_is_found(rng):
    y = np.arange(2000) % 50 == 0
    x, fresh = rng.normal(100 * y[:, None], 1, (2, 2000, 1))
    assert (hdloom.train(Dataset.from_arrays(x, y), dim=np.int64(512)).predict(fresh) == y).all()
