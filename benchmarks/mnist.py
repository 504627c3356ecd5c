"""MNIST cores: `python benchmarks/mnist.py FOLDER [ROW …]`. Models are trained once, into FOLDER.

Each row's accuracy is that of its Verilog on all 10,000 test images. Its clock is that of
its bitstream at seed 1. The row `keys` routes one core by itself, with one task and with five,
at one seed, since area does not depend on it.
"""

import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from routing import HEADINGS, route

import hdloom
from hdloom.flow.simulate import timing
from hdloom.hardware.design import Design
from hdloom.hardware.planner import plan

ROWS = {
    # Features, dimensions, board, and the most LUTs.
    "icebreaker": (784, 256, "icebreaker", None),
    "icebreaker-384": (384, 256, "icebreaker", None),
    "25f": (784, 256, "ulx3s-25f", None),
    "85f-448": (448, 384, "ulx3s-85f", 9000),
}


def model_of(folder: Path, features: int, dim: int) -> hdloom.Model:
    if not (path := folder / f"mnist-{features}x{dim}.hd").exists():
        hdloom.train("mnist", rule="learned", shift=1, features=features, dim=dim).save(path)
    return hdloom.load(path)


def bitstreams(
    model: hdloom.Model, board: str, luts: int | None, seeds: tuple[int, ...] = (1,)
) -> str:
    checked = hdloom.simulate(model, "mnist", board=board, luts=luts)
    checked.check()
    with tempfile.TemporaryDirectory() as out:
        builds = [hdloom.build(model, out, board=board, luts=luts, seed=seed) for seed in seeds]
    clock = statistics.median(each.clock_mhz for each in builds)
    b = next(each for each in builds if each.clock_mhz == clock)
    return (
        f"{checked.accuracy:.2%} | {b.luts:,} | {b.ffs:,} | {b.brams} + {b.sprams} | {clock:g} "
        f"| {b.samples_per_second:,.0f} | {b.samples_per_second / b.luts:.0f} | {b.latency_us:.2f} "
        f"| {b.link_samples_per_second:,.0f}"
    )


def keys(model: hdloom.Model) -> None:
    target = plan(model, "ulx3s-25f")
    print(f"| Tasks | {HEADINGS} | Memory bits | Cycles |")
    for tasks in (1, 5):
        memory = replace(model.memory, row_counts=(10,) * tasks)
        schema = model.schema.model_copy(update={"tasks": model.schema.tasks * tasks})
        keyed = replace(model, schema=schema, memory=memory)
        design = Design.folded(keyed, target.design.folding)
        cycles, _ = timing(replace(target, design=design))
        figures = route(design.core(target.family), "ecp5", seeds=[1])
        print(f"| {tasks} | {figures} | {design.memory_bits()[0]:,} | {cycles} |", flush=True)


if __name__ == "__main__":
    folder, wanted = Path(sys.argv[1]), sys.argv[2:] or [*ROWS, "keys"]
    print(
        "| Row | Accuracy | LUTs | FFs | RAMs | MHz | Images/s | Per LUT | Latency, µs | By UART |"
    )
    for name in wanted:
        if name == "keys":
            keys(model_of(folder, 784, 256))
        else:
            features, dim, board, luts = ROWS[name]
            print(
                f"| {name} | {bitstreams(model_of(folder, features, dim), board, luts)} |",
                flush=True,
            )
