"""Wired cores beside their rivals: `python benchmarks/wired.py DATA FOLDER [ROW …]`.

DATA holds `pendigits/` as for `tables.py`. Models are trained once, into FOLDER. Each accuracy is that
of the Verilog on the whole test set. The row `da4ml` needs `pip install da4ml`.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rivals
from mnist import bitstreams
from routing import HEADINGS, SEEDS, Figures, route

import hdloom
from hdloom.boards.verilog import emit
from hdloom.flow.simulators import open_harness
from hdloom.golden.quantiser import Quantiser
from hdloom.hardware.planner import plan
from hdloom.rtl.ram import to_bits
from hdloom.sim.words import numbers, words

BOARD = "ulx3s-85f"


def data(name: str, part: str) -> hdloom.Dataset:
    if name == "mnist":
        return hdloom.read_data(f"mnist:{part}")
    file = {"train": "pendigits.tra", "test": "pendigits.tes"}[part]
    return hdloom.read_data(Path(sys.argv[1], "pendigits", file), label=-1)


def model_of(name: str, **options: Any) -> hdloom.Model:
    if not (path := Path(sys.argv[2], "-".join(map(str, [name, *options.values()])))).exists():
        hdloom.train(data(name, "train"), rule="wired", **options).save(path)
    return hdloom.load(path)


def row(accuracy: float, figures: Figures, cycles: int, latency: int) -> str:
    rate = 1e6 * figures.mhz / cycles / figures.luts
    return f"{100 * accuracy:.2f} | {figures} | {1000 * latency / figures.mhz:.0f} | {rate:,.0f}"


def core(name: str, folding: str | None = None, **options: Any) -> str:
    model = model_of(name, **options)
    checked = hdloom.simulate(model, data(name, "test"), board=BOARD, folding=folding)
    checked.check()
    target = plan(model, BOARD, folding=checked.folding)
    idle = [] if target.design.memories else ["load"]
    figures = route(target.design.core(target.family), "ecp5", idle=idle)
    return row(checked.accuracy, figures, checked.cycles_per_sample, checked.latency_cycles)


def rival(train: Any, **options: Any) -> str:
    known, test = data("pendigits", "train"), data("pendigits", "test")
    quantiser = Quantiser.even(known.x, 1 << rivals.BITS)
    y, wanted = (np.unique(each.labels, return_inverse=True)[1] for each in (known, test))
    make, library = train(quantiser(known.x), y, **options)
    with tempfile.TemporaryDirectory() as scratch:
        verilog = emit(block := make(), top="rival", header="", folder=Path(scratch))
    inputs = words(levels=to_bits(quantiser(test.x), rivals.BITS))
    with open_harness(replace(verilog, text=verilog.text + library)) as harness:
        answers = harness.run({"i": inputs}, {"o": words(row=wanted)}, patience=100).outputs
    accuracy = np.mean(numbers(answers["o"]["row"]) == wanted)
    return row(accuracy, route(make(), "ecp5", library=library), 1, block.latency)


def bitstream(board: str, seeds: tuple[int, ...] = SEEDS, **options: Any) -> str:
    return bitstreams(model_of("mnist", **options), board, None, seeds)


PENDIGITS = {"dim": 310, "levels": 8}
ROWS = {
    "pendigits": partial(core, "pendigits", **PENDIGITS),
    "latency": partial(core, "pendigits", "beat=16,depth=99,radix=16", **PENDIGITS),
    "trees": partial(rival, rivals.boosted_trees, trees=30),
    "da4ml": partial(rival, rivals.da4ml_network),
    "mnist": partial(core, "mnist", dim=900),
    "ram": partial(
        core, "mnist", "beat=64,dims=700,search_lanes=700,rows=1", dim=700, memory="ram"
    ),
    "icebreaker": partial(bitstream, "icebreaker", dim=630),
    "25f": partial(bitstream, "ulx3s-25f", (1,), dim=4000),
}

if __name__ == "__main__":
    print(f"| Row | Accuracy | {HEADINGS} | Latency, ns | Samples/s per LUT |")
    for name in sys.argv[3:] or ROWS:
        print(f"| {name} | {ROWS[name]()} |", flush=True)
