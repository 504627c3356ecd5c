"""Heads and probabilities on real tables: `python benchmarks/heads.py FOLDER`.

FOLDER holds what `tables.py` reads, and `tables/NAME-train.npz` and `-test.npz` for mammography
(K. Woods and others), letter (D. Slate) and phoneme (the ELENA project).
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

import hdloom


def calibration_error(model: hdloom.Model, test: hdloom.Dataset) -> float:
    """Over ten bins of the answer's probability."""
    sure, right = model.predict_proba(test).max(axis=1), model.predict(test) == test.labels
    return np.abs(np.bincount((sure * 10).astype(int).clip(max=9), sure - right)).sum() / len(test)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    train, test = (
        hdloom.read_data(folder / f"pendigits/pendigits.{end}", label=-1) for end in ("tra", "tes")
    )
    figures = []
    for label in np.unique(train.labels):
        own, rest = train.labels == label, test.labels != label
        others, normal = (
            hdloom.train(train[~own], reject=0.05),
            hdloom.train(train[own], one_class=True),
        )
        lost = np.mean(others.predict(test[rest]) == "unknown")
        figures.append(
            [
                lost,
                roc_auc_score(~rest, others.novelty(test)),
                roc_auc_score(rest, normal.novelty(test)),
            ]
        )
    print(
        "--reject 0.05 loses {:.1%}, with AUROC {:.3f}; --one-class {:.3f}".format(
            *np.mean(figures, 0)
        )
    )
    print("Railed:", *others.predict(np.array([[0] * 16, [100] * 16, [255] * 16])))
    clusters = hdloom.train(train, clusters=10).predict(test)
    print(f"--clusters 10: NMI {normalized_mutual_info_score(test.labels, clusters):.3f}")

    sets = {"pendigits": (train, test)}
    for name in ("mammography", "letter", "phoneme"):
        sets[name] = [
            hdloom.read_data(folder / f"tables/{name}-{part}.npz") for part in ("train", "test")
        ]
    for name, (train, test) in sets.items():
        print(f"{name}: calibration error {calibration_error(hdloom.train(train), test):.3f}")
    train, test = sets["mammography"]
    scores = [hdloom.train(train, balanced=True, seed=seed).evaluate(test) for seed in range(5)]
    print("--balanced, at five seeds:", *(f"{score.balanced_accuracy:.1%}" for score in scores))

    wine = hdloom.read_data(folder / "wine-quality/winequality-red.csv", label="alcohol")
    testing = np.arange(len(wine)) % 5 == 4
    model = hdloom.train(wine[~testing], regress=True)
    print(
        f"--regress at D = {model.dim}: {model.evaluate(wine[testing])}, held out {model.validation}"
    )
