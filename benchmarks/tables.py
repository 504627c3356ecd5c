"""Default options on small tables: `python benchmarks/tables.py FOLDER`.

FOLDER holds `pendigits/pendigits.tra` and `.tes` (UCI 81; E. Alpaydin and F. Alimoglu), and
`wine-quality/winequality-red.csv` (UCI 186; P. Cortez and others), of which every fifth row tests.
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
    for name, (train, test) in sets.items():
        start = time.perf_counter()
        model = hdloom.train(train)
        seconds = time.perf_counter() - start
        print(f"{name}: {model.evaluate(test).accuracy:.1%}, trained in {seconds:.1f} s")
