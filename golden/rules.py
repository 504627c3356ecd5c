"""Learning rules: from one task's encoded samples to signed counters, `(classes, dim)`."""

import math

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers, Packed, batches, bipolar, pack, unpack
from hdloom.golden.hamming import all_distances

COUNTER_LIMIT = 127
"""The `margin` rule's counters saturate at plus and minus this."""

VOTE_SIZE = 256
_BATCH, _FIRST_SIZE, _MOST_NOISE = 64, 20, 100
_EPOCHS, _ENOUGH_SAMPLES = (4, 20), 1_200_000
"""The fewest and the most epochs. Between them, it stops once it has seen enough samples."""


def bundle(queries: Packed, classes: Integers, count: int, dim: int) -> Integers:
    """Count, in each class and dimension, the ones minus the zeros."""
    counters = np.zeros((count, dim), np.int64)
    for row in range(count):
        members = np.flatnonzero(classes == row)
        # At most 255 at a time, so that bytes hold the sums.
        for some in np.split(members, range(255, len(members), 255)):
            counters[row] += unpack(queries[some], dim).view(np.uint8).sum(axis=0, dtype=np.uint8)
        counters[row] = 2 * counters[row] - len(members)
    return counters


def first_counters(
    tallies: Integers, samples: Integers, features: float, rng: np.random.Generator
) -> Integers:
    """Where `margin` starts: on the side to which a class's mean lies from the mean of those means.

    Dimensions that are alike get the same corrections. From equal counters they would all flip at
    once and act as one bit, so the sizes are random. The more samples there are for each feature,
    the more signs are random too, which lets a group of such dimensions settle on a finer weight.
    """
    means = tallies / samples[:, None]
    centred = scaled(means - means.mean(axis=0), _FIRST_SIZE)
    noise = int(min(_MOST_NOISE, 2 * samples.sum() / features))
    sizes = rng.uniform(0, 2, centred.shape)
    return np.rint(centred * sizes + rng.uniform(-noise, noise, centred.shape)).astype(np.int64)


def wanted_margin(counters: Integers, queries: Packed, classes: Integers) -> int:
    """Half of the usual lead, and at least √dim, which is about what chance can give.

    An easy task so gets the wide berth that it needs to survive superposition.
    """
    some, signs = slice(None, None, len(classes) // 2000 + 1), pack(counters > 0)
    leads = [
        _leads(signs, queries[some][batch], classes[some][batch])[0]
        for batch in batches(len(classes[some]), counters.size // 64 + 1)
    ]
    return math.ceil(max(np.concatenate(leads).mean() / 2, math.sqrt(counters.shape[1])))


def refine(
    counters: Integers, queries: Packed, classes: Integers, rng: np.random.Generator
) -> Integers:
    """The `margin` rule: `correct` in shuffled batches, then average the later epochs' counters."""
    counters = np.clip(counters, -COUNTER_LIMIT, COUNTER_LIMIT).astype(np.int16)
    total, wanted = np.zeros(counters.shape, np.int64), wanted_margin(counters, queries, classes)
    signs = pack(counters > 0)
    parts = -(-len(classes) // _BATCH)
    sampled = range(0, parts, parts // 32 + 1)
    epochs = int(np.clip(_ENOUGH_SAMPLES // len(classes), *_EPOCHS))
    for epoch in range(epochs):
        for n, batch in enumerate(np.array_split(rng.permutation(len(classes)), parts)):
            correct(counters, queries[batch], classes[batch], wanted, signs)
            if epoch >= epochs // 2 and n in sampled:
                total += counters
    return np.rint(total / (len(sampled) * (epochs - epochs // 2))).astype(np.int64)


def correct(
    counters: Integers, queries: Packed, classes: Integers, wanted: int, signs: Packed | None = None
) -> None:
    """The error-driven update, in place. It keeps `signs`, if given, equal to `pack(counters > 0)`.

    Where a query's own class does not beat its nearest rival by `wanted`, add the query to the
    counters of the one, and subtract it from those of the other.
    """
    signs = pack(counters > 0) if signs is None else signs
    leads, rivals = _leads(signs, queries, classes)
    weak, dim = leads < wanted, counters.shape[1]
    rows = np.union1d(classes[weak], rivals[weak])[:, None]
    pulls = (rows == classes[weak]).astype(np.float32) - (rows == rivals[weak])
    steps = pulls @ bipolar(unpack(queries[weak], dim)).astype(np.float32)
    updated = counters[rows[:, 0]] + steps.astype(np.int16)
    counters[rows[:, 0]] = np.clip(updated, -COUNTER_LIMIT, COUNTER_LIMIT)
    signs[rows[:, 0]] = pack(updated > 0)


def _leads(signs: Packed, queries: Packed, classes: Integers) -> tuple[Integers, Integers]:
    """By how much each query's own class beats its nearest rival, and that rival."""
    each = np.arange(len(classes))
    distances = all_distances(queries, signs)
    own = distances[each, classes]
    distances[each, classes] = np.iinfo(distances.dtype).max
    rivals = distances.argmin(axis=1)
    return distances[each, rivals] - own, rivals


def scaled(counters: Integers | NDArray[np.floating], size: int = VOTE_SIZE) -> Integers:
    """Scale to a mean magnitude of `size`, so that every task has an equal vote in the memory."""
    return np.rint(counters * (size / (np.abs(counters).mean() or 1))).astype(np.int64)
