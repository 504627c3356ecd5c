"""Whether a planted fault can ever change what a core's user sees."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal
from amaranth.back import rtlil

from hdloom.boards import yowasp
from hdloom.boards.verilog import Verilog
from hdloom.hardware.design import Design
from hdloom.rtl.phasor_network import Mode
from hdloom.rtl.pipeline import Counter

SECONDS = 20


def _miter(design: Design, verilog: Verilog, mutant: int) -> str:
    """Two designs side by side, with any resets, and any inputs that a bare core's docs allow."""
    m, free = Module(), list[Signal]()

    def anything(width: int) -> Signal:
        free.append(Signal(width, name=f"free{len(free)}"))
        return free[-1]

    def signals(direction: str) -> dict[str, Signal]:
        ports = (port for port in verilog.ports[2:-1] if port.direction == direction)
        return {port.name: Signal(port.width, name=port.name) for port in ports}

    inputs, good, bad = signals("input"), signals("output"), signals("output")
    reset = verilog.ports[1].name
    for outputs, chosen in ((good, 0), (bad, mutant)):
        m.submodules += Instance(
            verilog.top,
            *(("i", name, signal) for name, signal in inputs.items()),
            *(("o", name, signal) for name, signal in outputs.items()),
            ("i", reset, ResetSignal() ^ reset.endswith("n")),
            i_clk=ClockSignal(),
            i_mutant=Const(chosen, 16),
        )
    for name, signal in inputs.items():
        if not name.startswith("i_"):
            m.d.comb += signal.eq(anything(len(signal)))
    if "i_valid" in inputs:
        _keep_the_rules(m, design, inputs, good["i_ready"], anything)

    ports = inputs | good
    differences = [ports.get(_guard(name), 1) & (good[name] != bad[name]) for name in good]
    m.d.comb += (differ := Signal(name="differ")).eq(Cat(differences).any())
    return str(rtlil.convert(m, name="miter", ports=[*free, differ]))


def _guard(port: str) -> str | None:
    """The port that is high when this one means something."""
    if port.endswith("valid"):
        return None
    if channel := re.match(r"[sm]_axi[sl]_(t|aw|ar|w|b|r)", port):
        return f"{channel[0]}valid"
    return "wb_ack" if port == "wb_dat_r" else f"{port.split('_')[0]}_valid"


def _keep_the_rules(
    m: Module,
    design: Design,
    inputs: dict[str, Signal],
    ready: Signal,
    anything: Callable[[int], Signal],
) -> None:
    """Loads come first, and samples some cycles after. A word is held until it is taken."""
    data, task, *others = (s for name, s in inputs.items() if re.match("i_(?!valid)", name))
    loaded, valid = Signal(5, reset_less=True), inputs["i_valid"]
    m.d.sync += loaded.eq(Cat(loaded[0] | anything(1), loaded))
    m.d.comb += inputs["load_valid"].eq(anything(1) & ~loaded[0])
    with m.If(~valid | ready):
        m.d.sync += [valid.eq(anything(1) & loaded[-1]), data.eq(anything(len(data)))]

    tasks = len(Mode) if design.model.kind == "bridge" else design.request.tasks
    beat = Counter(m, design.ports.inlet.words, valid & ready, name="beat")
    with m.If(Mux(valid, ready & beat.last, beat.first)):
        m.d.sync += task.eq(Mux((wanted := anything(len(task))) < tasks, wanted, 0))
        m.d.sync += [field.eq(anything(len(field))) for field in others]


def verdict(design: Design, verilog: Verilog, mutant: int, abc: Path, folder: Path) -> str:
    """`harmless` or `harmful`, by proof, or else `undecided`."""
    (folder / "mutants.v").write_text(verilog.text)
    (folder / "miter.il").write_text(_miter(design, verilog, mutant))
    script = (
        "read_verilog mutants.v; read_rtlil miter.il; prep -flatten -top miter; memory_map; techmap; "
        "setundef -zero -undriven -init; opt -fast; dffunmap; aigmap; opt_clean; "
        "setundef -zero -undriven; write_aiger -zinit miter.aig"
    )
    yowasp.run("yosys", "-q", "-p", script, folder=folder)
    check = [abc, "-c", "read_aiger miter.aig; strash; &get; &scorr; &put; dc2; dprove -r -j"]
    try:
        done = subprocess.run(check, cwd=folder, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return "undecided"
    said = done.stdout.lower()
    if b"networks are equivalent" in said or b"unsatisfiable" in said:
        return "harmless"
    return "harmful" if b"not equivalent" in said else "undecided"
