"""iCEBreaker bitstreams, unpacked and run through their pins: `python benchmarks/bitstream.py`.

One has the serial link. The other stands alone, and hears a made-up whistle from power-on.
It needs `icebox_vlog`, from Debian's fpga-icestorm. The logic, routing, pins and block RAM contents
all come from the bitstream. Two things are models: the block RAM is Yosys's, and the PLL locks at
once and passes its input on, which is driven at the frequency that its dividers give.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "benches"))

import numpy as np
from amaranth import ClockSignal, Instance, Module
from amaranth.lib import wiring
from sounds import record, whistle

import hdloom
from hdloom import defaults
from hdloom.boards import yowasp
from hdloom.boards.verilog import Port, Verilog, emit
from hdloom.flow.simulators import open_harness
from hdloom.hardware.sensors import sensor_block
from hdloom.running.driver import Driver
from hdloom.sim.parts.board import SimulatedBoard
from hdloom.sim.parts.sensors import Inmp441
from hdloom.sim.serial_port import SimulatedPort
from hdloom.sim.words import numbers, words

SAMPLES = 100
PINS = "set_io clk 35\nset_io rx 6\nset_io tx 9\n"
PLL = """
module pll #(parameter {parameters}) (input PACKAGEPIN, BYPASS, RESETB, EXTFEEDBACK, LATCHINPUTVALUE,
    SDI, SCLK, input [7:0] DYNAMICDELAY, output PLLOUTCORE, LOCK, SDO);
  assign PLLOUTCORE = PACKAGEPIN, LOCK = RESETB && !BYPASS;
endmodule
"""


class AsBuilt(Driver):
    """Leaves the model that the bitstream holds."""

    def load(self, images: object) -> None:
        pass


def unpacked(bitstream: Path, pins: str = PINS) -> tuple[Verilog, float]:
    """The design, and its clock in MHz."""
    folder = bitstream.parent
    (folder / "pins.pcf").write_text(pins)
    yowasp.run("iceunpack", bitstream.name, "top.asc", folder=folder)
    command = ["icebox_vlog", "-c", "-s", "-n", "top", "-d", "sg48", "-p", "pins.pcf", "top.asc"]
    text = subprocess.check_output(command, cwd=folder, text=True)
    settings = dict(
        re.findall(r"\.(\w+)\((.*?)\)", re.search(r"SB_PLL40_PAD #\((.*?)\n\)", text, re.S)[1])
    )
    r, f, q = (int(settings[name].split("b")[1], 2) for name in ("DIVR", "DIVF", "DIVQ"))
    pll = PLL.format(parameters=", ".join(f"{name} = 0" for name in settings))
    (folder / "top.v").write_text(text.replace("SB_PLL40_PAD", "pll") + pll)
    # This pass only tidies icebox_vlog's dialect into one that Verilator takes.
    script = "read_verilog -lib +/ice40/cells_sim.v; read_verilog top.v; prep -flatten -top top"
    yowasp.run("yosys", "-q", "-p", f"{script}; write_verilog -noattr plain.v", folder=folder)
    ports = [Port("clk", "input", 1), Port("rx", "input", 1), Port("tx", "output", 1)]
    return Verilog("top", ports, (folder / "plain.v").read_text(), "ice40"), 12 * (f + 1) / (
        r + 1
    ) / 2**q


class Listening(wiring.Component):
    """The unpacked module `top`, as a design with a microphone."""

    def __init__(self, pins: wiring.Signature) -> None:
        super().__init__({"sensor": wiring.Out(pins), "tx": wiring.Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, mic = Module(), self.sensor
        pins = {"o_sck": mic.sck, "o_ws": mic.ws, "i_sd": mic.sd, "o_tx": self.tx}
        m.submodules.chip = Instance("top", i_clk=ClockSignal(), **pins)
        return m


def alone(folder: Path) -> None:
    rng = np.random.default_rng(0)
    model = hdloom.train(record(folder / "sounds", rng, 14), dim=192, epochs=300)
    built = hdloom.build(asked := hdloom.request(model, sensor="i2s"), folder, board="icebreaker")
    wires = re.findall(r"^(sck|ws|sd) +FPGA pin (\d+)", "\n".join(built.wiring), re.M)
    pins = "set_io clk 35\nset_io tx 9\n" + "".join(f"set_io {n} {pin}\n" for n, pin in wires)
    chip, mhz = unpacked(built.bitstream, pins)
    part = Inmp441(block := sensor_block(asked.sensor, 1e6 * mhz))
    bit = 1e6 * mhz / built.baud
    board = SimulatedBoard(Listening(block.PINS), part, None, cycles_per_bit=bit)
    board = emit(board, top="board", header="", folder=folder)
    sound = np.pad(whistle(rng, "down"), (1600, 1200))
    rows = np.rint(32768 * (sound + 0.002 * rng.standard_normal(len(sound)))).astype(np.int16)
    with open_harness(replace(board, text=board.text + chip.text, family=chip.family)) as harness:
        heard = {"i": words(row=part.rows(rows[:, None]))}
        run = harness.run(heard, {}, patience=50_000, overheard={"text": words(byte=np.zeros(99))})
    said = numbers(run.outputs["text"]["byte"]).astype(np.uint8).tobytes()
    rate = 1e6 * mhz / np.diff(run.cycles["i"][10:]).mean()
    print(
        f"At {mhz:g} MHz it read {rate:,.1f} rows a second of the whistle 'down', and said {said}"
    )


def linked() -> None:
    model, other = (
        hdloom.train("digits", split=s, dim=1024) for s in ("0,1/2,3/4,5", "9,7/6,1/8,3")
    )
    inputs, tasks = (
        model.to_core(hdloom.read_data("digits:test").x[:SAMPLES]),
        np.arange(SAMPLES) % 3,
    )
    with tempfile.TemporaryDirectory() as folder:
        design, mhz = unpacked(hdloom.build(model, folder, board="icebreaker").bitstream)
    with open_harness(design) as harness:
        harness.idle(5000)
        port = SimulatedPort(
            harness, cycles_per_bit=1e6 * mhz / defaults.BAUD, timeout_cycles=50_000
        )
        for what, kind, wanted in (
            ("its own model", AsBuilt, model),
            ("another, loaded", Driver, other),
        ):
            got, match = (
                kind(port, wanted).process(inputs, tasks),
                wanted.memory.match(wanted.memory.distances(wanted.encoder(inputs), tasks)),
            )
            wrong = np.any(
                [got[name] != values for name, values in match._asdict().items()], axis=0
            )
            print(f"At {mhz:g} MHz with {what}: {wrong.sum()} mismatches in {SAMPLES} samples")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        alone(Path(scratch))
    linked()
