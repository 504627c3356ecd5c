import subprocess
import sys
from pathlib import Path

import pytest
from amaranth import Module
from amaranth.back import rtlil
from prover import find_abc

from hdloom.boards import yowasp

SBY = """
[options]
mode {mode}
depth 200
aigsmt none
make_model aig
timeout 300
[engines]
{engine}
[script]
read_verilog -DNO_INCLUDES {names}
read_rtlil top.il
prep -top top
[files]
top.il
{cells}
"""
METHODS = {"pdr": ("prove", "abc pdr"), "search": ("bmc", "abc bmc3"), "reach": ("prove", "none")}
REACH = (
    "read_aiger top/model/design_aiger.aig; fold; strash; orpos; scleanup; reach -B 5000000 -F 1000"
)


@pytest.fixture
def holds(tmp_path):
    """Whether a module's assertions hold for all time, whatever its `inputs` and its reset do.

    `pdr` and `reach` are complete. PDR is lost among counters, so for those ABC walks every reachable
    state of SymbiYosys's model. A bounded `search` is only for assertions that are meant to fail.
    """

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
        return done.stdout

    def prove(m: Module, *inputs, by="pdr", models=("ecp5/common_sim.vh", "ecp5/ccu2c_sim.vh")):
        (tmp_path / "top.il").write_text(rtlil.convert(m, ports=list(inputs)))
        cells = "\n".join(str(yowasp.yosys_file(path)) for path in models)
        names = " ".join(Path(path).name for path in models)
        mode, engine = METHODS[by]
        (tmp_path / "top.sby").write_text(
            SBY.format(mode=mode, engine=engine, cells=cells, names=names)
        )
        sby, yosys = (Path(sys.executable).with_name(f"yowasp-{n}") for n in ("sby", "yosys"))
        log = run(sby, "-f", "--yosys", yosys, "--abc", find_abc(), "top.sby")
        proved, refuted = "DONE (PASS", "DONE (FAIL"
        if by == "reach":
            log = run(find_abc(), "-c", REACH)
            proved, refuted = "proved unreachable", "was asserted"
        assert proved in log or refuted in log, log
        return proved in log

    return prove
