"""The `margin` and `wired` rules on tables, with no other option: `python benchmarks/tables.py FOLDER`.

FOLDER holds `pendigits/pendigits.tra` and `.tes` (UCI 81; E. Alpaydin and F. Alimoglu), and
`wine-quality/winequality-red.csv` (UCI 186; P. Cortez and others), of which every fifth row tests. It also
holds `tables/NAME-train.npz` and `-test.npz` for letter (D. Slate), chess (A. Shapiro) and phoneme (ELENA).
"""

import sys
import time
from pathlib import Path

import numpy as np

import hdloom

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    wine = hdloom.read_data(folder / "wine-quality" / "winequality-red.csv", label="quality")
    testing = np.arange(len(wine)) % 5 == 4
    sets = {
        "pendigits": [
            hdloom.read_data(folder / "pendigits" / f"pendigits.{part}", label=-1)
            for part in ("tra", "tes")
        ],
        "red wine": [wine[~testing], wine[testing]],
        "digits": [hdloom.read_data(f"digits:{part}") for part in ("train", "test")],
    }
    for name in ("letter", "phoneme", "chess"):
        sets[name] = [
            hdloom.read_data(folder / f"tables/{name}-{part}.npz") for part in ("train", "test")
        ]
    for name, (train, test) in sets.items():
        for rule in ("margin", "wired"):
            start = time.process_time()
            model = hdloom.train(train, rule=rule)
            seconds, accuracy = time.process_time() - start, model.evaluate(test).accuracy
            print(
                f"{name}, {rule}: {accuracy:.1%} at D = {model.dim}, in {seconds:.1f} s", flush=True
            )
