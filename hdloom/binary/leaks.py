"""Which training samples are too closely related to those that are held out."""

from typing import NamedTuple

import numpy as np

from hdloom.data.sampling import HeldOut, hold_out
from hdloom.data.tasks import TaskSamples
from hdloom.golden.bits import Bits, Integers

_RUN = 8
"""So many rows in a row seldom recur by chance, even from a coarse converter."""


class Parts(NamedTuple):
    """The samples that score a model, and those that it must not see either."""

    held: HeldOut
    tainted: Bits


def parted_windows(samples: TaskSamples, ranks: Integers, steps: int, stride: int | None) -> Parts:
    """Hold out windows from the lowest `ranks` on. Those that came already cut have no `stride`."""
    held = hold_out(samples, ranks)
    singles = held.chosen if samples.sources is None and samples.held is None else held.parted
    if stride is None:
        return Parts(held, sharing_rows(samples, singles, steps))
    return Parts(held, overlapping(singles, steps, stride))


def overlapping(held: Bits, steps: int, stride: int) -> Bits:
    """Of windows that were cut in order, those that may share a row with a held one."""
    reach = (steps - 1) // stride
    before = np.cumsum(np.pad(held, (reach + 1, reach)))
    return np.asarray(before[2 * reach + 1 :] > before[: len(held)])


def sharing_rows(samples: TaskSamples, held: Bits, steps: int) -> Bits:
    """Of windows in any order, those that share a run of rows with a held one.

    A run that is in more than `steps` windows is just a common pattern, such as silence.
    """
    bits = samples.x.astype(np.float64).view(np.uint64).reshape(len(held), steps, -1)
    mixers = np.random.default_rng(0).integers(2**63, size=(_RUN, bits.shape[2]), dtype=np.uint64)
    mixed, run = bits ^ bits >> np.uint64(29), int(np.clip(steps // 4, 1, _RUN))
    hashes = np.sum(
        [mixed[:, n : steps - run + n + 1] @ (2 * mixers[n] + 1) for n in range(run)], 0
    )
    _, runs, uses = np.unique(hashes, return_inverse=True, return_counts=True)
    return np.asarray(held | (np.isin(runs, runs[held]) & (uses[runs] <= steps)).any(axis=1))
