"""MNIST over the iCEBreaker's USB chip at 12 Mbaud: `python benchmarks/usb.py FOLDER`, as for `mnist.py`.

The bitstream gives the clock. Its Verilog then takes the test images through a timed model of the chip.
"""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "benches"))

from ftdi import seconds_per_sample
from mnist import model_of

import hdloom
from hdloom.hardware.planner import plan

BAUD, PACKET = 12_000_000, 510

if __name__ == "__main__":
    model, images = model_of(Path(sys.argv[1]), 784, 256), hdloom.read_data("mnist:test").x
    with tempfile.TemporaryDirectory() as folder:
        built = hdloom.build(model, folder, board="icebreaker", baud=BAUD)
    print(built, flush=True)
    target = plan(model, "icebreaker", folding=built.folding)
    seconds = seconds_per_sample(target, images, packet=PACKET, mhz=built.clock_mhz, baud=BAUD)
    print(f"{1 / seconds:,.0f} images/s at {built.clock_mhz:g} MHz")
