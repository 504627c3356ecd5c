"""Data on which a default model could be wrong without a word."""

from dataclasses import replace

import numpy as np
import pytest

import hdloom

Dataset = hdloom.Dataset


def blobs(rng, samples, classes=3, features=4, apart=2.5):
    y = np.arange(samples) % classes
    centres = np.random.default_rng(0).normal(0, apart / 2, (classes, features))
    return rng.normal(centres[y]), y


def test_float32_readings_keep_their_levels_and_a_constant_has_one(rng):
    x, y = blobs(rng, 300)
    x = np.column_stack([x.round(1), np.full(300, 0.1)])
    model = hdloom.train(Dataset.from_arrays(x, y))
    np.testing.assert_array_equal(model.to_core(x.astype(np.float32)), model.to_core(x))
    assert not model.to_core(x + 100)[:, -1].any()


def test_one_hot_columns_leave_the_measurements_their_levels(rng):
    x, y = blobs(rng, 300)
    hot = np.eye(150)[rng.integers(150, size=300)]
    assert hdloom.train(Dataset.from_arrays(np.hstack([x, hot]), y)).quantiser.levels == 16
    assert hdloom.train(Dataset.from_arrays(hot, y)).quantiser.levels == 2


@pytest.mark.parametrize("seed", range(3))
def test_margin_keeps_up_with_bundle_on_correlated_features(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(1800) % 9
    x = rng.normal(y, 0.25)[:, None] * rng.uniform(0.5, 2, 16) + rng.normal(0, 0.1, (1800, 16))
    data = Dataset.from_arrays(x, y)
    margin, bundle = (
        hdloom.train(data[:900], rule=rule, seed=seed).evaluate(data[900:]).accuracy
        for rule in ("margin", "bundle")
    )
    assert margin > max(0.9, bundle - 0.02)


@pytest.mark.parametrize(("classes", "least"), [(8, 0.99), (30, 0.95)])
def test_a_ladder_of_classes_with_wide_gaps(rng, classes, least):
    y = np.arange(100 * classes) % classes
    data = Dataset.from_arrays(np.column_stack([rng.normal(y, 0.03), rng.random(len(y))]), y)
    assert hdloom.train(data[: len(y) // 2]).evaluate(data[len(y) // 2 :]).accuracy > least


def test_many_small_lessons_end_where_one_large_one_would(digits):
    train, test = digits
    model = first = hdloom.train(train[:700], dim=1024)
    for start in range(700, len(train), 25):
        model = hdloom.learn(model, train[start : start + 25])
    at_once = hdloom.learn(first, train[700:])
    assert model.evaluate(test).accuracy > at_once.evaluate(test).accuracy - 0.02
    assert at_once.progress.held_out and not model.progress.held_out


def test_classes_added_one_at_a_time(digits):
    train, test = digits
    model = hdloom.train(train[train.labels < 5])
    for label in range(5, 10):
        model = hdloom.learn(model, train[train.labels == label])
        assert model.progress.before == 0 and model.progress.after > 0.75
    assert model.evaluate(test).accuracy > hdloom.train(train).evaluate(test).accuracy - 0.03


def test_a_lesson_beyond_the_range_is_refused_by_name(cli, rng, tmp_path):
    def write(name, means):
        rows = [f"{rng.normal(mean, 1)},{rng.random()},t{mean}" for mean in means * 60]
        (tmp_path / name).write_text("\n".join(["temp,hum,label", *rows]))

    write("cool.csv", [10, 20])
    write("hot.csv", [60, 80])
    write("one.csv", [60])
    write("more.csv", [10, 20])
    cli("train", "cool.csv", "-o", "m")
    for lesson in ("hot.csv", "one.csv"):
        assert "'temp' lie beyond" in cli("learn", "m", lesson, "-o", "m", status=2)
    assert "100.00% before and 100.00% after" in cli("learn", "m", "more.csv", "-o", "m")


def test_new_categories_are_refused_in_a_lesson_and_named_in_a_prediction(cli, tmp_path, caplog):
    (tmp_path / "a.csv").write_text("mode,x,label\n" + "red,1,stop\ngreen,2,go\n" * 9)
    (tmp_path / "b.csv").write_text("mode,x,label\n" + "amber,1,wait\n" * 9)
    cli("train", "a.csv", "-o", "m")
    assert "'mode' has 'amber'" in cli("learn", "m", "b.csv", "-o", "m", status=2)
    cli("predict", "m", "b.csv")
    assert "does not know 'amber' in column 'mode'" in caplog.text


def test_whole_recordings_are_held_out(rng):
    """Each person has a signature that gives their one label away, and nothing else does."""
    person = np.arange(1200) // 30
    x = rng.normal(0, 1, (40, 6))[person] + rng.normal(0, 0.05, (1200, 6))
    data = Dataset.from_arrays(x, person % 2, recording=person)
    assert hdloom.train(replace(data, recordings=None)).validation.accuracy > 0.95
    model = hdloom.train(data)
    assert (model.validation.samples, model.remarks) == (180, ())
    assert model.validation.accuracy < 0.85
    assert "No whole recording" in hdloom.train(replace(data, recordings=person % 2)).remarks[0]


def test_repeated_readings_of_a_coarse_converter_are_not_shared_rows(rng):
    y = np.arange(200) % 2
    x = rng.normal(0, 100 + 200 * y[:, None, None], (200, 64, 1)).round()
    assert hdloom.train(Dataset.from_arrays(x, y), ngram=2, dim=256).validation.samples == 30


def test_the_summary_shows_a_rare_class_and_says_why_it_has_no_figure(cli, rng):
    y = np.append(np.arange(2000) % 50 == 0, [2, 2])
    np.savez("rare", x=rng.normal(y[:, None], 1, (2002, 2)), y=y)
    result = cli("train", "rare.npz", "-o", "m", "--json")
    assert result["held_out_accuracy"] > 0.9 > 0.6 > result["worst_recall"]
    assert result["worst_class"] == 1
    assert result["remarks"] == ["Not scored, for lack of samples to hold out: 2"]
    np.savez("few", x=np.eye(4), y=[0, 0, 1, 1])
    assert "No accuracy is given" in cli("train", "few.npz", "-o", "m")


def test_a_counter_in_an_array_is_pointed_out(rng):
    x = np.column_stack([rng.random(200), np.arange(200)])
    [remark] = hdloom.train(Dataset.from_arrays(x, np.arange(200) // 100), dim=64).remarks
    assert "features 1 only rise" in remark


def test_other_units_are_named_and_an_empty_sample_is_refused(rng, caplog):
    x, y = blobs(rng, 300)
    model = hdloom.train(Dataset.from_arrays(x + 50, y), dim=64)
    model.predict(x + 50)
    assert not caplog.text.count("outside")
    model.predict((x + 50) / [1, 10, 1, 10])
    assert "values of 1, 3 lie outside" in caplog.text
    with pytest.raises(hdloom.InputError, match="sample 2 of 2 has no measurement"):
        model.predict([[50] * 4, [np.nan] * 4])


def test_composed_and_decomposed_text_are_the_same():
    composed, decomposed = "caf\xe9 \xe9t\xe9", "cafe\u0301 e\u0301te\u0301"
    models = [
        hdloom.train(Dataset.from_arrays([text, "cafe ete"], ["fr", "plain"]), dim=256)
        for text in (composed, decomposed)
    ]
    assert models[0].to_bytes() == models[1].to_bytes()
    assert models[0].predict([decomposed, composed]).tolist() == ["fr", "fr"]


def test_many_fractional_labels_are_regression(rng):
    x = rng.random((400, 2))
    with pytest.raises(hdloom.InputError, match="regression"):
        hdloom.train(Dataset.from_arrays(x, (3 * x[:, 0]).round(1)))
    for y in ((30 * x[:, 0]).round(), (8 * x[:, 0]).round() / 2):
        assert hdloom.train(Dataset.from_arrays(x, y), dim=64).schema.row_counts[0] > 8
