"""Boards that stand alone: `python benchmarks/standalone.py DATA FOLDER [PART …]`, as for `signals.py`.

`builds` makes iCEBreaker bitstreams. `pins` sends samples through each sensor's pins. `stream` plays
the test words to the simulated microphone, with pauses and in noise, and reads the UART. `adapting`
leaves each speaker out of training in turn, and then teaches five takes of each digit.
"""

import sys
import time
from pathlib import Path

import numpy as np
from signals import data_of, model_of

import hdloom
from hdloom.data.sounds import sound_files
from hdloom.flow.standalone import SensingBoard
from hdloom.hardware.planner import estimate, plan
from hdloom.running.listening import play

PLACES = Path(sys.argv[1]), Path(sys.argv[2])
BEARINGS_RATE, NOISE_DB, PAUSES = 12_000, -30, (0.3, 1)
BEARINGS_DIM = 512
"""Small enough to need no SPRAM, and so no logic to fill that from the flash."""


def builds() -> None:
    words = model_of("words", *PLACES)
    bearings = hdloom.train(
        data_of("bearings", "train", *PLACES), front_end="auto", dim=BEARINGS_DIM
    )
    print("bearings", bearings.evaluate(data_of("bearings", "test", *PLACES)).accuracy)
    requests = {
        "words": hdloom.request(words, sensor="i2s"),
        "bearings": hdloom.request(bearings, sensor="adc", rate=BEARINGS_RATE),
        "teachable": hdloom.request(words.learning(), sensor="i2s"),
    }
    for name, asked in requests.items():
        target, built = (
            plan(asked, "icebreaker"),
            hdloom.build(asked, PLACES[1] / f"{name}-board", board="icebreaker"),
        )
        print(name, built, "estimated as", estimate(target.design, target.board), flush=True)


def pins() -> None:
    words, bearings, watch = (
        hdloom.read_data(data_of(n, "test", *PLACES)) for n in ("words", "bearings", "watch")
    )
    axes = [
        hdloom.Dataset.from_arrays(
            each.x.reshape(-1, 100, 6)[:, :, :3], each.labels, recording=each.recordings
        )
        for each in (hdloom.read_data(data_of("watch", "train", *PLACES)), watch)
    ]
    trials = [
        ("adxl345", hdloom.train(axes[0], front_end="stats"), axes[1][::37], 50),
        ("i2s", model_of("words", *PLACES), words[::15], None),
        ("pdm", model_of("words", *PLACES), words[::15], None),
        ("adc", model_of("bearings", *PLACES), bearings[::20], BEARINGS_RATE),
    ]
    for sensor, model, test, rate in trials:
        checked = hdloom.simulate(hdloom.request(model, sensor=sensor, rate=rate), test)
        print(sensor, checked, f"On the host: {model.evaluate(test).accuracy:.2%}", flush=True)


def stream() -> None:
    """A word is right if one line comes between its start and the next word's, and names it."""
    model, test = model_of("words", *PLACES), hdloom.read_data(data_of("words", "test", *PLACES))
    rng, board = (
        np.random.default_rng(0),
        SensingBoard(plan(hdloom.request(model, sensor="i2s"), "icebreaker")),
    )
    noise = np.median([word.std() for word in test.x[:, 0]]) * 10 ** (NOISE_DB / 20)
    late = round(PAUSES[0] * test.rate)  # A report may come this long after the next word begins.
    order, parts = rng.permutation(len(test)), [np.zeros((2 * test.rate, 1))]
    for n in order:
        parts.append(np.pad(test.x[n, 0], [(0, round(rng.uniform(*PAUSES) * test.rate)), (0, 0)]))
    sound = np.concatenate([*parts, np.zeros((late, 1))])
    sound = np.rint(sound + noise * rng.standard_normal(sound.shape))
    with board.powered() as harness:
        edges = np.cumsum([len(each) for each in parts[:-1]]) + late // 2
        before, *heard = (
            play(board, harness, each, linger=False).split() for each in np.split(sound, edges)
        )
    right = sum(
        lines == [str(label)] for lines, label in zip(heard, test.labels[order], strict=True)
    )
    extra, minutes = (
        len(before) + sum(max(0, len(lines) - 1) for lines in heard),
        len(sound) / test.rate / 60,
    )
    print(
        f"{right / len(test):.1%} right; {heard.count([])} missed; {extra} extra in {minutes:.1f} min"
    )


def adapting() -> None:
    parts = [data_of("words", part, *PLACES) for part in ("train", "test")]
    speakers, tests = (
        np.array([f.stem.split("_")[1] for f in sound_files(each)]) for each in parts
    )
    train, test, rows = *map(hdloom.read_data, parts), []
    for speaker in np.unique(speakers):
        if not (path := PLACES[1] / f"without-{speaker}.hdloom").exists():
            hdloom.train(train[speakers != speaker]).save(path)
        model, lesson = hdloom.load(path), test[tests == speaker]
        adapted = hdloom.learn(model, lesson, adapt=True)
        if not rows:
            on_chip = hdloom.learn(model, lesson, port="sim")
            print(
                "The Verilog's rows equal golden's:",
                np.array_equal(on_chip.ram.rows, adapted.ram.rows),
            )
        asked = train[speakers == speaker], test[tests != speaker]
        rows.append([each.evaluate(data).accuracy for data in asked for each in (model, adapted)])
        print(speaker, np.round(rows[-1], 3), flush=True)
    before, after, *_ = table = np.array(rows).T
    print("Own, before and after; others', the same:", table.mean(axis=1).round(4))
    print(f"Errors removed: {np.mean(1 - (1 - after) / (1 - before)):.1%}")


if __name__ == "__main__":
    for part in sys.argv[3:] or ("builds", "pins", "stream", "adapting"):
        start = time.time()
        globals()[part]()
        print(f"{part} took {time.time() - start:.0f} s", flush=True)
