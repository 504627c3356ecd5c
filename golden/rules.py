"""Learning rules: from one task's encoded samples to signed counters, `(classes, dim)`."""

import math

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers, Packed, batches, bipolar, pack, unpack
from hdloom.golden.hamming import all_distances

COUNTER_LIMIT = 127
"""The `margin` rule's counters saturate at plus and minus this."""

VOTE_SIZE = 256
_NEARNESS = 0.3
_BATCH, _FIRST_SIZE = 64, 8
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


def first_counters(tallies: Integers, samples: Integers) -> Integers:
    """Where `margin` starts: how each class's mean differs from the mean of those means."""
    means = tallies / samples[:, None]
    return scaled(means - means.mean(axis=0), _FIRST_SIZE)


def rehearse(
    queries: Packed,
    classes: Integers,
    wanted: Integers,
    means: NDArray[np.floating],
    rng: np.random.Generator,
) -> Packed:
    """Make up a query of each `wanted` class, from a real one and the classes' mean ±1 bits.

    Just enough bits flip to give the wanted means, so it keeps the real query's way of being unusual.
    Some stop a little short, as real samples do near a boundary.
    """
    chances, dim = ((means + 1) / 2).astype(np.float32), means.shape[1]
    made = np.empty((len(wanted), queries.shape[1]), np.uint64)
    for batch in batches(len(wanted), 4 * dim):
        real = rng.integers(len(queries), size=len(wanted[batch]))
        chance, spot = chances[classes[real]], rng.random((len(real), dim), np.float32)
        spot = np.where(unpack(queries[real], dim), spot * chance, 1 - spot * (1 - chance))
        nearness = _NEARNESS * rng.random((len(real), 1), np.float32)
        made[batch] = pack(spot < nearness * chance + (1 - nearness) * chances[wanted[batch]])
    return made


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
    counters: Integers,
    queries: Packed,
    classes: Integers,
    rng: np.random.Generator,
    *,
    frozen: int = 0,
) -> Integers:
    """The `margin` rule: `correct` in shuffled batches, then average the later epochs' counters.

    The first `frozen` rows do not change.
    """
    counters = np.clip(counters, -COUNTER_LIMIT, COUNTER_LIMIT).astype(np.int16)
    total, wanted = np.zeros(counters.shape, np.int64), wanted_margin(counters, queries, classes)
    signs = pack(counters > 0)
    held = counters[:frozen].copy(), signs[:frozen].copy()
    parts = -(-len(classes) // _BATCH)
    sampled = range(0, parts, parts // 32 + 1)
    epochs = int(np.clip(_ENOUGH_SAMPLES // len(classes), *_EPOCHS))
    for epoch in range(epochs):
        for n, batch in enumerate(np.array_split(rng.permutation(len(classes)), parts)):
            correct(counters, queries[batch], classes[batch], wanted, signs)
            counters[:frozen], signs[:frozen] = held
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
