"""The C driver on a LiteX VexRiscv SoC, in Verilator: `python benchmarks/litex_soc.py`.

It needs `litex`, `migen` and `pythondata-cpu-vexriscv` from PyPI, and Debian's gcc-riscv64-unknown-elf.
The firmware, `litex_firmware.c`, feeds windows of 32 × 4 readings to a core that takes them raw, and
then has it learn, save and restore. Every answer is compared with the golden model's.
"""

import runpy
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from litex.build.generic_platform import GenericPlatform, Pins
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect.csr import AutoCSR, CSRStatus, CSRStorage
from migen import ClockDomain, Module

import hdloom
from hdloom.boards.verilog import Port, Verilog
from hdloom.flow.simulators import open_harness
from hdloom.golden.learner import PASSES
from hdloom.sim.words import numbers, words

WINDOWS, ROM_BYTES, RAM_BYTES = 9, 1 << 17, 1 << 14
PORTS = {"clk": "input", "rst": "input", "said_valid": "output", "said_word": "output"}
LINKER_SCRIPT = """
SECTIONS {
  . = 0; .text : { *(.start) *(.text*) *(.rodata*) *(.srodata*) *(.sdata*) }
  . = 0x10000000; .bss (NOLOAD) : { *(.sbss*) *(.bss*) }
}
"""


class Probe(Module, AutoCSR):
    """A count of cycles, and a register whose writes leave the SoC."""

    def __init__(self, platform: GenericPlatform) -> None:
        self.cycles, self.word = CSRStatus(32, name="cycles"), CSRStorage(32, name="word")
        self.sync += self.cycles.status.eq(self.cycles.status + 1)
        self.comb += platform.request("said_valid").eq(self.word.re)
        self.comb += platform.request("said_word").eq(self.word.storage)


def signal(rng: np.random.Generator, windows: int, shift: int = 0) -> hdloom.Dataset:
    labels = np.arange(windows) % 3
    x = 300 * np.sin(np.arange(32)[:, None] * (0.2 + 0.4 * labels)[:, None, None] + np.arange(4))
    return hdloom.Dataset.from_arrays(np.rint(rng.normal(x + shift, 80)), labels)


def soc_verilog(folder: Path) -> str:
    """The SoC with the firmware in its ROM."""
    platform = GenericPlatform(
        "sim", [(name, 0, Pins(32 if name == "said_word" else 1)) for name in PORTS]
    )
    sizes = {"integrated_rom_size": ROM_BYTES, "integrated_sram_size": RAM_BYTES}
    soc = SoCCore(platform, 50e6, cpu_type="vexriscv", with_uart=False, with_timer=False, **sizes)
    soc.clock_domains.cd_sys = domain = ClockDomain("sys")
    soc.comb += [domain.clk.eq(platform.request("clk")), domain.rst.eq(platform.request("rst"))]
    soc.submodules.probe = Probe(platform)
    runpy.run_path(str(folder / "core_litex.py"))["add_to"](soc)
    soc.finalize()

    places = {f"{name.upper()}_BASE": region.origin for name, region in soc.bus.regions.items()}
    places |= {f"{name.upper()}_CSR": region.origin for name, region in soc.csr.regions.items()}
    places |= {"CORE_INTERRUPT": soc.irq.locs["core"], "STACK": places["SRAM_BASE"] + RAM_BYTES}
    (folder / "link.ld").write_text(LINKER_SCRIPT)
    flags = "-march=rv32im_zicsr -mabi=ilp32 -O2 -ffreestanding -nostdlib -Wall -Werror -DCORE_NO_FLOAT -I."
    sources = [Path(__file__).with_name("litex_firmware.c"), "core.c", "-Tlink.ld"]
    defines = [f"-D{name}={value}" for name, value in places.items()]
    for tool, *arguments in (
        ["gcc", *flags.split(), *defines, *sources],
        ["objcopy", "-Obinary", "a.out", "rom"],
    ):
        subprocess.run([f"riscv64-unknown-elf-{tool}", *arguments], cwd=folder, check=True)
    rom = (folder / "rom").read_bytes()
    soc.rom.mem.init = np.frombuffer(rom + bytes(-len(rom) % 4), "<u4").tolist()

    converted = platform.get_verilog(soc, name="soc")
    text = (
        "".join(f"/* verilator lint_off {each}DLY */\n" for each in ("COMB", "INITIAL"))
        + converted.main_source
    )
    for name, content in converted.data_files.items():
        (folder / name).write_text(content)
        text = text.replace(f'"{name}"', f'"{folder / name}"')
    return text + "".join(Path(path).read_text() for path, *_ in platform.sources)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    model, lesson = (
        hdloom.train(signal(rng, 90), ngram=3, stride=32, dim=512),
        signal(rng, WINDOWS, shift=150),
    )
    queries, state = model.encoder(model.to_core(lesson.x)), model.learner_state(2, 3)
    before = state.memory.distances(queries, 0 * lesson.labels).min(axis=1).tolist()
    state.open(0, 3)
    for n in np.arange(PASSES * WINDOWS) % WINDOWS:
        state.correct(queries[n], lesson.labels[n], 3)
    state.revise(0, 3)
    after = state.memory.distances(queries, 0 * lesson.labels).min(axis=1).tolist()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        hdloom.generate(
            hdloom.request(model.learning(), raw=True), folder, bus="wishbone", name="core"
        )
        (folder / "windows.h").write_text(", ".join(map(str, lesson.x.astype(int).ravel())))
        ports = [
            Port(name, direction, 32 if name == "said_word" else 1)
            for name, direction in PORTS.items()
        ]
        with open_harness(Verilog("soc", ports, soc_verilog(folder))) as harness:
            room = {"said": words(word=np.zeros(6 * WINDOWS + 1))}
            said = numbers(
                harness.run({}, room, patience=5_000_000).outputs["said"]["word"]
            ).tolist()

    cycles, pushed = said[: 2 * WINDOWS : 2], said[1 : 2 * WINDOWS : 2]
    *rounds, [errors] = (said[n : n + WINDOWS] for n in range(2 * WINDOWS, len(said), WINDOWS))
    print(f"Feeding a window takes the CPU {min(cycles):,} to {max(cycles):,} cycles")
    checks = {"pushed, by interrupt": (pushed, before), "learned": (rounds[0], after)}
    checks |= {
        "loaded again": (rounds[1], before),
        "restored": (rounds[2], after),
        "submitted": (rounds[3], after),
    }
    for name, (got, wanted) in checks.items():
        print(f"{name}: {'equal to' if got == wanted else 'DIFFERENT from'} golden")
    print(
        f"{errors} calls failed; learning {'changed' if before != after else 'DID NOT CHANGE'} the answers"
    )
