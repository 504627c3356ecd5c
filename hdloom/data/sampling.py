"""Which samples are held out of training, and which calibrate the quantiser."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdloom.data.tasks import TaskSamples
from hdloom.golden.bits import Bits, Integers

_CALIBRATION_SAMPLES = 4000
_HELD_OUT_SHARE, _MOST_SHARE = 0.15, 0.8


class HeldOut(NamedTuple):
    """The samples that score a model."""

    chosen: Bits
    parted: Bits
    """Those of them whose recording is also trained on."""


def rank_in_group(groups: Integers) -> Integers:
    """How many samples of the same group come before each."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def hold_out(samples: TaskSamples, ranks: NDArray[np.number], most: int = 10_000) -> HeldOut:
    """Choose a share of each class, and about `most` samples at most, starting at the lowest `ranks`.

    Recordings are held out whole. A class that cannot spare one gives single samples instead. If
    the user has set some aside, they are the ones.
    """
    if samples.held is not None:
        return HeldOut(samples.held, np.zeros_like(samples.held))
    _, groups, sizes = np.unique(samples.groups, return_inverse=True, return_counts=True)
    quotas = (min(_HELD_OUT_SHARE, most / len(groups)) * sizes).astype(int)
    order, places = np.argsort(ranks, kind="stable"), np.empty(len(groups), np.int64)
    places[order] = rank_in_group(groups[order])
    singles = places < quotas[groups]
    if samples.sources is None:
        return HeldOut(singles, np.zeros_like(singles))

    whole = _whole_recordings(samples.sources[order], groups[order], quotas, sizes)[samples.sources]
    singles &= ~np.isin(groups, groups[whole])
    return HeldOut(whole | singles, singles)


def _whole_recordings(
    sources: Integers, groups: Integers, quotas: Integers, sizes: Integers
) -> Bits:
    """Which recordings to hold out: in order of appearance, each that has a class still short of its
    quota, unless that would leave some class too little to learn from.
    """
    _, firsts, which = np.unique(sources, return_index=True, return_inverse=True)
    order = np.argsort(firsts[which], kind="stable")
    sources, groups = sources[order], groups[order]
    before = rank_in_group(groups)
    held = np.zeros(sources.max() + 1, bool)
    held[sources[before < quotas[groups]]] = True
    held[sources[before + 1 > _MOST_SHARE * sizes[groups]]] = False
    return held


def calibration_samples(
    samples: TaskSamples, among: Bits, rng: np.random.Generator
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


def evened(groups: Integers) -> Integers:
    """Sample numbers with repeats of the rare classes: enough to halve their shortfall's logarithm.

    Repeating them to equal numbers would have a model learn the few by heart.
    """
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.repeat(
        np.arange(len(groups)), np.rint(np.sqrt(sizes.max() / sizes)).astype(int)[which]
    )
