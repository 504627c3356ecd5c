"""Finding boards, their ports and their tools; and netlists for each family."""

import sys
from pathlib import Path

import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

import hdloom
from hdloom.boards import yowasp
from hdloom.boards.table import BOARDS, find_board
from hdloom.flow import bitstreams
from hdloom.running.ports import find_port


@pytest.fixture(scope="module")
def tiny(digits):
    data = digits[0][digits[0].labels < 3]
    return hdloom.train(data, rule="wired", dim=21, levels=2, features=16, epochs=5)


def test_the_list_has_every_named_board_and_the_library_s(cli):
    listed = cli("boards")
    assert all(name in listed for name in BOARDS)
    named = {find_board(name).platform for name in BOARDS}
    under_short_names = sum(each.__module__.startswith("amaranth_boards.") for each in named)
    assert listed.count("amaranth_boards.") + under_short_names >= 35


def test_a_platform_in_the_current_folder(cli):
    Path("mine.py").write_text(
        "from amaranth_boards.icestick import ICEStickPlatform\nclass Mine(ICEStickPlatform): pass"
    )
    assert find_board("mine:Mine").chip == find_board("mine.py:Mine").chip == "iCE40HX1K"


def plug_in(monkeypatch, *ports):
    def info(device, usb_id, location):
        port = ListPortInfo(device, skip_link_detection=True)
        (port.vid, port.pid), port.location = usb_id, location
        return port

    monkeypatch.setattr(list_ports, "comports", lambda: [info(*port) for port in ports])


def test_the_port_is_found_by_its_usb_identity(monkeypatch):
    modem, ft2232h = ("modem", (0x1234, 1), "1-3:1.0"), (0x0403, 0x6010)
    icebreaker = ("usb1", ft2232h, "1-1:1.1"), ("usb0", ft2232h, "1-1:1.0")
    plug_in(monkeypatch, modem, *icebreaker)
    assert find_port("auto") == "usb1"
    plug_in(monkeypatch, *icebreaker, ("usb2", (0x0403, 0x6015), "1-2"))
    with pytest.raises(hdloom.InputError, match=r"usb1.*usb2.*choose one with --port"):
        find_port("auto")
    plug_in(monkeypatch, modem)
    with pytest.raises(hdloom.InputError, match="no board is plugged in"):
        find_port("auto")


def program_in(folder, name, body):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!{sys.executable}\nimport sys\n{body}")
    (folder / name).chmod(0o755)
    return str(folder / name)


@pytest.mark.parametrize(("release", "is_used"), [("0.72", True), ("0.23", False)])
def test_a_native_yosys_is_used_if_its_release_is_known(tmp_path, monkeypatch, release, is_used):
    path = program_in(tmp_path, "yosys", f"print('Yosys {release} (git sha1 0)')")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert yowasp.native("yosys") == (path if is_used else None)
    assert (yowasp.versions().get("yosys") == path) == is_used


def test_the_flash_is_written_by_the_tool_that_is_named(tmp_path, monkeypatch, capfd):
    board, bitstream = find_board("ulx3s-25f"), tmp_path / "hdloom.bit"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(hdloom.CheckFailed, match="needs openFPGALoader on PATH"):
        bitstreams.program(board, bitstream, to_flash=True)
    program_in(tmp_path, "openFPGALoader", "print(*sys.argv[1:])")
    bitstreams.program(board, bitstream, to_flash=True)
    assert capfd.readouterr().out == f"-b ulx3s -f {bitstream}\n"


@pytest.mark.slow
def test_a_pin_that_the_package_lacks(cli, tiny):
    tiny.save("m")
    build = "build", "m", "--board", "icebreaker", "-o", "out", "--uart", "99,4"
    assert "has no pin 99" in cli(*build, status=2) and not Path("out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gowin", "xilinx"])
def test_a_family_s_netlist_matches_golden(cli, family):
    cli("train", "digits:train", "-o", "m", "--dim", 160, "--levels", 4, "--features", 24)
    folding = "--folding", "beat=4,lanes=12,dims=1,search_lanes=8,rows=1"
    checked = cli(
        "simulate", "m", "digits:test", "--family", family, "--netlist", *folding, "--json"
    )
    assert (checked["samples"], checked["mismatches"]) == (359, 0)


@pytest.mark.slow
def test_a_gowin_bitstream_meets_timing(tiny, tmp_path):
    built = hdloom.build(tiny, tmp_path, board="tangnano-9k")
    assert 60 < built.clock_mhz <= built.fmax_mhz and built.bitstream.stat().st_size > 100_000
