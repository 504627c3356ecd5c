"""Whether a planted fault can ever change what a core's user sees."""

import subprocess
from pathlib import Path
from typing import Any

from amaranth import Cat, ClockSignal, Instance, Module, Mux, ResetSignal, Signal
from amaranth.back import rtlil

from hdloom.boards import yowasp
from hdloom.boards.verilog import Verilog
from hdloom.design import Design
from hdloom.rtl.pipeline import Counter

SECONDS = 10


def _miter(design: Design[Any], verilog: Verilog, mutant: int) -> str:
    """Two cores side by side, with any inputs that the data sheet allows, and any resets."""
    m, free = Module(), list[Signal]()

    def anything(width: int) -> Signal:
        free.append(Signal(width, name=f"free{len(free)}"))
        return free[-1]

    inputs = {
        p.name: Signal(p.width, name=p.name) for p in verilog.ports[2:] if p.direction == "input"
    }
    good, bad = (
        {p.name: Signal(p.width) for p in verilog.ports if p.direction == "output"}
        for _ in range(2)
    )
    for outputs, chosen in ((good, 0), (bad, mutant)):
        ports = {f"i_{n}": s for n, s in inputs.items()} | {f"o_{n}": s for n, s in outputs.items()}
        m.submodules += Instance(
            verilog.top,
            i_clk=ClockSignal(),
            i_rst=ResetSignal(),
            i_mutant=Signal(16, init=chosen),
            **ports,
        )

    # Loads come first, and samples only some cycles after the last. A word is held until it is taken.
    data, task, *_ = inputs.values()
    loaded, valid = Signal(5, reset_less=True), inputs["i_valid"]
    m.d.sync += loaded.eq(Cat(loaded[0] | anything(1), loaded))
    for name, signal in inputs.items():
        if not name.startswith("i_"):
            m.d.comb += signal.eq(anything(len(signal)))
    m.d.comb += inputs["load_valid"].eq(anything(1) & ~loaded[0])
    moved, tasks = valid & good["i_ready"], len(design.model.schema.tasks)
    with m.If(~valid | moved):
        m.d.sync += [valid.eq(anything(1) & loaded[-1]), data.eq(anything(len(data)))]
    with m.If(Counter(m, design.beats, moved, name="beat").last & moved | ~loaded[-1]):
        m.d.sync += task.eq(Mux((wanted := anything(len(task))) < tasks, wanted, 0))

    differences = [valid & (good["i_ready"] != bad["i_ready"])]
    for name in good:
        if (stream := name.split("_")[0]) != "i":
            shown = name.endswith("_valid") or good[f"{stream}_valid"]
            differences.append(shown & (good[name] != bad[name]))
    m.d.comb += (differ := Signal(name="differ")).eq(Cat(differences).any())
    return str(rtlil.convert(m, name="miter", ports=[*free, differ]))


def verdict(design: Design[Any], verilog: Verilog, mutant: int, abc: Path, folder: Path) -> str:
    """`harmless` or `harmful`, by proof, or else `undecided`."""
    (folder / "mutants.v").write_text(verilog.text)
    (folder / "miter.il").write_text(_miter(design, verilog, mutant))
    script = (
        "read_verilog mutants.v; read_rtlil miter.il; prep -flatten -top miter; memory_map; techmap; "
        "setundef -zero -undriven -init; opt -fast; dffunmap; aigmap; opt_clean; "
        "setundef -zero -undriven; write_aiger -zinit miter.aig"
    )
    yowasp.run("yosys", "-q", "-p", script, folder=folder)
    check = f"read_aiger miter.aig; strash; scorr; dc2; dprove -r -j -T {SECONDS}"
    said = subprocess.run([abc, "-c", check], cwd=folder, capture_output=True, text=True).stdout
    if "Networks are equivalent" in said or "UNSATISFIABLE" in said:
        return "harmless"
    return "harmful" if "not equivalent" in said.lower() else "undecided"
