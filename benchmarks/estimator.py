"""The area model beside builds of ten random shapes: `python benchmarks/estimator.py [SEED [BOARD LUTS]]`.

The model was fitted to the shapes of seeds 1 and 2, so the default is 3. Each shape is built for iCE40
and ECP5 with the automatic folding, or for one BOARD within so many LUTS.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import hdloom
from hdloom.hardware.planner import estimate, plan

BOARDS = {"icebreaker": 33, "ulx3s-25f": 100}
"""With clocks that are easy to meet, so that each is routed once."""


def models(rng: np.random.Generator) -> Iterator[tuple[str, hdloom.Model]]:
    for kind in ["lfsr"] * 5 + ["stored IDs"] * 2 + ["learning", "text", "windows"]:
        features, dim = int(2 ** rng.uniform(2, 9.5)), int(2 ** rng.uniform(7, 11.5))
        levels, classes, tasks = (
            int(rng.choice(n)) for n in ([2, 3, 4, 8, 16], [2, 3, 7, 10, 26], [1, 1, 4])
        )
        x, options = rng.random((8 * classes * tasks, features)), {"levels": levels}
        if kind == "text":
            x, options = (
                ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz "), 100)) for _ in x],
                {},
            )
        elif kind == "windows":
            x, options = (
                rng.random((len(x), 24, features := features % 8 + 1)),
                {"ngram": 3, **options},
            )
        elif kind != "lfsr":
            dim = min(dim, 500)
        y = np.arange(len(x))
        model = hdloom.train(
            hdloom.Dataset.from_arrays(x, y % classes, y // classes % tasks), dim=dim, **options
        )
        if kind == "stored IDs":
            encoder = replace(model.encoder, ids=rng.random((dim, features)) < 0.5)
            model = replace(model, encoder=encoder)
        inputs = f"{model.core_inputs} inputs of {model.quantiser.levels} levels"
        name = f"{kind}: {inputs}, D = {dim}, {tasks} × {classes} classes"
        yield name, model.learning(tasks + 1) if kind == "learning" else model


if __name__ == "__main__":
    print("| Shape | Board | LUTs | Estimate | Block RAMs | Cycles | Folding kept | Fmax |")
    for name, model in models(np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 3)):
        luts = int(sys.argv[3]) if sys.argv[3:] else None
        for board, mhz in ({sys.argv[2]: 54} if luts else BOARDS).items():
            target = plan(model, board, luts=luts)
            cost, design = estimate(target.design, target.board), target.design
            with tempfile.TemporaryDirectory() as folder:
                built = hdloom.build(model, folder, board=board, clock_mhz=mhz, luts=luts)
            print(
                f"| {name} | {board} | {built.luts:,} | {cost.luts / built.luts - 1:+.1%} "
                f"| {built.brams} ({cost.brams}) | {built.cycles_per_sample} ({design.cycles}) "
                f"| {built.folding == design.folding_text} "
                f"| {built.fmax_mhz:.0f} |",
                flush=True,
            )
