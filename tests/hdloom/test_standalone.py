"""Designs that stand alone, from their sensors' pins to their lines of text."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sounds import TUNES, hum, whistle

import hdloom
from hdloom import Dataset, InputError
from hdloom.flow.standalone import SensingBoard, sensed
from hdloom.golden.listening import NOTHING, Listener, swings
from hdloom.hardware.planner import Target, plan
from hdloom.running.listening import play
from hdloom.sim.words import numbers, words

CHANNELS = {"i2s": 2, "pdm": 1, "adc": 2, "adxl345": 3}


def reports(listener, loudness, rows, unknown=None):
    reported, faults = listener.reports(np.array(loudness), np.array(rows), unknown)
    return {n: int(row) for n, row in enumerate(reported) if row != NOTHING}, np.flatnonzero(
        faults
    ).tolist()


def test_listening_by_hand():
    assert swings(np.array([[1, 0], [4, 0], [4, -9], [5, -9]]), 2).tolist() == [4, 9]
    word = [8] * 8 + [9, 50, 90, 40, 9] + [8] * 6
    assert reports(Listener(64, 5, bursts=True), word * 2, range(38)) == ({12: 12, 31: 31}, [])
    assert reports(Listener(64, 5, 95, bursts=True), word, range(19)) == ({}, [])
    states = [0] * 5 + [1, 2, 1, 1, 1, 3, 3, 1, 1]
    assert reports(Listener(64, 2), [7] * 14, states, unknown=3) == ({4: 0, 8: 1, 13: 1}, [])
    assert reports(Listener(64, 1), [7, 7, 7, 0, 0, 7, 7, 7], [1] * 8) == ({2: 1, 6: 1}, [4, 5])


def steady(rng, sensor, **options):
    """A model of a low tone and a high one, and 400 rows of each."""

    def tones(runs):
        labels, shape = np.arange(400 * runs) // 400 % 2, (400 * runs, CHANNELS[sensor])
        x = 2000 + 900 * np.sin(np.cumsum(0.3 + labels))[:, None] + rng.normal(0, 30, shape)
        return Dataset.from_arrays(x.round(), labels, recording=np.arange(len(x)) // 400)

    return hdloom.train(
        tones(8), window=40, front_end="bank", rule="margin", dim=128, **options
    ), tones(2)


@pytest.mark.slow
@pytest.mark.parametrize("sensor", CHANNELS)
def test_through_each_sensor_s_pins(rng, sensor):
    model, test = steady(rng, sensor)
    asked = hdloom.request(model, sensor=sensor, rate=3200 if sensor == "adxl345" else 16_000)
    checked = hdloom.simulate(asked, test)
    assert (checked.samples, checked.mismatches) == (38, 0)
    assert checked.accuracy == pytest.approx(
        model.evaluate(test).accuracy, abs=0.1 * (sensor == "pdm")
    )

    board, rows = SensingBoard(plan(asked)), test.x[:400].astype(int)
    with board.powered() as harness:
        assert play(board, harness, rows).split()[0] == "0"
        harness["unplugged"] = 1
        assert play(board, harness, test.x[400:].astype(int)) == "# sensor fault\r\n"
        assert harness["fault"]
        harness["unplugged"] = 0
        assert play(board, harness, rows).startswith("# sensor is back\r\n0\r\n")
        if sensor != "pdm":  # Its modulator's noise always changes.
            assert play(board, harness, 0 * rows + rows[-1]).endswith("# sensor fault\r\n")


def concert(rng, tunes):
    """Whistles, with pauses of noise around them."""
    parts = [
        part for tune in tunes for part in (np.zeros(rng.integers(1400, 2500)), whistle(rng, tune))
    ]
    sound = np.concatenate([*parts, np.zeros(1500)])
    return np.rint(32768 * (sound + 0.002 * rng.standard_normal(len(sound)))).astype(int)[:, None]


@pytest.mark.slow
def test_each_event_is_reported_once_and_silence_never(listener, rng):
    board, tunes = (
        SensingBoard(plan(hdloom.request(listener, sensor="i2s"))),
        rng.choice([*TUNES], 8),
    )
    with board.powered() as harness:
        assert play(board, harness, concert(rng, tunes)).split() == tunes.tolist()
        assert listener.classes[harness["label"]] == tunes[-1]


def test_a_label_stays_one_line(listener):
    [task] = listener.schema.tasks
    tasks = (task.model_copy(update={"labels": ("a\nb", "# learned", "é\0")}),)
    model = replace(listener, schema=listener.schema.model_copy(update={"tasks": tasks}))
    lines = SensingBoard(plan(hdloom.request(model, sensor="i2s"))).alone.lines
    assert lines == [b"a_b\r\n", b"_ learned\r\n", "é_\r\n".encode()]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--sensor", "spdif"], 2, "unknown sensor"),
        (["--sensor", "adxl345"], 2, "1 channels are needed, and an ADXL345 accelerometer has 3"),
        (["--sensor", "i2s", "--rate", 16_000], 2, "takes sound at 8,000 Hz"),
        (["--rate", 8000], 2, "--rate needs --sensor"),
        (["--sensor", "i2s", "--pins", "sck=9"], 2, "pin 9 is wanted for both"),
        (["--sensor", "i2s", "--pins", "sck=4,ws=4"], 2, "pin 4 is wanted for both"),
        (["--sensor", "i2s", "--pins", "miso=4"], 2, "no signal 'miso'"),
        (["--sensor", "i2s", "--baud", 300], 2, "takes longer than an event"),
        (["--sensor", "i2s", "--clock", 16.5], 2, "multiple of 0.512 MHz"),
        (["--sensor", "i2s", "--board", "upduino-v3"], 2, "steady clock"),
    ],
)
def test_what_cannot_work_is_refused(cli, listener, options, status, message):
    listener.save("m")
    assert message in cli(
        "build", "m", "--board", "icebreaker", "-o", "out", *options, status=status
    )


def test_rates_and_ranges_that_a_sensor_lacks(cli, rng):
    model, _ = steady(rng, "adxl345", stride=1)
    for sensor, rate, message in [("adxl345", 120, "25, 50, 100"), ("adc", 20_000, "1 to 11,666")]:
        with pytest.raises(InputError, match=message):
            hdloom.request(model, sensor=sensor, rate=rate)
    model.save("m")
    build = (
        "build",
        "m",
        "--board",
        "icebreaker",
        "-o",
        "out",
        "--baud",
        3_000_000,
        "--sensor",
        "adc",
    )
    assert "too slow for its sensor" in cli(*build, status=1)
    loud = hum(rng, 8, channels=3)
    with pytest.raises(InputError, match="or values in g"):
        hdloom.request(hdloom.train(replace(loud, x=20 * loud.x), dim=64), sensor="adxl345")


@pytest.fixture(scope="module")
def teachable():
    """Rows of three numbers, and the same design with its cells in SPRAM, which its flash must fill."""
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    model = hdloom.train(
        Dataset.from_arrays(rng.integers(100, size=(200, 3)) + 200 * labels[:, None], labels),
        dim=40,
    )
    target = plan(hdloom.request(model.learning(), sensor="adc", rate=8000), "icebreaker")
    return model, SensingBoard(Target(replace(target.design, spram=("cells",)), target.board))


def hear(board, harness, rng, low, rows=12):
    return play(board, harness, rng.integers(low, low + 100, (rows, 3)))


def teach(harness, key):
    return harness.serial(key, cycles_per_bit=4, patience=1)


def distances(board, harness):
    """Of one sample from each row, which tells one state of the memory from another."""
    stimulus, _ = sensed(board.alone.sensor, np.tile([50, 250, 50], (4, 1)))
    wanted = {"distances": words(rows=np.zeros(4))}
    got = harness.run({"i": stimulus}, wanted, patience=board.patience).outputs["distances"]
    return numbers(got["rows"])[-2:].tolist()


@pytest.mark.slow
def test_it_is_taught_by_a_key_and_remembers(teachable, rng):
    _, board = teachable
    with board.powered() as harness:
        assert hear(board, harness, rng, 0) == "0\r\n"
        for _ in range(6):
            teach(harness, b"1")
            assert "# learned" in hear(board, harness, rng, 0, 400)
        harness.reset()
        assert hear(board, harness, rng, 0) == "1\r\n"
        harness["teach"] = 1  # Held at power-on, it brings back the model as it was built.
        harness.reset()
        assert hear(board, harness, rng, 0) == "0\r\n"
        assert not harness["misused"]


@pytest.mark.slow
def test_it_is_taught_by_its_buttons(teachable, rng):
    _, board = teachable
    with board.powered() as harness:
        said = hear(board, harness, rng, 0, 200)
        for button in ("next", "teach"):
            harness[button] = 1
            said += hear(board, harness, rng, 0, 200)
            harness[button] = 0
        said += hear(board, harness, rng, 0, 400)
    assert [line for line in said.splitlines() if "#" in line] == [
        "# chosen: 1",
        "# teach: 1",
        "# learned",
    ]


@pytest.mark.slow
def test_capturing_gives_files_that_train(cli, rng):
    sound = np.rint(9000 * np.sin(np.arange(2400) / 3)).astype(np.int16)
    soundfile.write("tone.wav", sound, 8000)
    capture = "capture", "data", "tone", "--sensor", "i2s", "--rate", 8000, "--port", "sim"
    for _ in range(2):
        cli(*capture, "--play", "tone.wav", "--seconds", 0.1, "--takes", 2)
    takes = [soundfile.read(path, dtype="int16") for path in sorted(Path("data/tone").iterdir())]
    assert [(len(take), rate) for take, rate in takes] == [(800, 8000)] * 4
    assert all(take.tobytes() in sound.tobytes() for take, _ in takes)


@pytest.mark.slow
def test_its_folder_has_the_top_and_a_data_sheet(cli, listener):
    listener.save("m")
    cli("generate", "m", "--sensor", "i2s", "--board", "icebreaker", "-o", "ip")
    assert "sensor_sck" in Path("ip/hdloom_core.v").read_text()
    assert "INMP441" in Path("ip/hdloom_core.md").read_text()
