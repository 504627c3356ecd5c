"""The folder that `generate` writes, used without hdloom."""

import ctypes
import html
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from firmware import BUSY, WRONG_CORE, Firmware, compiler, shell
from markdown_it import MarkdownIt
from random_cores import matches

import hdloom
from hdloom.flow.emit import core_verilog
from hdloom.flow.simulators import open_harness
from hdloom.hardware.planner import plan
from hdloom.rtl.ports.registers import ControlBit, Register

pytestmark = pytest.mark.slow

LABELS = ["*/", '"<b>', "=1+1", "é\\n??/|`{{x}}"]
TEXTS = ["Tea for two", "two for tea", "ÉTÉ\tété", "no"] * 3


@pytest.fixture
def table_model(rng):
    x = rng.standard_normal((80, 14))
    data = hdloom.Dataset.from_arrays(x, np.resize(LABELS, 80), np.arange(80) // 40)
    return hdloom.train(data, dim=96, levels=6, features=11)


@pytest.fixture
def wired_model(rng):
    x = rng.standard_normal((80, 14))
    data = hdloom.Dataset.from_arrays(x, np.resize(LABELS, 80), np.arange(80) // 40)
    return hdloom.train(data, rule="wired", dim=40, levels=6, epochs=1)


@pytest.fixture
def text_model():
    return hdloom.train(hdloom.Dataset.from_arrays(TEXTS, LABELS * 3), dim=128, window=12)


@pytest.fixture
def window_model(rng):
    return hdloom.train(
        hdloom.Dataset.from_arrays(rng.random((40, 4, 3)), LABELS * 10), dim=64, ngram=2
    )


def from_data_sheet(folder, program):
    """Run the command that the data sheet gives for a program."""
    [command] = re.findall(f"`({program} .*?)`", (folder / "hdloom_core.md").read_text())
    return shell(command.replace("fusesoc", str(Path(sys.executable).with_name("fusesoc"))), folder)


def assert_passes_bench_and_lint(folder):
    bench, lint = (from_data_sheet(folder, program) for program in ("iverilog", "verilator"))
    assert (bench.returncode, bench.stdout[:4], bench.stderr) == (0, "PASS", "")
    assert (lint.returncode, lint.stderr) == (0, "")


@pytest.mark.parametrize("bus", ["stream", "axi", "wishbone", "uart"])
def test_the_bench_passes_and_can_fail(table_model, tmp_path, bus):
    hdloom.generate(table_model, tmp_path, bus=bus)
    assert_passes_bench_and_lint(tmp_path)
    assert shell("iverilog -g2012 -o tb *.v && vvp tb", tmp_path).stdout.startswith("PASS")
    expected = tmp_path / "hdloom_core_tb_output.hex"
    expected.write_text(
        re.sub(r"(.)\n$", lambda d: f"{int(d[1], 16) ^ 1:x}\n", expected.read_text())
    )
    failed = from_data_sheet(tmp_path, "iverilog")
    assert failed.returncode and "FAIL" in failed.stdout and "PASS" not in failed.stdout


def test_other_kinds_of_core(
    table_model, wired_model, text_model, window_model, random_bridge, tmp_path
):
    cores = [
        (
            table_model,
            {"board": "ulx3s-25f", "folding": "beat=8,lanes=11,dims=2,search_lanes=8,rows=1"},
        ),
        *((table_model.learning(3), {"bus": bus}) for bus in ("stream", "axi", "wishbone", "uart")),
        (hdloom.request(table_model, raw=True), {"bus": "axi"}),
        (hdloom.request(window_model, raw=True), {"bus": "uart"}),
        *((table_model, {"family": family}) for family in ("gowin", "xilinx")),
        (text_model, {"bus": "wishbone"}),
        *((wired_model, {"bus": bus}) for bus in ("axi", "wishbone", "uart")),
        (wired_model, {"board": "icebreaker"}),
        (random_bridge(8, 4, (4, 4, 4)), {"bus": "axi"}),
        (random_bridge(4, 2, (3, 3, 3), blocks=3), {"bus": "wishbone"}),
        (hdloom.request(random_bridge(4, 2, (3, 3, 3), blocks=3), raw=True), {"bus": "stream"}),
    ]
    for n, (model, options) in enumerate(cores):
        hdloom.generate(model, tmp_path / str(n), **options)
        assert_passes_bench_and_lint(tmp_path / str(n))


def test_fusesoc_and_two_cores_in_one_design(table_model, text_model, tmp_path):
    hdloom.generate(table_model, tmp_path, bus="axi")
    hdloom.generate(text_model, tmp_path, bus="axi", name="second")
    assert "PASS" in from_data_sheet(tmp_path, "fusesoc").stdout
    lint = f"{Path(sys.executable).with_name('fusesoc')} --cores-root . run --target lint second"
    assert shell(lint, tmp_path).returncode == 0
    (tmp_path / "both.c").write_text(
        '#include "second.h"\n#include "hdloom_core.h"\nint main(void) { return 0; }'
    )
    both = shell(f"iverilog -o tb *.v && vvp tb && {compiler('cc')} -o both *.c", tmp_path)
    assert (both.returncode, both.stdout[:4]) == (0, "PASS")


def test_two_cores_with_primitives_share_a_folder(table_model, text_model, tmp_path):
    for name, model in (("first", table_model), ("second", text_model)):
        hdloom.generate(model, tmp_path, board="ulx3s-25f", luts=2500, name=name)
    assert "CCU2C" in (tmp_path / "second_cells.v").read_text()
    assert shell("iverilog -o tb *.v && vvp tb", tmp_path).stdout.startswith("PASS")


def test_the_driver_is_also_cpp_and_every_feature_is_named(rng, tmp_path):
    names = [f"probe{n}" for n in range(40)]
    rows = [[*row, n % 2] for n, row in enumerate(rng.random((30, 40)).tolist())]
    text = "\n".join(",".join(map(str, row)) for row in [[*names, "label"], *rows])
    (tmp_path / "t.csv").write_text(text)
    board = "amaranth_boards.orangecrab_r0_2:OrangeCrabR0_2Platform"  # It has no UART.
    hdloom.generate(hdloom.train(tmp_path / "t.csv", dim=64), tmp_path, bus="wishbone", board=board)
    sheet = (tmp_path / "hdloom_core.md").read_text()
    assert re.findall(r"^\| \d+ \| `(\w+)`", sheet, re.MULTILINE) == names
    built = shell(
        f"{compiler('c++')} -std=c++14 -pedantic -Werror -x c++ -c hdloom_core.c", tmp_path
    )
    assert built.returncode == 0, built.stderr


def test_labels_stay_text(table_model, tmp_path):
    hdloom.generate(table_model, tmp_path, bus="axi")
    for path in set(tmp_path.iterdir()) - {sheet := tmp_path / "hdloom_core.md"}:
        assert path.suffix == ".blob" or not any(
            label in path.read_text() for label in ("<b>", "=1+1", "??/")
        )
    page = MarkdownIt().enable("table").render(sheet.read_text())
    [row] = re.findall(r"Rows of task 0</td>\s*<td>(.*)</td>", page)
    assert sorted(map(html.unescape, re.findall("<code>([^<]*)</code>", row))) == sorted(LABELS)


@pytest.mark.parametrize(
    ("kind", "bus", "folding"),
    [
        ("table_model", "axi", None),
        ("table_model", "wishbone", "beat=11,lanes=11,dims=2,search_lanes=8,rows=1"),
        ("text_model", "axi", None),
        ("wired_model", "axi", None),
        ("window_model", "wishbone", None),
    ],
)
def test_the_c_driver_loads_and_classifies(request, rng, tmp_path, kind, bus, folding):
    model = request.getfixturevalue(kind)
    if kind == "text_model":
        x = [*TEXTS, "TEA\xa0été ☃ and much more", ""]
    else:
        x = rng.standard_normal((12, model.features))
        kept = slice(None) if model.quantiser.kept is None else model.quantiser.kept
        x[0, ::2], x[1, kept], x[2], x[3] = np.nan, model.quantiser.cuts[:, 1], 1e300, -1e300
    tasks = np.arange(len(x)) % len(model.schema.tasks)
    match = matches(model, *next(model.inputs(*model.read(x, tasks, labelled=False))))
    fields = (
        match if model.states else match._replace(runner_up=0 * tasks)
    )  # A wired memory has none.
    wanted = list(zip(model.predict(x, tasks), *fields[1:], strict=True))

    hdloom.generate(model, tmp_path, bus=bus, folding=folding)
    other = (
        replace(model, memory=replace(model.ram, rows=~model.ram.rows)) if model.states else model
    )
    with open_harness(core_verilog(plan(other, folding=folding), bus)) as harness:
        firmware = Firmware(tmp_path, harness, bus)
        assert firmware.c.hdloom_core_init(firmware.bus) == 0
        assert list(map(firmware.classify, x, tasks.tolist(), strict=True)) == wanted
        assert firmware.c.hdloom_core_label(0, 99) is None

        getattr(firmware, bus)(4 * Register.CONTROL.number, ControlBit.REGISTERS)
        getattr(firmware, bus)(4 * Register.DATA.number, 0)  # A sample that is never finished.
        assert firmware.c.hdloom_core_classify(firmware.bus, None, 0, None) == BUSY
        assert firmware.c.hdloom_core_init(firmware.bus) == 0
        assert (firmware.classify(x[0], 0), firmware.refusals) == (wanted[0], 0)


@pytest.mark.parametrize(
    ("options", "bus"),
    [
        ({"reject": 0.2, "balanced": True}, "wishbone"),
        ({"one_class": True}, "axi"),
        ({"clusters": 3}, "wishbone"),
        ({"regress": True}, "axi"),
    ],
)
def test_every_head_through_the_bench_and_the_c_driver(rng, tmp_path, options, bus):
    y = np.arange(200) % 3
    other, model = (
        hdloom.train(
            hdloom.Dataset.from_arrays(rng.normal(y[:, None], 1, (200, 4)), y), dim=40, **options
        )
        for _ in range(2)
    )
    hdloom.generate(model, tmp_path, bus=bus)
    assert_passes_bench_and_lint(tmp_path)
    x = rng.normal(1, 2.5, (20, 4))
    with open_harness(core_verilog(plan(model if model.value else other), bus)) as harness:
        firmware = Firmware(tmp_path, harness, bus)
        assert firmware.c.hdloom_core_init(firmware.bus) == 0  # It loads limits and offsets too.
        labels, distances, _ = zip(*(firmware.classify(row, 0) for row in x), strict=True)
    if model.value:
        firmware.c.hdloom_core_value.restype = ctypes.c_double
        assert [*map(firmware.c.hdloom_core_value, distances)] == model.predict(x).tolist()
    else:
        assert list(labels) == [*map(str, model.predict(x))] and len(set(labels)) > 1


def test_the_c_driver_refuses_another_core(table_model, text_model, tmp_path):
    hdloom.generate(table_model, tmp_path, bus="wishbone")
    with open_harness(core_verilog(plan(text_model), "wishbone")) as harness:
        firmware = Firmware(tmp_path, harness, "wishbone")
        assert firmware.c.hdloom_core_init(firmware.bus) == WRONG_CORE


@pytest.mark.parametrize(
    ("kind", "relative"), [("stats", False), ("bank", False), ("bank", True), ("counts", False)]
)
def test_the_driver_has_the_front_end(kind, relative, rng, tmp_path):
    x = rng.standard_normal((60, 67, 2)) * 10 ** rng.uniform(-3, 0, (60, 1, 2)) + [0, 7]
    model = hdloom.train(hdloom.Dataset.from_arrays(x, LABELS * 15), front_end=kind, dim=64)
    front = replace(model.front_end, frames=1 if kind == "counts" else 2, relative=relative)
    features = front.shaped(hdloom.Dataset.from_arrays(x, LABELS * 15), 1, training=False)
    model = replace(
        hdloom.train(features, dim=64), front_end=front, schema=model.schema, whole=None
    )
    x[0, 5], x[1, ::2], x[2] = np.nan, 1e9, -1e300
    hdloom.generate(model, tmp_path, bus="axi")
    flags = "-std=c99 -Wall -Wextra -pedantic -Werror -O2 -shared -fPIC"
    assert not shell(f"{compiler('cc')} {flags} hdloom_core.c -o core.so", tmp_path).stderr
    quantise = ctypes.CDLL(str(tmp_path / "core.so")).hdloom_core_quantise
    wanted = model.to_core(model.samples(x, labelled=False, part="test").x)
    for window, levels in zip(x, wanted, strict=True):
        quantise(window.ctypes, (inputs := np.empty(len(levels), np.uint16)).ctypes)
        np.testing.assert_array_equal(inputs, levels)
