import json
import os
from pathlib import Path

import numpy as np
import pytest
from random_cores import matches
from safetensors.numpy import load_file

import hdloom
from hdloom.models import file as model_file


@pytest.mark.parametrize(("rule", "least"), [("margin", 0.95), ("bundle", 0.85)])
def test_learns_digits(digits, rule, least):
    assert hdloom.train(digits[0], rule=rule).evaluate(digits[1]).accuracy > least


def test_five_tasks_share_two_rows(five_tasks, digits):
    assert five_tasks.memory.rows.shape == (2, 512)
    assert five_tasks.evaluate(digits[1]).accuracy > 0.9  # From 0.92 to 0.97 by seed, at this size.
    assert hdloom.train(digits[0], split="0,1/2,3/4,5/6,7/8,9").evaluate(digits[1]).accuracy > 0.95
    assert set(five_tasks.predict(digits[1].x, task=3)) == {6, 7}


def test_a_task_is_needed_and_must_be_known(five_tasks, digits):
    with pytest.raises(hdloom.InputError, match="5 tasks"):
        five_tasks.predict(digits[1].x)
    with pytest.raises(hdloom.InputError, match="unknown task 5"):
        five_tasks.predict(digits[1].x, task=5)


def test_tasks_may_have_names_sizes_and_shared_labels(rng):
    x = rng.random((300, 4))
    task = np.array(["left", "right"] * 150)
    y = np.where(task == "left", x[:, 0] > 0.5, x[:, 3] * 3).astype(int)
    model = hdloom.train(hdloom.Dataset.from_arrays(x, y, task))
    assert model.memory.row_counts == (2, 3)
    assert np.mean(model.predict(x, task) == y) > 0.9
    assert set(model.predict(x, "LEFT")) == set(model.predict(x, 0)) == {0, 1}


def test_the_seed_decides_everything(digits, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        hdloom.train(digits[0], dim=128, seed=seed).save(tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("ram_ids", [False, True])
def test_a_saved_model_comes_back_whole(random_model, tmp_path, ram_ids):
    model, inputs, tasks = random_model(9, 5, 70, [2, 4], ram_ids=ram_ids)
    model.save(tmp_path / "m")
    loaded = hdloom.load(tmp_path / "m")
    assert loaded.schema == model.schema
    np.testing.assert_equal(loaded.dump(), model.dump())
    np.testing.assert_equal(matches(loaded, inputs, tasks), matches(model, inputs, tasks))


def test_no_damage_to_a_model_file_goes_unnoticed(five_tasks, tmp_path, rng):
    five_tasks.save(path := tmp_path / "m")
    whole = path.read_bytes()
    for at in [*rng.integers(len(whole), size=60), *rng.integers(1000, size=140)]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(hdloom.InputError):
                hdloom.load(path)


def test_a_newer_format_is_refused(five_tasks, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 99)
        five_tasks.save(tmp_path / "m")
    with pytest.raises(hdloom.InputError, match="format version 99"):
        hdloom.load(tmp_path / "m")


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(five_tasks, tmp_path, monkeypatch, fault):
    def fail(_):
        raise fault

    (path := tmp_path / "m").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        five_tasks.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["margin-1", "learned-1", "imported-1", "bridge-1"])
def test_files_of_every_format_version_still_predict_the_same(name):
    folder = Path(__file__).parents[1] / "stored_models"
    wanted, model = (
        json.loads((folder / "predictions.json").read_text()),
        hdloom.load(folder / f"{name}.hdloom"),
    )
    assert model.predict(wanted["x"], task=len(model.schema.tasks) - 1).tolist() == wanted[name]


@pytest.mark.parametrize("name", ["text-2", "windows-2", "kept-2"])
def test_so_do_the_kinds_that_format_2_added(name):
    folder = Path(__file__).parents[1] / "stored_models"
    wanted = json.loads((folder / "predictions-2.json").read_text())[name]
    assert (
        hdloom.load(folder / f"{name}.hdloom").predict(wanted["x"], task=0).tolist()
        == wanted["labels"]
    )


@pytest.mark.parametrize("name", ["reject-3", "wired-3", "wired-ram-3", "regress-3", "stats-3"])
def test_and_those_that_format_3_added(name):
    folder = Path(__file__).parents[1] / "stored_models"
    wanted = json.loads((folder / "predictions-3.json").read_text())
    answers = hdloom.load(folder / f"{name}.hdloom").predict(wanted["x"]).tolist()
    assert answers == pytest.approx(wanted[name])


@pytest.mark.parametrize("name", ["margin-1", "learned-1", "windows-2", "kept-2"])
def test_a_stored_model_is_saved_again_whole_and_can_go_on_learning(name, tmp_path, rng):
    path = Path(__file__).parents[1] / "stored_models" / f"{name}.hdloom"
    (model := hdloom.load(path)).save(tmp_path / "m")
    np.testing.assert_equal(load_file(tmp_path / "m"), load_file(path))
    labels = np.resize(model.schema.tasks[0].labels, 12)
    lesson = hdloom.Dataset.from_arrays(rng.random((12, *model.schema.sample_shape)), labels)
    grown = hdloom.learn(model, lesson, task=0)
    assert grown.states[0].samples.sum() == model.states[0].samples.sum() + 12


def test_features_keeps_the_telling_ones(rng):
    x = rng.random((400, 30))
    model = hdloom.train(
        hdloom.Dataset.from_arrays(x, (x[:, 7] > 0.5) + 2 * (x[:, 21] > 0.5)), features=2
    )
    assert model.quantiser.kept.tolist() == [7, 21]
    assert model.validation.accuracy > 0.85
