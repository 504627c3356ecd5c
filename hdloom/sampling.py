"""Which samples are held out of training, and which calibrate the quantiser."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Bits, Integers
from hdloom.tasks import Sorted

_CALIBRATION_SAMPLES = 4000
_HELD_OUT_SHARE, _HELD_OUT_SAMPLES = 0.15, 2000


def rank_in_group(groups: Integers) -> Integers:
    """How many samples of the same group come before each."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def hold_out(samples: Sorted, ranks: NDArray[np.number]) -> Bits:
    """The first by `ranks` of each class: a share, rounded down so that rare ones keep theirs."""
    groups = samples.groups
    share = min(_HELD_OUT_SHARE, _HELD_OUT_SAMPLES / len(groups))
    order = np.argsort(ranks, kind="stable")
    _, which, sizes = np.unique(groups[order], return_inverse=True, return_counts=True)
    held = np.empty(len(groups), bool)
    held[order] = rank_in_group(which) < (share * sizes).astype(int)[which]
    return held


def calibration_samples(
    samples: Sorted, among: Bits, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Some of the samples; and repeats of rare classes, which would otherwise get no cut points."""
    groups, pool = samples.groups, rng.permutation(np.flatnonzero(among))
    typical, kinds = np.sort(pool[:_CALIBRATION_SAMPLES]), np.unique(groups[pool])
    shortfalls = len(typical) // (2 * len(kinds)) - np.bincount(
        np.searchsorted(kinds, groups[typical]), minlength=len(kinds)
    )
    repeats = [
        np.resize(pool[groups[pool] == kind], n)
        for kind, n in zip(kinds, shortfalls, strict=True)
        if n > 0
    ]
    return typical, np.concatenate([typical[:0], *repeats])
