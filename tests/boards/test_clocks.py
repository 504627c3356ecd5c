"""PLL settings, against the vendors' limits and the open tools' own calculators."""

import json
import re

import pytest

import hdloom
from hdloom.boards import yowasp
from hdloom.boards.table import TOOLCHAINS, find_board
from hdloom.boards.toolchain import Resources
from hdloom.flow.bitstreams import Layout


@pytest.mark.parametrize("mhz", [60, 80, 120, 160])
def test_the_ecp5_phase_detector_stays_in_range(mhz):
    [pll] = [pll for pll in find_board("ulx3s-25f").plls() if pll.mhz == mhz]
    assert pll.detector_mhz >= 10 and 400 <= pll.vco_mhz <= 800


@pytest.mark.parametrize("mhz", [17, 42, 54, 100])
def test_ice40_settings_are_icepll_s(mhz, tmp_path):
    report = yowasp.run("icepll", "-i", "12", "-o", str(mhz), folder=tmp_path)
    divr, divf, divq = (int(re.search(rf"DIV{n}: +(\d+)", report)[1]) for n in "RFQ")
    pll = min(find_board("icebreaker").plls(), key=lambda pll: abs(pll.mhz - mhz))
    assert pll[1:] == (divr + 1, divf + 1, 1 << divq)


def test_block_ram_lowers_the_clock_that_nextpnr_reports():
    ecp5, ice40 = TOOLCHAINS["ecp5"], TOOLCHAINS["ice40"]
    assert [ecp5.true_fmax(300, Resources(brams=n)) for n in (0, 1)] == [300, 212]
    assert 1000 / ice40.true_fmax(50, Resources(brams=1)) == pytest.approx(20.42)


@pytest.mark.slow
def test_what_a_ulx3s_bitstream_is_made_from(random_model, tmp_path, monkeypatch):
    routed, pack = [], Layout.bitstream
    monkeypatch.setattr(Layout, "bitstream", lambda self: routed.append(self.folder) or pack(self))
    model = random_model(4, 4, 1024, [3])[0]
    hdloom.build(model, tmp_path, board="ulx3s-12f", luts=1700, clock_mhz=60)
    assert re.search(r"\(PASS at 60.00 MHz\)", (tmp_path / "hdloom.timing.txt").read_text())
    [folder] = routed
    top = json.loads((folder / "top.json").read_text())["modules"]["top"]
    rams = [cell["parameters"] for cell in top["cells"].values() if cell["type"] == "DP16KD"]
    assert {ram[f"WRITEMODE_{port}"] for ram in rams for port in "AB"} == {"NORMAL"}
    [pin] = re.findall(r'LOCATE COMP "(\S+)" SITE "L2"', (folder / "top.lpf").read_text())
    [buffer] = [
        c for c in top["cells"].values() if top["ports"][pin]["bits"] in c["connections"].values()
    ]
    assert buffer["connections"]["I"] == ["1"]


@pytest.mark.slow
def test_the_finished_bitstream_has_the_clock_that_was_chosen_after_routing(digits, tmp_path):
    data = digits[0][digits[0].labels < 3]
    model = hdloom.train(data, rule="wired", dim=21, levels=2, features=16, epochs=5)
    built = hdloom.build(model, tmp_path, board="ulx3s-12f")
    yowasp.run("ecpunpack", built.bitstream.name, "top.config", folder=tmp_path)
    words = dict(re.findall(r"word: (CLK\w+_DIV) ([01]+)", (tmp_path / "top.config").read_text()))
    by, times, over = (int(words.get(f"CLK{n}_DIV", "0"), 2) + 1 for n in ("I", "OP", "OS"))
    assert 25 / by * times / over == pytest.approx(built.clock_mhz)
    assert 0.95 * built.fmax_mhz < built.clock_mhz <= built.fmax_mhz
