"""Bridge networks with several blocks, and with symbols that the chip makes."""

import ctypes
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from firmware import NO_SUCH_CLASS, NO_SUCH_TASK, OK, running
from sounds import TUNES, record

import hdloom
from hdloom.bridge.pairing import usable
from hdloom.data.windows import windows

pytestmark = pytest.mark.slow

SMALL = {"dim": 256, "hidden": 48, "epochs": 30}


@pytest.fixture(scope="module")
def halves(digits):
    """For training and for testing: the top of each digit, with its label, and the bottom."""
    return [(hdloom.Dataset.from_arrays(d.x[:, :32], d.labels), d.x[:, 32:]) for d in digits]


@pytest.fixture(scope="module")
def model(halves):
    top, bottom = halves[0]
    return hdloom.train_bridge(top, blocks={"bottom": bottom}, fine_tune=20, **SMALL)


@pytest.fixture
def files(cli, model, halves):
    top, bottom = halves[1]
    model.save("m")
    np.savez("top.npz", x=top.x[:30], y=top.labels[:30])
    np.savez("bottom.npz", x=bottom[:30], y=top.labels[:30])
    np.savez("short.npz", x=bottom[:9])
    np.savez("shuffled.npz", x=bottom[:30], y=top.labels[29::-1])


def test_fusion_beats_each_block_alone(model, halves):
    top, bottom = halves[1]
    cases = {"input": top}, {"bottom": bottom}, {"bottom": bottom, "input": top}
    *alone, both = (np.mean(model.predict(each) == top.labels) for each in cases)
    assert min(alone) > 0.75
    assert both > max(alone) + 0.03


def test_a_block_that_drops_out_is_left_out(model, halves):
    top, bottom = (np.array(x[:6], float) for x in (halves[1][0].x, halves[1][1]))
    cases = {"input": top[:2], "bottom": bottom[:2]}, {"bottom": bottom[2:4]}, top[4:]
    wanted = np.vstack([model.decision_function(each) for each in cases])
    top[2:4] = bottom[4:] = np.nan
    assert (model.decision_function({"input": top, "bottom": bottom}) == wanted).all()
    bottom[3] = np.nan
    with pytest.raises(hdloom.InputError, match="sample 4 of 6 has no measurement"):
        model.predict({"input": top, "bottom": bottom})


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "m")
    assert hdloom.load(tmp_path / "m").to_bytes() == model.to_bytes()


def test_the_blocks_of_an_earlier_format_work_as_before():
    folder = Path(__file__).parents[1] / "stored_models"
    wanted = json.loads((folder / "predictions-2.json").read_text())["blocks-2"]
    model = hdloom.load(folder / "blocks-2.hdloom")
    assert model.predict(wanted["x"]).tolist() == wanted["labels"]
    assert model.translate(wanted["b"], "b", "label").tolist() == wanted["labels from b"]
    assert model.predict({"b": wanted["b"]}).tolist() == wanted["labels from b"]
    np.testing.assert_allclose(
        hdloom.imagine(model, range(3), block="b"), wanted["b from labels"], atol=1e-3
    )
    with pytest.raises(hdloom.InputError, match="'input' has real features"):
        hdloom.request(model, raw=True)


def test_every_verb_takes_blocks(cli, files, halves):
    top, bottom = halves[0]
    options = {"extractor_dim": 64, "dim": 16, "hidden": 4}  # It compiles quickly.
    hdloom.train_bridge(top, blocks={"bottom": bottom}, extractor="thermometer", **options).save(
        "s"
    )
    both = "s", "top.npz", "--block", "bottom=bottom.npz"
    checked = cli("simulate", *both, "--raw", "--json")
    assert checked["mismatches"] == 0
    assert checked["accuracy"] == cli("evaluate", *both, "--json")["accuracy"]
    alone = "s", "bottom.npz", "--as", "bottom"
    assert cli("run", *alone, "--raw", "--port", "sim") == cli("predict", *alone)
    cli("bridge", "translate", *alone, "--to", "input", "-o", "a.npz", "--raw", "--port", "sim")
    cli("bridge", "translate", *alone, "--to", "input", "-o", "b.npz")
    np.testing.assert_array_equal(np.load("a.npz")["x"], np.load("b.npz")["x"])


def test_any_block_is_generated(cli, files, model, halves):
    top, bottom = halves[1]
    drawn = hdloom.translate(model, {"bottom": bottom}, "input")
    assert np.mean((drawn - top.x) ** 2) < 0.85 * top.x.var(axis=0).mean()
    cli("bridge", "imagine", "m", "--to", "bottom", "-o", "c.npz")
    assert np.sum(model.predict({"bottom": np.load("c.npz")["x"]}) == range(10)) >= 8


def test_a_sound_draws_the_picture_that_has_its_label(cli, digits, rng):
    pictures = digits[0][digits[0].labels < 3]
    np.savez("drawn.npz", x=pictures.x.reshape(-1, 8, 8), y=np.array([*TUNES])[pictures.labels])
    record("heard", rng, 8), record("new", rng, 2)
    options = "--by-label", "--front-end", "none", "--dim", 64, "--hidden", 16
    assert "need a front end" in cli("bridge", "train", "heard", "-o", "m", *options, status=2)
    cli(
        "bridge",
        "train",
        "heard",
        "--block",
        "drawn=drawn.npz",
        "-o",
        "m",
        options[0],
        *options[3:],
    )
    for output in ("a.png", "a.npz"):
        cli("bridge", "translate", "m", "new", "--to", "drawn", "-o", output)
    drawn = np.load("a.npz")
    assert (hdloom.train("drawn.npz").predict(drawn["x"]) == drawn["y"]).all()


def test_two_signals_go_through_the_verilog(rng):
    def rows(runs):
        labels = np.arange(400 * runs) // 400 % 2
        each = (rng.normal(5, 1 + labels[:, None], (len(labels), channels)) for channels in (1, 2))
        return (hdloom.Dataset.from_arrays(x, labels) for x in each)

    first, second = rows(8)
    options = {"window": 32, "front_end": "stats", "extractor": "wired", "extractor_dim": 50}
    model = hdloom.train_bridge(first, blocks={"b": second.x}, dim=32, hidden=8, **options)
    first, second = rows(2)
    first = replace(first, recordings=np.arange(800) // 400)
    second.x[:100] = first.x[300:500] = np.nan
    checked = hdloom.simulate(hdloom.request(model, raw=True), {"input": first, "b": second})
    assert (checked.samples, checked.mismatches) == (48, 0)
    assert checked.accuracy == model.evaluate({"input": first, "b": second}).accuracy > 0.8


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "predict m top.npz --block bottom=short.npz",
            "'input' and 'bottom' have 30 and 9 samples",
        ),
        ("evaluate m top.npz --block bottom=shuffled.npz", "different labels at sample"),
        ("predict m top.npz --as left", "unknown block 'left'"),
        ("predict m top.npz --as label", "takes no data"),
        ("predict m top.npz --block input=top.npz", "'input' is given twice"),
        ("predict m top.npz --block bottom", "NAME=DATA"),
        ("predict m top.npz --block bottom=digits", "in the block 'bottom', the model takes 32"),
        ("bridge imagine m --to left", "unknown block 'left'"),
        ("bridge translate m top.npz --to bottom", "use an .npz file"),
        ("bridge translate m top.npz --to bottom -o top.npz", "would overwrite"),
        ("bridge train top.npz -o n --block b=short.npz", "give --by-label"),
        ("bridge train top.npz -o n --block b=short.npz --by-label", "block 'b', the data has no"),
        ("bridge train top.npz -o n --block label=bottom.npz", "is taken"),
        ("bridge train top.npz -o n --extractor conv", "16 × 16"),
        ("bridge train top.npz -o n --extractor wired --pretrain glyphs", "for the conv"),
        ("generate m -o core --sensor adc", "--sensor needs a binary model"),
    ],
)
def test_bad_input(cli, files, line, message):
    assert message in cli(*line.split(), status=2)


@pytest.mark.parametrize("label", [None, "state", "kind"])
def test_a_blocks_table_may_have_labels_and_they_are_no_feature(cli, rng, label):
    states = np.array(["on", "off"] * 30)
    first, second = (
        pd.DataFrame(rng.normal(2 * (states == "on")[:, None], 1, (60, 2)), columns=list(names))
        for names in ("pq", "uv")
    )
    first.assign(state=states).to_csv("a.csv", index=False)
    (second := second.assign(**{label: states} if label else {})).to_csv("b.csv", index=False)
    second[::-1].to_csv("reversed.csv", index=False)
    both = "a.csv", "--label", "state", "--block"
    cli("bridge", "train", *both, "b=b.csv", "-o", "m", "--dim", 32, "--hidden", 8)
    assert hdloom.load("m").sources["b"].schema.table.feature_names == ["u", "v"]
    assert cli("evaluate", "m", *both, "b=b.csv", "--json")["accuracy"] > 0.9
    if label:
        assert "different labels" in cli("evaluate", "m", *both, "b=reversed.csv", status=2)


def test_training_never_loses_a_label_to_a_block_that_drops_out(halves):
    top, bottom = halves[0]
    with pytest.raises(hdloom.InputError, match="no whole sample of 3"):
        hdloom.train_bridge(top, blocks={"b": np.where(top.labels[:, None] == 3, np.nan, bottom)})


def test_no_training_window_spans_a_drop_out():
    x, labels = np.arange(40.0)[:, None], np.arange(40) // 20
    blocks = {"a": x, "b": np.where((x > 5) & (x < 9), np.nan, x)}
    kept = usable(
        {n: hdloom.Dataset.from_arrays(b, labels) for n, b in blocks.items()}, by_label=False
    )
    assert (np.diff(windows(kept["a"], 4, 1, one_label=True).x) == 1).all()


def test_no_block_and_no_blocks(model, five_tasks):
    with pytest.raises(hdloom.InputError, match="no block is present"):
        model.predict({})
    with pytest.raises(hdloom.InputError, match="only a Bridge network has blocks"):
        five_tasks.predict({"input": [[0]]})


@pytest.mark.parametrize(("bus", "raw"), [("axi", True), ("wishbone", False)])
def test_firmware_fuses_and_generates(random_bridge, rng, tmp_path, bus, raw):
    model = random_bridge(12, 3, (4, 4, 4), blocks=3)
    x, symbol, result = rng.random(12), (ctypes.c_uint16 * 12)(), (ctypes.c_uint32 * 3)()
    inputs = model.to_core(x[None])

    def packed(phases):
        firmware.c.hdloom_core_pack(phases.astype(np.uint16).ctypes, out := (ctypes.c_uint8 * 24)())
        return out

    def load(name):
        blobs.append((tmp_path / f"hdloom_core{name}.blob").read_bytes())
        assert firmware.load(blobs[-1], ctypes.c_size_t(len(blobs[-1]))) == OK

    with running(hdloom.request(model, raw=raw), tmp_path, bus) as firmware:
        sample, blobs = firmware.packed(x) if raw else packed(inputs), []
        load("_to_1")
        for absent in range(3):
            assert firmware.generate(sample, absent, symbol) == OK
            wanted = model.routed("block0", "block1").golden.translate(inputs, absent)[1]
            assert [*symbol] == wanted[0].tolist()
        if not raw:
            load("_label_to_0")
            label_symbol, code = firmware.c.hdloom_core_label_symbol, np.ones(24, np.uint16)
            assert [label_symbol(row, code.ctypes) for row in (3, 2)] == [NO_SUCH_CLASS, OK]
            assert firmware.generate(packed(code), 2, symbol) == OK
            assert (model.decode("block0", [[*symbol]]) == hdloom.imagine(model, ["c"])).all()
        load("")
        for absent in range(3):
            assert firmware.c.hdloom_core_classify(firmware.bus, sample, absent, result) == OK
            assert [*result] == np.ravel(model.golden.classify(inputs, absent).match).tolist()
        assert firmware.submit(sample, 3, 0) == firmware.generate(sample, 3, symbol) == NO_SUCH_TASK
        assert not firmware.refusals
