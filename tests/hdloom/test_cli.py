import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hdloom
from hdloom.flow.blocks import BLOCKS


@pytest.fixture
def model(five_tasks, tmp_path):
    five_tasks.save(tmp_path / "m.hdloom")
    return "m.hdloom"


def test_help_imports_nothing_slow():
    check = "import sys, hdloom.cli; print({'numpy', 'amaranth', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_train_predict_evaluate(cli, digits):
    trained = cli(
        "train", "digits", "-o", "a b/é.hdloom", "--split", "0,1/2,3,4", "--dim", 512, "--json"
    )
    assert (trained["classes"], trained["tasks"], trained["dim"]) == (5, 2, 512)
    test = digits[1][digits[1].labels < 5]
    np.savez("test.npz", x=test.x, y=test.labels)
    labels = cli("predict", "a b/é.hdloom", "test.npz").split()
    score = cli("evaluate", "a b/é.hdloom", "test.npz", "--json")
    assert score["accuracy"] == np.mean(np.array(labels, int) == test.labels) > 0.95
    assert set(cli("predict", "a b/é.hdloom", "digits", "--task-id", 1).split()) == {"2", "3", "4"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nothing.csv -o x", "no such file"),
        ("train one.npz -o x", "only one class"),
        ("train one.npz -o one.npz", "is not a model"),
        ("train digits -o . ", "not a plain file"),
        ("train digits -o x --dim 0", "dim must be"),
        ("train digits -o x --dim many", "--dim"),
        ("train digits -o x --split 0,1/1,2", "twice"),
        ("train digits -o x --rule magic", "unknown rule"),
        ("predict one.npz digits", "not an hdloom model"),
        ("predict m.hdloom one.npz --task-id 0", "takes 64 features"),
        ("evaluate m.hdloom digits --task-id 9", "unknown task '9'"),
        ("build m.hdloom --board zx81 -o x", "unknown board"),
        ("build m.hdloom --board icebreaker --clock 5000 -o x", "16.125 to 270 MHz"),
        ("generate m.hdloom -o x --folding lanes=3", "a folding is"),
        (
            "generate m.hdloom -o x --folding beat=4,lanes=6,dims=1,search_lanes=1,rows=1",
            "whole number",
        ),
        ("generate m.hdloom -o x --name a;b", "cannot name"),
        ("generate m.hdloom -o x --name module", "Verilog keyword"),
        ("run m.hdloom digits --port nowhere", "cannot open the port"),
        ("block hamming --width 0 -o x", "--width"),
        ("block hamming --classes 3 -o x", "not --classes"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, model, command, message):
    np.savez("one.npz", x=np.ones((4, 3)), y=np.ones(4))
    assert message in cli(*command.split(), status=2)
    assert not Path("x").exists()


def test_a_design_too_large_says_what_would_fit(cli, random_model):
    random_model(784, 2, 8192, [10], ram_ids=True)[0].save("big")
    message = cli("build", "big", "--board", "icebreaker", "-o", "x", status=1)
    assert "does not fit" in message
    assert "--dim 1024 would fit" in message
    assert not Path("x").exists()


def test_generated_verilog_is_the_same_every_time(cli, model, tmp_path, monkeypatch):
    texts = []
    for run in "ab":
        monkeypatch.setenv("HDLOOM_CACHE", str(tmp_path / f"cache-{run}"))
        result = cli("generate", model, "-o", run, "--json")
        texts.append(Path(result["verilog"][0]).read_text())
    assert texts[0] == texts[1]
    assert f"module {result['top']}(" in texts[0]
    assert ".py" not in texts[0]


@pytest.mark.parametrize("name", BLOCKS)
def test_every_block_can_be_written(cli, name):
    result = cli("block", name, "-o", "b.v", "--json")
    assert f"module {result['top']}(" in Path("b.v").read_text()
    assert result["latency_cycles"] > 0


@pytest.mark.slow
def test_simulate_with_waves(cli, model):
    result = cli("simulate", model, "digits", "--waves", "--json")
    assert (result["samples"], result["mismatches"]) == (359, 0)
    assert result["accuracy"] == cli("evaluate", model, "digits", "--json")["accuracy"]
    assert result["cycles_per_sample"] == 128 < result["latency_cycles"]
    assert Path(result["waves"]).stat().st_size > 1000


@pytest.mark.slow
@pytest.mark.parametrize("board", [[], ["--board", "icebreaker"]])
def test_run_prints_what_predict_prints(cli, model, board):
    assert cli("run", model, "digits", "--port", "sim", *board) == cli("predict", model, "digits")


@pytest.mark.slow
def test_run_loads_spram(random_model, rng):
    model, _, _ = random_model(500, 2, 256, [4], ram_ids=True)
    x = rng.random((5, 500))
    assert (
        hdloom.run(model, x, port="sim", board="icebreaker").tolist() == model.predict(x).tolist()
    )


@pytest.mark.slow
def test_demo(cli):
    result = cli("demo", "--json")
    assert (result["samples"], result["mismatches"]) == (359, 0)
    assert result["accuracy"] > 0.97
    assert result["fmax_mhz"] >= result["clock_mhz"]
    assert b"\x7e\xaa\x99\x7e" in Path(result["bitstream"]).read_bytes()[:64]  # The iCE40 preamble.


@pytest.mark.slow
def test_missed_timing_leaves_the_earlier_bitstream(cli, model):
    build = "build", model, "--board", "ulx3s-12f", "-o", "out", "--luts", 1800
    result = cli(*build, "--json")
    assert result["fmax_mhz"] >= result["clock_mhz"]
    assert result["samples_per_second"] == 1e6 * result["clock_mhz"] / result["cycles_per_sample"]
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert b"LFE5U-12F" in before[Path(result["bitstream"])][:64]
    assert "timing failed" in cli(*build, "--clock", 400, status=1)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
