"""The cells that synthesis makes, against the golden model."""

import pytest
from random_cores import text_model

import hdloom
from hdloom.flow.emit import core_netlist
from hdloom.hardware.planner import plan

pytestmark = pytest.mark.slow


def check(model, x, board, folding, *cells, task=None):
    result = hdloom.simulate(
        model, hdloom.Dataset.from_arrays(x), task=task, board=board, folding=folding, netlist=True
    )
    assert (result.samples, result.mismatches) == (len(x), 0)
    netlist = core_netlist(plan(model, board, folding=folding)).text
    assert [cell for cell in cells if cell not in netlist] == []


@pytest.mark.parametrize(
    ("board", "features", "cells"),
    [
        ("icebreaker", 500, ["SB_RAM40_4K", "SB_SPRAM256KA"]),
        ("ulx3s-12f", 40, ["CCU2C", '"OUTREG"', "TRELLIS_DPR16X4", "DATA_WIDTH_B(32'd36)"]),
    ],
)
def test_the_binary_core(random_model, rng, board, features, cells):
    model, _, tasks = random_model(features, 6, 300, [3, 5], ram_ids=True, samples=20)
    folding = "beat=2,lanes=12,dims=3,search_lanes=6,rows=1"
    check(model, rng.random((20, features)), board, folding, *cells, task=tasks)


@pytest.mark.parametrize(("board", "ram"), [("icebreaker", "SB_RAM40_4K"), ("ulx3s-12f", "DP16KD")])
def test_the_bridge_core(random_bridge, rng, board, ram):
    """Its sine tables are block RAMs that nothing ever loads."""
    model = random_bridge(24, 6, (7, 3, 2))
    check(model, rng.random((20, 6)), board, "lanes=1,search_lanes=1", ram)


def test_the_core_for_text(rng):
    model = text_model(rng, 100, 3, 256, [3])
    check(
        model,
        ["abc def ghi", "", "q" * 200],
        "ulx3s-12f",
        "beat=1,lanes=1,dims=64,search_lanes=64,rows=1",
        "CCU2C",
    )
