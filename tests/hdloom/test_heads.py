"""Scores, "unknown", balance, clusters and values, as users meet them."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine, make_moons
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import hdloom

Dataset = hdloom.Dataset


def write(name, x, y=None):
    rows = [[*(f"x{n}" for n in range(x.shape[1])), "label"]]
    rows += [[*row, None if y is None else y[n]] for n, row in enumerate(x.round(4).tolist())]
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(row[: x.shape[1] + (y is not None)] for row in rows)


def test_probabilities_are_calibrated(rng):
    y = rng.integers(3, size=9000)
    x = rng.normal(np.eye(3)[y] * 1.6)
    shares = hdloom.train(Dataset.from_arrays(x[:4000], y[:4000])).predict_proba(x[4000:])
    sure, right = shares.max(axis=1), shares.argmax(axis=1) == y[4000:]
    bins = (sure * 10).astype(int)
    assert np.abs(np.bincount(bins, sure - right)).sum() / 5000 < 0.04


def test_scores_are_csv_in_which_labels_stay_text(cli, rng):
    y = np.resize(["=1+1", 'a,"b"', "-2"], 90)
    write("t.csv", rng.normal(np.arange(90) % 3, 0.2)[:, None], y)
    cli("train", "t.csv", "-o", "m", "--dim", 256)
    header, *rows = csv.reader(io.StringIO(cli("predict", "m", "t.csv", "--scores")))
    assert header == ["label", "lead", "-2", "'=1+1", 'a,"b"']
    for label, lead, *shares in rows:
        assert header[2 + np.argmax([*map(float, shares)])] == label and int(lead) >= 0
        assert sum(map(float, shares)) == pytest.approx(1, abs=1e-5)


def test_a_task_s_probabilities_leave_out_the_other_tasks(five_tasks, digits):
    shares = five_tasks.predict_proba(digits[1].x[:5], task=1)
    assert shares[:, 2:4].sum(axis=1) == pytest.approx(1)


def test_evaluate_shows_every_class(cli):
    np.savez("t", x=[[0], [0], [0], [9], [9]], y=list("aaabb"))
    np.savez("v", x=[[0], [0], [0], [0], [9], [9]], y=list("aaabbc"))
    cli("train", "t.npz", "-o", "m", "--dim", 64)
    result = cli("evaluate", "m", "v.npz", "--json", "--confusion", "c.svg")
    assert result["per_class"] == {"a": 1, "b": 0.5, "c": 0}
    assert (result["accuracy"], result["balanced_accuracy"]) == (4 / 6, 0.5)
    assert cli("evaluate", "m", "v.npz").splitlines()[-4:] == [
        "True \\ answer  a  b  c  Recall",
        "a              3  .  .  100.0%",
        "b              1  1  .   50.0%",
        "c              .  1  .    0.0%",
    ]
    assert "<svg" in Path("c.svg").read_text()


def test_the_user_s_own_validation_data_is_never_learned(digits):
    train, test = digits
    model = hdloom.train(train, validation=test, dim=512)
    assert (model.validation.samples, model.states[0].samples.sum()) == (len(test), len(train))
    assert model.validation.accuracy == model.evaluate(test).accuracy


@pytest.mark.parametrize(("options", "least"), [({}, 0.85), ({"rule": "wired", "dim": 270}, 0.75)])
def test_an_unseen_class_and_a_railed_sensor_are_unknown(digits, options, least):
    train, test = digits
    model = hdloom.train(train[train.labels != 4], reject=0.1, **options)
    unknown = model.predict(test.x) == "unknown"
    assert 0.03 < unknown[test.labels != 4].mean() < 0.18
    assert roc_auc_score(test.labels == 4, model.novelty(test.x)) > least
    stuck = test.x[~unknown][:1].copy()
    stuck[0, model.quantiser.kept[5] if options else 20] = 255
    assert model.predict(stuck).tolist() == ["unknown"]


def test_a_new_class_stops_being_unknown_once_it_is_learned(digits):
    train, test = digits
    model = hdloom.train(train[train.labels != 4], reject=0.05, balanced=True)
    grown = hdloom.learn(model, train[train.labels == 4])
    assert grown.evaluate(test).per_class[4] > 0.7 and grown.evaluate(test).accuracy > 0.85


@pytest.mark.parametrize("rule", ["margin", "bundle", "wired"])
def test_balanced_finds_a_rare_class(rng, rule):
    y = (np.arange(12000) % 40 == 0).astype(int)
    data = Dataset.from_arrays(rng.normal(1.2 * y[:, None], 1, (12000, 4)), y)
    model = hdloom.train(data[:6000], balanced=True, rule=rule, dim=62 if rule == "wired" else None)
    assert model.evaluate(data[6000:]).balanced_accuracy > 0.82  # The best possible is 0.885.


def test_one_class_from_a_table_without_labels(cli, rng):
    turn = rng.uniform(0, 2 * np.pi, 1200)
    ring = np.column_stack([np.cos(turn), np.sin(turn)]) + rng.normal(0, 0.03, (1200, 2))
    write("ok.csv", ring[:900])
    write("new.csv", np.vstack([ring[900:], [[0, 0], [0, 9]]]))
    assert cli("train", "ok.csv", "-o", "m", "--one-class", "--json")["features"] == 2
    cli("learn", "m", "ok.csv", "-o", "m")
    *usual, hole, far = cli("predict", "m", "new.csv").split()
    assert (hole, far) == ("unknown", "unknown") and usual.count("normal") > 265


def test_clusters_need_not_be_round():
    x, y = make_moons(600, noise=0.04, random_state=0)
    model = hdloom.train(Dataset.from_arrays(x), clusters=2)
    assert model.evaluate(Dataset.from_arrays(x, np.array(["up", "down"])[y])).accuracy > 0.95


def test_clusters_of_texts():
    texts = [
        f"{word} {n}"
        for n in range(30)
        for word in ("the quick brown fox", "zwölf boxkämpfer jagen")
    ]
    answers = hdloom.train(Dataset.from_arrays(texts), clusters=2, dim=512).predict(texts)
    assert len(set(answers[::2])) == len(set(answers[1::2])) == 1 != len(set(answers))


def test_regression(cli, rng):
    x = rng.random((2500, 3))
    y = (100 + 20 * x[:, 0] * x[:, 1] + 5 * np.sin(6 * x[:, 2])).round(3)
    write("a.csv", x[:2000], y[:2000])
    write("b.csv", x[2000:], y[2000:])
    assert (
        cli("train", "a.csv", "-o", "m", "--regress", "--dim", 255, "--json")["held_out_r2"] > 0.93
    )
    result = cli("evaluate", "m", "b.csv", "--json")
    errors = np.array(cli("predict", "m", "b.csv").split(), float) - y[2000:]
    assert result["r2"] > 0.93 and result["mae"] == pytest.approx(np.abs(errors).mean(), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "--reject 0.2 --balanced",
        "--one-class",
        "--clusters 3",
        "--regress",
        "--rule wired --reject 0.2 --balanced",
    ],
)
def test_every_head_through_the_verilog_and_the_link(cli, rng, options):
    y = np.arange(300) % 3
    write("t.csv", rng.normal(y[:, None], 1, (300, 4)), y)
    write("u.csv", rng.normal(y[:60, None], 3, (60, 4)), y[:60])
    cli("train", "t.csv", "-o", "m", "--dim", 60, *options.split())
    assert cli("simulate", "m", "u.csv", "--json")["mismatches"] == 0
    answers = cli("predict", "m", "u.csv")
    assert cli("run", "m", "u.csv", "--port", "sim") == answers and len(set(answers.split())) > 1


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["ok", "Unknown"], "--reject 0.2", "already called 'Unknown'"),
        (["a", "b"], "--reject 0.01", "takes 99 held-out samples, and there are 8"),
        (["a", "b"], "--reject 0", "a share above 0"),
        (["a", "b"], "--clusters 70", "only 60 different samples"),
        (["a", "b"], "--regress", "needs numbers, and the labels have 'a'"),
        ([2.5], "--regress", "nothing to regress"),
        ([1, 2], "--regress --reject 0.1", "exclude each other"),
        ([1, 2], "--one-class --clusters 2", "exclude each other"),
        ([1, 2], "--regress --rule margin", "needs --rule wired"),
    ],
)
def test_bad_input(cli, rng, labels, options, message):
    write("t.csv", rng.random((60, 2)), np.resize(labels, 60))
    assert message in cli("train", "t.csv", "-o", "m", *options.split(), status=2)


def test_scikit_learn_s_scoring_and_calibration():
    x, y = load_wine(return_X_y=True)
    estimator = hdloom.HDClassifier(dim=512)
    assert cross_val_score(estimator, x, y == 1, scoring="roc_auc", cv=3).mean() > 0.97
    assert CalibratedClassifierCV(estimator, cv=3).fit(x, y).score(x, y) > 0.95
    assert estimator.fit(x, y).transform(x).shape == (len(x), 512)


def test_partial_fit_meets_its_classes_in_turn(digits):
    (train, test), estimator = digits, hdloom.HDClassifier(dim=1024)
    for chosen in (train.labels >= 5, train.labels < 5):
        estimator.partial_fit(train.x[chosen], train.labels[chosen], classes=range(10))
        assert estimator.predict_proba(test.x).shape == (len(test), 10)
    assert estimator.score(test.x, test.labels) > 0.9


def test_scalers_are_folded_into_the_cut_points(tmp_path):
    x, y = load_wine(return_X_y=True)
    x = np.column_stack([x, np.full(len(x), 7.0)])
    pipeline = make_pipeline(StandardScaler(), MinMaxScaler(), hdloom.HDClassifier(dim=512)).fit(
        x[::2], y[::2]
    )
    hdloom.from_sklearn(pipeline).save(tmp_path / "m")
    x[0, 0] = np.nan
    np.testing.assert_array_equal(
        hdloom.load(tmp_path / "m").predict_proba(x), pipeline.predict_proba(x)
    )
    with pytest.raises(hdloom.InputError, match="'pca' is a PCA"):
        hdloom.from_sklearn(make_pipeline(PCA(), hdloom.HDClassifier(dim=64)).fit(x[1:], y[1:]))


def test_one_class_knows_its_own_label_and_its_limit_ignores_faults(rng):
    x = rng.normal(size=(400, 1)) + rng.normal(0, 0.1, (400, 2))
    faults = np.vstack([x[:40] * [1, -1], np.full((6, 2), 99)])
    labels = ["idle"] * 100 + ["fault"] * 40 + ["idle"] * 6
    validation = Dataset.from_arrays(np.vstack([x[300:], faults]), labels)
    model = hdloom.train(
        Dataset.from_arrays(x[:300], ["idle"] * 300), one_class=True, validation=validation
    )
    recalls = model.evaluate(validation).per_class
    assert recalls["normal"] > 0.85 and recalls["unknown"] > 0.7


def test_clusters_learn_without_labels_and_unknown_is_no_cluster(rng):
    y = np.arange(300) % 3
    data = Dataset.from_arrays(rng.normal(5 * y[:, None], 1, (300, 2)), np.array(list("abc"))[y])
    model = hdloom.learn(hdloom.train(data, clusters=3, reject=0.1, dim=256), data)
    score = model.evaluate(Dataset.from_arrays(data.x + 500 * (y == 1)[:, None], data.labels))
    assert model.classes == [0, 1, 2] and score.per_class["b"] == 0 < score.per_class["a"]


@pytest.mark.parametrize("splits", [(None, None), ("0,1", "2,3/4,5/6,7/8,9")])
def test_the_limit_and_the_temperature_follow_new_classes_and_tasks(splits):
    train, test = (hdloom.read_data(f"digits:{part}") for part in ("train", "test"))
    first = hdloom.train(train[train.labels < 2], split=splits[0], dim=512, levels=4, reject=0.05)
    model = hdloom.learn(first, train[train.labels >= 2], split=splits[1])
    assert 0.005 < np.mean(model.predict(test) == "unknown") < 0.12
    chances = model.predict_proba(test)
    assert abs(chances.max(axis=1).mean() - np.mean(chances.argmax(axis=1) == test.labels)) < 0.06


def test_features_are_chosen_by_a_number_too_but_not_for_one_class(rng):
    x = rng.random((600, 7))
    data = hdloom.Dataset.from_arrays(x, 2 * x[:, 6] + x[:, 4])
    model = hdloom.train(data, regress=True, features=2, dim=63, epochs=20)
    assert model.quantiser.kept.tolist() == [4, 6]
    with pytest.raises(hdloom.InputError, match="a regression cannot go on learning"):
        hdloom.learn(model, data)
    with pytest.raises(hdloom.InputError, match="--one-class has none"):
        hdloom.train(hdloom.Dataset.from_arrays(x), one_class=True, features=2)


def test_lessons_without_labels():
    train = hdloom.read_data("digits:train")
    zeros, ones = (train[train.labels == digit] for digit in (0, 1))
    normal = hdloom.train(zeros, one_class=True, dim=128, levels=4, reject=0.1)
    changed = hdloom.learn(normal, ones, forget=True)
    assert (changed.schema.normal_labels, changed.progress) == ((1,), None)
    with pytest.raises(hdloom.InputError, match="clusters are one task"):
        hdloom.learn(hdloom.train(train[:200], clusters=3, dim=128), ones, forget=True)


def test_a_weight_may_come_before_its_class_and_must_be_a_weight(rng):
    x = rng.random((300, 4))
    y, weights = x.argmax(axis=1), {0: 1, 3: 5}
    estimator = hdloom.HDClassifier(dim=128, class_weight=weights)
    estimator.partial_fit(x[y < 2], y[y < 2], classes=range(4)).partial_fit(x, y)
    assert estimator.model_.memory.offsets[0].argmin() == 3
    with pytest.raises(hdloom.InputError, match="not negative"):
        hdloom.HDClassifier(dim=128, class_weight={1: np.nan}).fit(x, y)
