"""Torchhd's MNIST model at D = 10,000, beside its import with 4-bit weights, and on the Verilog."""

import numpy as np
import torch
import torchhd

import hdloom

DIM, LEVELS, TRAINING_SAMPLES, SIMULATED = 10_000, 16, 10_000, 200

if __name__ == "__main__":
    train, test = hdloom.read_data("mnist:train")[:TRAINING_SAMPLES], hdloom.read_data("mnist:test")
    torch.manual_seed(0)
    keys, levels = (
        torchhd.embeddings.Random(784, DIM),
        torchhd.embeddings.Level(LEVELS, DIM, high=255),
    )
    centroid = torchhd.models.Centroid(DIM, 10)

    def encode(x: np.ndarray) -> torch.Tensor:
        bound = torchhd.bind(keys.weight, levels(torch.tensor(x)))
        return torchhd.normalize(torchhd.multiset(bound))[None]

    for x, label in zip(train.x, train.labels, strict=True):
        centroid.add(encode(x), torch.tensor([int(label)]))
    theirs = np.array([int(centroid(encode(x)).argmax()) for x in test.x])
    print(f"Torchhd: {np.mean(theirs == test.labels):.2%}")
    for bits in (1, 4):
        model = hdloom.from_torchhd(keys, levels, centroid, bits=bits)
        ours = model.predict(test)
        print(
            f"{bits}-bit weights: {np.mean(ours == test.labels):.2%}, {np.sum(ours != theirs)} changed"
        )
    print(f"Mismatches on the Verilog: {hdloom.simulate(model, test, limit=SIMULATED).mismatches}")
