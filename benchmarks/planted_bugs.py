"""How many single faults the benches catch: `python benchmarks/planted_bugs.py [SEED [EACH [DESIGN …]]]`.

Yosys's `mutate` ties or inverts one bit of one cell's port. A fault that a bench misses counts
against it, unless ABC proves that it can never change an output.
"""

import os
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
from subjects import subjects

from hdloom.boards import yowasp
from hdloom.boards.verilog import Port, Verilog

EACH = int(sys.argv[2]) if sys.argv[2:] else 50
SUBJECTS = subjects()
SEED = int(sys.argv[1]) if sys.argv[1:] else 4


@cache
def with_faults(name: str) -> tuple[Verilog, list[str]]:
    """The design with an input `mutant`, whose value n switches on the n-th fault."""
    verilog = SUBJECTS[name].verilog()
    spared = SUBJECTS[name].spared
    unwanted = "t:$mem_v2" + "".join(f" c:*{part}.* %u" for part in spared)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def yosys(*commands: str) -> None:
            (folder / "script.ys").write_text("\n".join(commands))
            yowasp.run("yosys", "-q", "script.ys", folder=folder)

        (folder / "design.v").write_text(verilog.text)
        yosys(
            f"read_verilog design.v; prep -flatten -top {verilog.top}",
            "opt -full -nodffe -nosdff; wreduce; opt_clean",
            f"mutate -list {2 * EACH} -seed {SEED} -o faults.ys {unwanted} %n",
            "write_rtlil design.il",
        )
        listed = (folder / "faults.ys").read_text().splitlines()
        marks = "-port CLK", *(f".{part}." for part in spared)  # A cell may have lost its name.
        faults = [fault for fault in listed if not any(mark in fault for mark in marks)][:EACH]
        yosys(
            "read_rtlil design.il",
            *(f"{fault} -ctrl mutant 16 {n}" for n, fault in enumerate(faults, 1)),
            "write_verilog -noattr mutants.v",
        )
        ports = [*verilog.ports, Port("mutant", "input", 16)]
        # A fault can make two cases match, at which Verilator would end the whole process.
        text = (folder / "mutants.v").read_text().replace("// synopsys parallel_case", "")
        return replace(verilog, text=text, ports=ports), faults


def trial(name: str, mutant: int) -> str:
    (verilog, _), subject = with_faults(name), SUBJECTS[name]
    try:
        subject.bench(verilog, {"mutant": mutant})
    except AssertionError:
        return "caught"
    if not mutant:
        return "clean"
    with tempfile.TemporaryDirectory() as scratch:
        return verdict(subject.design, verilog, mutant, find_abc(), Path(scratch))


if __name__ == "__main__":
    os.environ["COCOTB_MAX_FAILURES"] = "1"
    total = Counter[str]()
    for name in sys.argv[3:] or SUBJECTS:
        _, faults = with_faults(name)
        assert trial(name, 0) == "clean"
        with ProcessPoolExecutor() as pool:
            outcomes = list(pool.map(trial, [name] * len(faults), range(1, len(faults) + 1)))
        for fault, outcome in zip(faults, outcomes, strict=True):
            if outcome in ("harmful", "undecided"):
                print(f"  missed, {outcome}:", re.sub(r" -(module|src) \S+", "", fault), flush=True)
        print(name, dict(Counter(outcomes)), flush=True)
        total.update(outcomes)
    possible = total.total() - total["harmless"]
    print(f"{total.total()} faults, {total['harmless']} proved harmless")
    print(f"Caught {total['caught']} of the other {possible}: {total['caught'] / possible:.1%}")
