"""Front ends on real signals: `python benchmarks/signals.py DATA FOLDER`. Models are kept in FOLDER.

DATA holds `signals/NAME-train.npz` and `-test.npz` for bearings (Case Western Reserve University) and
watch (D. Burns and others, arXiv 1802.01489), and `signals/spoken-digits.tar.xz` (the Free Spoken Digit
Dataset, by Z. Jackson and contributors), whose takes 0 to 4 test. Training has no option but
`--front-end auto`, and then every test sample goes through the Verilog as raw readings.
"""

import sys
import tarfile
import time
from pathlib import Path

import hdloom

SETS = "watch", "bearings", "words"


def data_of(name: str, part: str, data: Path, folder: Path) -> Path:
    """The `train` or the `test` part of one of `SETS`."""
    if name != "words":
        return data / "signals" / f"{name}-{part}.npz"
    if not (folder / "words").exists():
        with tarfile.open(data / "signals" / "spoken-digits.tar.xz") as tar:
            for member in (each for each in tar if each.name.endswith(".wav")):
                digit, _, take = Path(member.name).stem.split("_")
                label = folder / "words" / ("test" if int(take) < 5 else "train") / digit
                label.mkdir(parents=True, exist_ok=True)
                (label / Path(member.name).name).write_bytes(tar.extractfile(member).read())
    return folder / "words" / part


def model_of(name: str, data: Path, folder: Path) -> hdloom.Model:
    if not (path := folder / f"{name}.hdloom").exists():
        source, start = data_of(name, "train", data, folder), time.process_time()
        hdloom.train(source, front_end="auto").save(path)
        print(f"{name} took {time.process_time() - start:.0f} s to train")
    return hdloom.load(path)


if __name__ == "__main__":
    places = Path(sys.argv[1]), Path(sys.argv[2])
    for name in sys.argv[3:] or SETS:
        model, test = model_of(name, *places), data_of(name, "test", *places)
        print(f"{name}: {model.evaluate(test).accuracy:.2%}; {model.front_end}", flush=True)
        start, checked = time.time(), hdloom.simulate(hdloom.request(model, raw=True), test)
        print(f"In Verilog: {checked} in {time.time() - start:.0f} s", flush=True)
