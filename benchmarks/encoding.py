"""MNIST images encoded per second at D = 5000, by the golden model and by Torchhd.

It needs `pip install torch-hd`. Both get one core.
"""

import time
from collections.abc import Callable

import numpy as np
import torch
import torchhd
from threadpoolctl import threadpool_limits

import hdloom
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.quantiser import Quantiser

DIM, LEVELS = 5000, 16


def best_rate(encode: Callable[[], object], samples: int) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        encode()
        times.append(time.perf_counter() - start)
    return samples / min(times)


def torchhd_rate(x: np.ndarray, batch: int) -> float:
    """The record encoder, written as Torchhd's own MNIST example has it."""
    keys = torchhd.embeddings.Random(x.shape[1], DIM)
    values = torchhd.embeddings.Level(LEVELS, DIM)

    def encode() -> None:
        for images in torch.tensor(x / 255, dtype=torch.float32).split(batch):
            torchhd.normalize(torchhd.multiset(torchhd.bind(keys.weight, values(images))))

    return best_rate(encode, len(x))


if __name__ == "__main__":
    x = hdloom.read_data("mnist:test").x
    quantiser = Quantiser.even(x, LEVELS)
    encoder = Encoder.random(x.shape[1], even_segments(DIM, LEVELS), np.random.default_rng(0))
    torch.set_num_threads(1)
    with threadpool_limits(1):
        ours = best_rate(lambda: encoder(quantiser(x)), len(x))
    print(f"hdloom: {ours:,.0f} images/s")
    for batch in (1, 4, 32, 128):
        theirs = torchhd_rate(x[:128], batch)
        print(
            f"Torchhd, {batch} at a time: {theirs:,.0f} images/s; hdloom is {ours / theirs:.0f} times as fast"
        )
