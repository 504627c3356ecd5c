"""Torchhd's MNIST model at D = 10,000, beside its import, and on the Verilog.

Torchhd would take half an hour to encode MNIST, so the imported encoder does that for both, once it
has matched Torchhd's on the first images.
"""

import numpy as np
import torch
import torchhd

import hdloom

DIM, LEVELS, CHECKED = 10_000, 16, 100

if __name__ == "__main__":
    train, test = hdloom.read_data("mnist:train"), hdloom.read_data("mnist:test")
    torch.manual_seed(0)
    keys = torchhd.embeddings.Random(784, DIM)
    levels = torchhd.embeddings.Level(LEVELS, DIM, high=255)
    centroid = torchhd.models.Centroid(DIM, 10)
    untrained = hdloom.from_torchhd(keys, levels, centroid)

    def encode(x: np.ndarray) -> torch.Tensor:
        return 1 - 2 * torch.tensor(untrained.encode(x)).float()

    for x, ours in zip(torch.tensor(test.x[:CHECKED]), encode(test.x[:CHECKED]), strict=True):
        bundled = torchhd.multiset(torchhd.bind(keys.weight, levels(x)))
        assert torch.equal(torchhd.normalize(bundled), ours)
    for start in range(0, len(train), 5000):
        part = train[start : start + 5000]
        centroid.add(encode(part.x), torch.tensor(part.labels).long())

    theirs = centroid(encode(test.x)).argmax(1).numpy()
    print(f"Torchhd: {np.mean(theirs == test.labels):.2%}")
    for bits in (1, 4):
        model = hdloom.from_torchhd(keys, levels, centroid, bits=bits)
        answers = model.predict(test)
        accuracy, changed = np.mean(answers == test.labels), np.sum(answers != theirs)
        print(f"{bits}-bit weights: {accuracy:.2%}, with {changed} answers changed")
    result = hdloom.simulate(model, test, limit=CHECKED)
    print(f"Verilog: {result.mismatches} mismatches in {result.samples} images")
