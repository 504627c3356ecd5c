"""Front ends on real signals, with no option but the rule: `python benchmarks/signals.py FOLDER`.

FOLDER holds `signals/NAME-train.npz` and `-test.npz` for bearings (Case Western Reserve University) and
watch (D. Burns and others, arXiv 1802.01489), and `signals/spoken-digits.tar.xz` (the Free Spoken Digit
Dataset, by Z. Jackson and contributors), whose takes 0 to 4 test. All test samples go through the
Verilog of the front end and of the core.
"""

import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

import hdloom
from hdloom.boards.verilog import emit
from hdloom.data.signals import cut
from hdloom.flow.simulators import open_harness
from hdloom.hardware.front_ends import front_end_block
from hdloom.rtl.ram import to_bits
from hdloom.sim.words import differ, words


def unpack_words(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as tar:
        for member in (each for each in tar if each.name.endswith(".wav")):
            digit, _, take = Path(member.name).stem.split("_")
            label = folder / ("test" if int(take) < 5 else "train") / digit
            label.mkdir(parents=True, exist_ok=True)
            (label / Path(member.name).name).write_bytes(tar.extractfile(member).read())


def front_end_mismatches(model: hdloom.Model, test: Path, scratch: Path) -> int:
    front, schema = model.front_end, model.schema
    signal = cut(model.read_data(test), schema.sample_shape, schema.stride, one_label=False)
    rows = signal.rows[signal.starts[:, None] + np.arange(front.steps % front.frames, front.steps)]
    frames = front.readings(rows).reshape(-1, front.rows, front.channels)
    block = front_end_block(front.extractor, rows=front.rows, channels=front.channels)
    inputs = words(readings=to_bits(frames.reshape(-1, front.channels).astype(np.uint16), 16))
    wanted = words(feature=front.extractor(frames).ravel() & (1 << len(block.o.p.feature)) - 1)
    with open_harness(emit(block, top="front", header="", folder=scratch)) as harness:
        got = harness.run({"i": inputs}, {"o": wanted}, patience=2 * block.cycles).outputs
    return int(differ(got["o"]["feature"], wanted["feature"]).sum())


if __name__ == "__main__":
    folder = Path(sys.argv[1], "signals")
    with tempfile.TemporaryDirectory() as name:
        unpack_words(folder / "spoken-digits.tar.xz", scratch := Path(name))
        sets = {
            each: [folder / f"{each}-{part}.npz" for part in ("train", "test")]
            for each in ("watch", "bearings")
        }
        sets["spoken digits"] = [scratch / "train", scratch / "test"]
        for each, (train, test) in sets.items():
            for rule in ("margin", "wired"):
                start = time.process_time()
                model = hdloom.train(train, front_end="auto", rule=rule)
                seconds, score = time.process_time() - start, model.evaluate(test)
                print(
                    f"{each}, {rule}: {score.accuracy:.1%} of {score.samples} at D = {model.dim}, "
                    f"in {seconds:.0f} s; {model.front_end}",
                    flush=True,
                )
            in_front = front_end_mismatches(model, test, scratch)
            print(
                f"Mismatches: {in_front}, and {hdloom.simulate(model, test).mismatches}", flush=True
            )
