"""An iCEBreaker bitstream, unpacked and run through its UART pins: `python benchmarks/bitstream.py`.

It needs `icebox_vlog`, from Debian's fpga-icestorm. The logic, routing, pins and block RAM contents
all come from the bitstream. Two things are models: the block RAM is Yosys's, and the PLL locks at
once and passes its input on, which is driven at the frequency that its dividers give.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import hdloom
from hdloom import defaults
from hdloom.boards import yowasp
from hdloom.boards.verilog import Port, Verilog
from hdloom.flow.simulators import open_harness
from hdloom.running.driver import Driver
from hdloom.sim.serial_port import SimulatedPort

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


def unpacked(bitstream: Path) -> tuple[Verilog, float]:
    """The design, and its clock in MHz."""
    folder = bitstream.parent
    (folder / "pins.pcf").write_text(PINS)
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
    return Verilog("top", ports, (folder / "plain.v").read_text()), 12 * (f + 1) / (r + 1) / 2**q


if __name__ == "__main__":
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
