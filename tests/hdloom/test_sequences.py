from pathlib import Path

import numpy as np
import pytest

import hdloom
from hdloom.binary.leaks import overlapping
from hdloom.data.windows import windows


def sentences(rng, count):
    """Three tongues with the same letters, which differ only in the order of them."""
    words = {
        "ab": ["tea", "ram", "pots"],
        "cd": ["eat", "arm", "stop"],
        "éf": ["ate", "mar", "spot"],
    }
    labels = rng.choice(list(words), count).tolist()
    return [" ".join(rng.choice(words[label], rng.integers(4, 12))) for label in labels], labels


def signal(rng, recordings):
    """Rows of two channels. The classes have the same values, at different speeds."""
    rows = ["time,recording,x,y,label"]
    for n in range(recordings):
        phase = rng.random() * 7 + np.arange(80) * [0.15, 0.7, 2.0][n % 3]
        values = np.c_[np.sin(phase), np.cos(phase)] + 0.1 * rng.standard_normal((80, 2))
        rows += [f"{len(rows) + t},r{n},{x},{y},{'abc'[n % 3]}" for t, (x, y) in enumerate(values)]
    return "\n".join(rows)


def test_every_form_of_text_gives_the_same_answers(cli, rng):
    texts, labels = sentences(rng, 150)
    pairs = sorted(zip(labels, texts, strict=True))
    Path("t.csv").write_text("tongue,words\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    for n, (label, text) in enumerate(pairs):
        Path("nested", label).mkdir(parents=True, exist_ok=True)
        Path("nested", label, f"{n:03}.txt").write_text(text.upper().replace(" ", "\r\n", 1))
        Path("flat").mkdir(exist_ok=True)
        with Path("flat", f"{label}.txt").open("a") as file:
            file.write(f"{text}\n\n")
    new, wanted = sentences(rng, 40)
    Path("new.txt").write_text("\n".join(new))
    for source in ("t.csv", "nested", "flat"):
        cli("train", source, "-o", "m", "--dim", 1024)
        assert cli("predict", "m", "new.txt").split() == wanted
    assert hdloom.load("m").predict([f"{text.upper()}!" for text in new]).tolist() == wanted
    assert "takes text" in cli("predict", "m", "digits", status=2)


def test_a_long_text_is_learned_in_pieces_and_more_can_follow(rng):
    texts, labels = map(np.array, sentences(rng, 300))
    known = ["ab", "cd"]
    books = [" ".join(texts[labels == label]) for label in known]
    model = hdloom.train(hdloom.Dataset.from_arrays(books, known), window=32)
    assert model.states[0].samples.min() > 50
    model = hdloom.learn(model, hdloom.Dataset.from_arrays(texts, labels)[labels == "éf"])
    assert model.evaluate(hdloom.Dataset.from_arrays(*sentences(rng, 100))).accuracy > 0.95


def test_windows_stay_inside_recordings():
    rows = hdloom.Dataset.from_arrays(
        np.arange(12)[:, None], list("aaabbbbbbbbb"), recording=[1] * 6 + [2] * 2 + [1] * 4
    )
    cut = windows(rows, 3, 2, one_label=False)
    assert cut.x.tolist() == [[0, 1, 2], [2, 3, 4], [8, 9, 10]]
    assert cut.labels.tolist() == list("abb")
    assert windows(rows, 3, 2, one_label=True).x[:, 0].tolist() == [0, 3, 8]
    with pytest.raises(hdloom.InputError, match="longest recording has 6"):
        windows(rows, 7, 1, one_label=False)


@pytest.mark.parametrize(("steps", "stride"), [(1, 1), (8, 1), (8, 3), (8, 4), (8, 9)])
def test_validation_shares_no_row_with_training(rng, steps, stride):
    rows = np.arange(100)[:, None] * stride + np.arange(steps)
    held = rng.random(100) < 0.05
    assert (overlapping(held, steps, stride) == np.isin(rows, rows[held]).any(axis=1)).all()


@pytest.mark.parametrize("how", [{"ngram": 3}, {"front_end": "stats"}])
def test_overlapping_windows_of_noise_do_not_flatter_the_score(rng, how):
    walk = np.cumsum(rng.standard_normal((8000, 3)), axis=0) % 10
    rows = hdloom.Dataset.from_arrays(walk, np.arange(8000) // 100 % 2)
    assert hdloom.train(rows, window=40, stride=2, **how).validation.accuracy < 0.75


@pytest.mark.parametrize("how", [{"ngram": 2}, {"front_end": "stats"}])
def test_nor_do_they_when_they_come_cut_and_shuffled(rng, how):
    walk = np.cumsum(rng.standard_normal((8000, 3)), axis=0) % 10
    cut = windows(
        hdloom.Dataset.from_arrays(walk, np.arange(8000) // 100 % 2), 40, 10, one_label=True
    )
    assert hdloom.train(cut[rng.permutation(len(cut))], **how).validation.accuracy < 0.75


def test_nor_do_pieces_of_one_document(rng):
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 12)) for _ in range(80)]
    data = hdloom.Dataset.from_arrays([word * 40 for word in words], np.arange(80) % 2)
    assert hdloom.train(data, window=48).validation.accuracy < 0.85


def test_texts_in_one_column_or_in_a_txt_table(cli, rng):
    texts, labels = sentences(rng, 90)
    Path("t.txt").write_text(
        "kind\twords\n" + "".join(map("{}\t{}\n".format, labels, texts, strict=True))
    )
    Path("one.csv").write_text("\n".join(["Words", *texts]))
    cli("train", "t.txt", "-o", "m")
    assert cli("predict", "m", "t.txt").split() == cli("predict", "m", "one.csv").split() == labels
    Path("bare.csv").write_text("".join(map("{},{}\n".format, labels, texts, strict=True)))
    Path("one.csv").write_text("\n".join(texts))
    cli("train", "bare.csv", "-o", "m")
    assert cli("predict", "m", "one.csv").split() == labels


@pytest.mark.parametrize("how", [(), ("--ngram", 3)])
def test_a_signal_from_a_table(cli, rng, how):
    Path("train.csv").write_text(signal(rng, 90))
    Path("test.csv").write_text(signal(rng, 12))
    assert "16 rows × 2 channels" in cli("train", "train.csv", "-o", "m", "--window", 16, *how)
    score = cli("evaluate", "m", "test.csv", "--json")
    assert score["samples"] == 12 * 9
    assert score["accuracy"] > 0.95
    with pytest.raises(hdloom.InputError, match="signal=True"):
        hdloom.train(hdloom.read_data("train.csv"), window=16)


@pytest.mark.slow
def test_text_through_the_serial_design(rng):
    model = hdloom.train(hdloom.Dataset.from_arrays(*sentences(rng, 60)), dim=256)
    texts = [*sentences(rng, 5)[0], "", "?", "tea " * 100]
    assert hdloom.run(model, texts, port="sim").tolist() == model.predict(texts).tolist()


def test_a_clock_is_no_channel_and_marks_where_recordings_start(tmp_path, rng):
    def rows(times):
        lines = (f"{t},{rng.random()},{'ab'[n // 60]}" for n, t in enumerate(times))
        (tmp_path / "s.csv").write_text("\n".join(["Time (s),x,label", *lines]))
        return hdloom.read_data(tmp_path / "s.csv", signal=True)

    data = rows(np.arange(120) % 30 / 10)
    assert data.x.shape == (120, 1)
    assert len(windows(data, 20, 5, one_label=False)) == 4 * 3
    with pytest.raises(hdloom.InputError, match="runs backwards"):
        rows(np.arange(120)[::-1])


def test_a_class_outside_the_alphabet_is_refused(rng):
    model = hdloom.train(hdloom.Dataset.from_arrays(*sentences(rng, 30)), dim=64)
    with pytest.raises(hdloom.InputError, match="lacks the characters of 'ru'"):
        hdloom.learn(model, hdloom.Dataset.from_arrays(["привет мир"], ["ru"]))
