"""The energy of a decision: `python benchmarks/energy.py DATA LIBERTY`, with DATA as for `wired.py`."""

import sys
import tempfile
from pathlib import Path

import hdloom

if __name__ == "__main__":
    files = (Path(sys.argv[1], "pendigits", f"pendigits.{part}") for part in ("tra", "tes"))
    train, test = (hdloom.read_data(file, label=-1) for file in files)
    print("| Core | Accuracy | Cells | Bits of RAM | Cycles | nJ: switching | clocking | in all |")
    for options in ({"rule": "wired", "dim": 310, "levels": 8}, {"rule": "margin", "dim": 2048}):
        model = hdloom.train(train, **options)
        with tempfile.TemporaryDirectory() as folder:
            core = hdloom.map_to_cells(model, folder, liberty=sys.argv[2], data=test)
        nj = core.energy_nj
        print(
            f"| {options} | {model.evaluate(test).accuracy:.2%} | {core.cells:,} | {core.memory_bits:,} "
            f"| {core.cycles_per_sample} | {nj.switching:.3g} | {nj.clocking:.3g} | {nj.total:.3g} |",
            flush=True,
        )
