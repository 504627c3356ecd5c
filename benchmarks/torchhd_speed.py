"""MNIST beside Torchhd, on one core: training on 60,000 images and predicting 10,000.

Both make one pass of the `bundle` rule at D = 10,000 with 16 levels. Torchhd is written as its own
MNIST example has it, and is scaled up from part of the data, one and four at a time (more are slower still).
"""

import time
from collections.abc import Iterator

import numpy as np
import torch
import torchhd
from threadpoolctl import threadpool_limits

import hdloom

DIM, LEVELS, TIMED = 10_000, 16, 256


def torchhd_seconds(train: hdloom.Dataset, test: hdloom.Dataset, batch: int) -> float:
    keys, values = torchhd.embeddings.Random(784, DIM), torchhd.embeddings.Level(LEVELS, DIM)
    model, labels = torchhd.models.Centroid(DIM, 10), torch.tensor(train.labels[:TIMED]).long()

    def encoded(data: hdloom.Dataset) -> Iterator[torch.Tensor]:
        for images in torch.tensor(data.x[:TIMED] / 255, dtype=torch.float32).split(batch):
            yield torchhd.normalize(torchhd.multiset(torchhd.bind(keys.weight, values(images))))

    start = time.process_time()
    for vectors, classes in zip(encoded(train), labels.split(batch), strict=True):
        model.add(vectors, classes)
    middle = time.process_time()
    model.normalize()
    for vectors in encoded(test):
        model(vectors, dot=True).argmax(1)
    return ((middle - start) * len(train) + (time.process_time() - middle) * len(test)) / TIMED


def hdloom_seconds(train: hdloom.Dataset, test: hdloom.Dataset) -> float:
    start = time.process_time()
    answers = hdloom.train(train, rule="bundle", dim=DIM, levels=LEVELS).predict(test)
    assert np.mean(answers == test.labels) > 0.75
    return time.process_time() - start


if __name__ == "__main__":
    parts = hdloom.read_data("mnist:train"), hdloom.read_data("mnist:test")
    torch.set_num_threads(1)
    with threadpool_limits(1), torch.no_grad():
        ours = min(hdloom_seconds(*parts) for _ in range(3))
        print(f"hdloom: {ours:.2f} s")
        for batch in (1, 4):
            theirs = min(torchhd_seconds(*parts, batch) for _ in range(3 if batch == 1 else 1))
            print(
                f"Torchhd, {batch} at a time: {theirs:.0f} s, which is {theirs / ours:.0f} times as long"
            )
