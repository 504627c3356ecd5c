"""How many single faults the cocotb bench catches: `python benchmarks/planted_bugs.py [SEED]`.

Yosys's `mutate` ties or inverts one bit of one cell's port. A fault that the bench misses counts
against it, unless ABC proves that it can never change an output.
"""

import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "benches"))

from miter import verdict
from prover import find_abc
from thorough import thorough_designs, thorough_scenario

from hdloom.boards import yowasp
from hdloom.boards.verilog import Verilog
from hdloom.emitting import core_verilog
from hdloom.planner import Target
from hdloom.sim.runner import BenchFailure
from hdloom.simulators import check_with_cocotb

EACH = 60
DESIGNS = thorough_designs()
SEED = int(sys.argv[1]) if sys.argv[1:] else 2


@cache
def with_faults(name: str) -> tuple[Verilog, list[str]]:
    """The core with an input `mutant`, whose value n switches on the n-th fault."""
    verilog = core_verilog(Target(DESIGNS[name][0]))
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath("core.v").write_text(verilog.text)
        tidy = "opt -full -nodffe -nosdff; wreduce; opt_clean"
        read = f"read_verilog core.v; prep -flatten -top {verilog.top}; {tidy}"
        listing = f"mutate -list {2 * EACH} -seed {SEED} -o faults.ys t:$mem_v2 %n"
        yowasp.run("yosys", "-q", "-p", f"{read}; {listing}; write_rtlil core.il", folder=folder)
        faults = [
            line
            for line in (folder / "faults.ys").read_text().splitlines()
            if "-port CLK" not in line
        ]
        faults = faults[:EACH]
        plant = (
            fault.replace("mutate", f"mutate -ctrl mutant 16 {n}", 1)
            for n, fault in enumerate(faults, 1)
        )
        (folder / "plant.ys").write_text(
            "\n".join(["read_rtlil core.il", *plant, "write_verilog -noattr out.v"])
        )
        yowasp.run("yosys", "-q", "plant.ys", folder=folder)
        return replace(verilog, text=(folder / "out.v").read_text()), faults


def trial(name: str, mutant: int) -> str:
    verilog, (design, _) = with_faults(name)[0], DESIGNS[name]
    try:
        check_with_cocotb(
            verilog, replace(thorough_scenario(*DESIGNS[name]), ties={"mutant": mutant})
        )
    except BenchFailure:
        return "caught"
    if not mutant:
        return "clean"
    with tempfile.TemporaryDirectory() as scratch:
        return verdict(design, verilog, mutant, find_abc(), Path(scratch))


if __name__ == "__main__":
    total = Counter[str]()
    for name in DESIGNS:
        _, faults = with_faults(name)
        assert trial(name, 0) == "clean"
        with ProcessPoolExecutor() as pool:
            outcomes = list(pool.map(trial, [name] * len(faults), range(1, len(faults) + 1)))
        for fault, outcome in zip(faults, outcomes, strict=True):
            if outcome in ("harmful", "undecided"):
                print(f"  missed, {outcome}:", re.sub(r" -(module|src) \S+", "", fault))
        print(name, dict(Counter(outcomes)), flush=True)
        total.update(outcomes)
    possible = total.total() - total["harmless"]
    print(f"{total.total()} faults, {total['harmless']} proved harmless")
    print(f"Caught {total['caught']} of the other {possible}: {total['caught'] / possible:.1%}")
