"""The Bridge area model beside ten random builds: `python benchmarks/bridge_estimator.py [SEED]`.

Boards take turns. Cycles are simulated, and the formulas' are in brackets; with `--raw` those are bounds.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import hdloom
from hdloom.flow.rigs import CoreRig
from hdloom.hardware.planner import estimate, plan

sys.path.append(str(Path(__file__).parents[1] / "tests" / "benches"))
from random_cores import bridge_model

BOARDS = ("icebreaker", 30, None), ("ulx3s-25f", 75, 6500)
"""With clocks that are easy to meet, and the most LUTs."""

if __name__ == "__main__":
    rng, shapes = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 2), 0
    print("| Shape | Board | LUTs | Estimate | Block RAMs | Cycles | Latency |")
    while shapes < 10:
        dim, hidden = int(2 ** rng.uniform(4, 8.5)), int(2 ** rng.uniform(2, 5.5))
        bits = rng.integers(3, 7), rng.integers(3, 6), rng.integers(2, 6)
        blocks, classes, raw = (
            int(rng.choice([2, 2, 3])),
            int(rng.integers(2, 20)),
            rng.random() < 0.3,
        )
        model = bridge_model(rng, dim, hidden, bits, blocks=blocks, classes=classes)
        request, (board, mhz, luts) = hdloom.request(model, raw=raw), BOARDS[shapes % 2]
        try:
            target = plan(request, board, luts=luts, advise=False)
        except hdloom.CheckFailed:
            continue
        cost, design, shapes = estimate(target.design, target.board), target.design, shapes + 1
        with tempfile.TemporaryDirectory() as folder:
            built = hdloom.build(
                request, folder, board=board, clock_mhz=mhz, folding=design.folding
            )
        with (rig := CoreRig(target)).powered() as harness:
            period, latency = rig.timing(harness)
        print(
            f"| N = {dim}, {hidden} hidden, {'/'.join(map(str, bits))}, {blocks} blocks, {classes} classes"
            f"{', raw' * raw} | {board} | {built.luts:,} | {cost.luts / built.luts - 1:+.1%} "
            f"| {built.brams} ({cost.brams}) | {period} ({design.cycles}) "
            f"| {latency} ({design.ports.inlet.words - 1 + design.latency(target.family)}) |",
            flush=True,
        )
