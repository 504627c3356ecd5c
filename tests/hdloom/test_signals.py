"""Front ends and sound files, as users meet them."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sounds import RATE, hum, record

import hdloom
from hdloom import Dataset, InputError


def test_from_a_folder_of_sounds(cli, rng):
    record("train", rng, 14), record("test", rng, 10)
    Path("train/up/._0.wav").write_text("What a Mac leaves behind")
    said = cli("train", "train", "-o", "m", "--dim", 512)
    assert "windows of 1024 rows × 1 channel" in said and "Front end bank" in said
    assert cli("evaluate", "m", "test", "--json")["accuracy"] > 0.95
    assert cli("predict", "m", "test/up").split() == ["up"] * 10
    assert cli("predict", "m", "test/down/3.wav").split() == ["down"]
    cli("learn", "m", "test", "-o", "more")
    assert cli("evaluate", "more", "train", "--json")["accuracy"] > 0.95


@pytest.mark.parametrize("form", ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "PCM_U8"])
def test_every_sample_format_reads_alike(tmp_path, rng, form):
    readings = 256 * rng.integers(-128, 128, (50, 2))
    soundfile.write(tmp_path / "A.WAV", readings / 32768, RATE, form, format="WAV")
    np.testing.assert_array_equal(hdloom.read_data(tmp_path / "A.WAV").x[0, 0], readings)


def test_a_long_sound_gives_a_label_for_each_window(listener, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.sin(np.arange(10_240) * 0.7) / 4, RATE)
    assert (
        len(listener.predict(tmp_path / "long.wav"))
        == 1 + (10_240 - 1024) // listener.schema.stride
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: soundfile.write(path, np.ones(9), 16_000), "1.wav has 1 channel at 16,000"),
        (lambda path: soundfile.write(path, np.ones((9, 2)), RATE), "1.wav has 2 channels"),
        (lambda path: soundfile.write(path, np.ones(0), RATE), "up/1.wav is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "up/1.wav is truncated"),
        (lambda path: path.write_text("Not sound"), "up/1.wav cannot be read"),
        (lambda path: path.rename("sounds/1.wav"), "1.wav has no label"),
    ],
)
def test_a_bad_file_is_named(cli, rng, spoil, message):
    spoil(record("sounds", rng, 2) / "up/1.wav")
    assert message in cli("train", "sounds", "-o", "m", status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 5000}, "the longest sound has"),
        ({"ngram": 3}, "need a front end"),
        ({"front_end": "fft"}, "unknown front end"),
        ({"front_end": "bank", "window": 16}, "at least 32 rows"),
        ({"shift": 1, "rule": "wired"}, "--shift is for images"),
    ],
)
def test_options_that_do_not_suit_sound(tmp_path, rng, options, message):
    with pytest.raises(InputError, match=message):
        hdloom.train(record(tmp_path, rng, 2), **options)


def test_a_model_refuses_what_it_would_mishear(listener, tmp_path, rng):
    for sound, rate, message in [((99,), 16_000, "at 8,000 Hz"), ((99, 2), RATE, "2 channels")]:
        soundfile.write(tmp_path / "a.wav", rng.random(sound), rate)
        with pytest.raises(InputError, match=message):
            listener.predict(tmp_path / "a.wav")
    with pytest.raises(InputError, match="multiply these by 32,768"):
        listener.predict(rng.random((3, 1024)))
    with pytest.raises(InputError, match="has no front end"):
        hdloom.train(hum(rng, 4), dim=64).predict(tmp_path / "a.wav")


def test_auto_finds_pitch_that_the_n_gram_misses(rng):
    model, test = hdloom.train(hum(rng), window=128), hum(rng)
    assert model.front_end.kind == "bank"
    assert model.evaluate(test).accuracy > 0.97
    assert hdloom.train(hum(rng), window=128, ngram=3).evaluate(test).accuracy < 0.9


@pytest.mark.parametrize("kind", ["stats", "bank", "counts"])
def test_rows_and_windows_give_one_answer_before_and_after_saving(kind, rng, tmp_path):
    model, rows = hdloom.train(hum(rng), window=67, stride=20, front_end=kind, dim=256), hum(rng, 1)
    model.save(tmp_path / "m")
    windows = np.stack([rows.x[start : start + 67] for start in range(0, 400 - 66, 20)])
    for each in (windows, windows.reshape(len(windows), -1)):
        np.testing.assert_array_equal(hdloom.load(tmp_path / "m").encode(each), model.encode(rows))


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "wired", "dim": 62, "epochs": 100},
        {"reject": 0.05, "balanced": True, "features": 8},
        {"clusters": 2},
    ],
)
def test_a_front_end_goes_before_any_other_part(rng, options):
    model = hdloom.train(hum(rng), window=256, stride=32, front_end="bank", **options)
    assert model.evaluate(hum(rng)).accuracy > 0.8


def test_overlapping_windows_are_not_copied(rng):
    model, rows = hdloom.train(hum(rng), window=400, front_end="stats", dim=64), hum(rng, 100).x
    tracemalloc.start()
    samples = model.front_end.shaped(Dataset.from_arrays(rows), 1, training=False)
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    assert len(samples) == len(rows) - 399
    assert peak < rows.nbytes * 400 / 4


def test_explore_estimates_the_core_behind_the_chosen_front_end(tmp_path, rng):
    sizes = {"rules": ["margin"], "dims": [64], "levels": [4], "least_rate": 10**11}
    found = hdloom.explore(record(tmp_path / "in", rng, 7), tmp_path, board="icebreaker", **sizes)
    assert [point.reason for point in found.points] == ["too slow, by estimate"]


def test_from_a_table_for_each_recording(cli, rng):
    rows = hum(rng, 16)
    for run in range(16):
        (folder := Path("runs", ["low", "high"][run % 2])).mkdir(parents=True, exist_ok=True)
        names, values = np.array(["time", "x", "y"]), rows.x[rows.recordings == run]
        table, order = np.column_stack([np.arange(400), values]), rng.permutation(3)
        header = ",".join(names[order])
        np.savetxt(folder / f"{run}.csv", table[:, order], "%g", ",", header=header, comments="")
    assert "128 rows × 2 channels" in cli("train", "runs", "-o", "m", "--window", 128)
    assert cli("evaluate", "m", "runs", "--json")["samples"] == 16 * 5
    assert cli("predict", "m", "runs/high/3.csv").split() == ["high"] * 5
    Path("runs/low/odd.csv").write_text(
        "time,x,z\n" + "".join(f"{n},{n % 3},{n % 2}\n" for n in range(50))
    )
    assert "low/odd.csv: it and the first file differ in using 'y', 'z'" in cli(
        "train", "runs", "-o", "m", "--window", 128, status=2
    )
