"""Language recognition with 4-grams at D = 10,000: `python benchmarks/languages.py FOLDER`.

FOLDER holds `training_texts` and `testing_texts` from A. Rahimi, P. Kanerva and J. Rabaey's corpus
(ISLPED 2016), which they drew from Wortschatz and Europarl. It has no test set for Afrikaans.
"""

import sys
import time
from pathlib import Path

import hdloom

CODES = {
    pair[:2]: pair[3:]
    for pair in """
    bg:bul cs:ces da:dan de:deu el:ell en:eng es:spa et:est fi:fin fr:fra hu:hun
    it:ita lt:lit lv:lav nl:nld pl:pol pt:por ro:ron sk:slk sl:slv sv:swe
    """.split()  # noqa: SIM905
}
SIMULATED = 210

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    files = sorted((folder / "testing_texts").glob("*.txt"))
    test = hdloom.Dataset.from_arrays(
        [path.read_text().strip() for path in files], [CODES[path.name[:2]] for path in files]
    )
    train = hdloom.read_data(folder / "training_texts")
    for rule in ("bundle", "margin"):
        start = time.process_time()
        model = hdloom.train(train[train.labels != "afr"], rule=rule, dim=10_000, ngram=4)
        seconds = time.process_time() - start
        print(
            f"{rule}: {model.evaluate(test).accuracy:.2%}, trained in {seconds:.0f} s", flush=True
        )
    result = hdloom.simulate(model, test[:: len(test) // SIMULATED])
    print(f"Verilog: {result.mismatches} mismatches in {result.samples} sentences")
