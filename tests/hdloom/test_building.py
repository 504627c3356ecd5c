import os
from pathlib import Path

import pytest

import hdloom
from hdloom.boards import asic
from hdloom.flow.emit import core_verilog
from hdloom.hardware.planner import plan

pytestmark = pytest.mark.slow

TINY = Path(__file__).parents[1] / "boards/tiny.lib"
OSU_018 = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib"


@pytest.fixture
def model(random_model, tmp_path):
    random_model(4, 4, 1024, [3])[0].save(tmp_path / "m")
    return "m"


def test_any_board_and_its_programmer(cli, model, tmp_path, monkeypatch):
    board = "amaranth_boards.ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform"
    build = "build", model, "--board", board, "-o", "out", "--luts", 1600, "--program"
    monkeypatch.setenv("ICEPROG", "no-such-programmer")
    assert "needs no-such-programmer on PATH" in cli(*build, status=1)

    programmer = tmp_path / "iceprog"
    programmer.write_text('#!/bin/sh\nfor last; do :; done\ncp "$last" sent\n')
    programmer.chmod(0o755)
    monkeypatch.setenv("ICEPROG", str(programmer))
    assert Path(cli(*build, "--json")["bitstream"]).read_bytes() == Path("sent").read_bytes()


@pytest.mark.parametrize(
    ("board", "message"),
    [
        ("os:path", "not an Amaranth platform"),
        ("no_such:Board", "cannot load"),
        ("amaranth_boards.arty_a7:ArtyA7_35Platform", "no open flow for the xc7a35ti"),
    ],
)
def test_an_unsuitable_board_is_named(cli, model, board, message):
    assert message in cli("build", model, "--board", board, "-o", "out", status=2)


def test_what_a_board_cannot_do_is_refused_before_any_work(cli, model):
    build = "build", model, "-o", "out", "--board"
    assert "FT231X cannot make" in cli(*build, "ulx3s-25f", "--baud", 6_000_000, status=2)
    assert "--uart RX,TX" in cli(
        *build, "amaranth_boards.orangecrab_r0_1:OrangeCrabR0_1Platform", status=2
    )


def test_mapping_to_standard_cells(cli, model, monkeypatch, tmp_path):
    cells, area, bits = asic.map_cells(
        core_verilog(plan(hdloom.load(model))), TINY.read_bytes(), tmp_path
    )
    netlist = (tmp_path / asic.NETLIST).read_text()
    counts = {name: netlist.count(f"  {name} ") for name in ("BUF", "INV", "NAND", "NOR", "DFF")}
    assert counts["DFF"] > 100 and "always" not in netlist and bits >= 1024 * 3
    assert (cells, area) == (sum(counts.values()), 3 * cells - counts["INV"] + 9 * counts["DFF"])
    build = "build", model, "-o", "out", "--liberty"
    assert "not a liberty file" in cli(*build, os.devnull, status=2)
    monkeypatch.setenv("PATH", "")
    assert "opensta" in cli(*build, TINY, status=2)


@pytest.mark.opensta
def test_timing_standard_cells(cli, model):
    build = "build", model, "--liberty", OSU_018, "-o", "out"
    result = cli(*build, "--json")
    netlist = Path(result["netlist"]).read_text()
    assert netlist.count("DFFPOSX1") > 100 and "always" not in netlist
    assert 16 < result["area"] / result["cells"] < 96  # Between an inverter and a flip-flop.
    assert 100 < result["clock_mhz"] <= result["fmax_mhz"] < 1000
    assert "slack (MET)" in Path("out/hdloom.timing.txt").read_text()
    assert result["memory_bits"] >= 1024 * 3
    assert "timing failed" in cli(*build, "--clock", 2000, status=1)


@pytest.mark.opensta
def test_energy_follows_the_data(tmp_path, digits):
    model = hdloom.train(digits[0], rule="wired", dim=60, features=12, levels=4, epochs=5)
    busy, still = (
        hdloom.map_to_cells(model, tmp_path, liberty=OSU_018, data=x).energy_nj
        for x in (digits[1].x, digits[1].x[[0] * 100])
    )
    registers = (tmp_path / "hdloom.gates.v").read_text().count("DFFPOSX1")
    # By the library's tables, an edge up and an edge down take about 0.22 pJ inside that flip-flop.
    assert busy.clocking == still.clocking == pytest.approx(registers * 0.22e-3, rel=0.3)
    assert 0 < 3 * still.switching < busy.switching < busy.total < 4 * busy.clocking
