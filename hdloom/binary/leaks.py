"""Which training samples are too closely related to those that are held out."""

import numpy as np

from hdloom.golden.bits import Bits
from hdloom.tasks import Sorted


def of_the_same_source(samples: Sorted, held: Bits) -> Bits:
    """The rest of each held recording or document, unless that would leave its class nothing."""
    parts = samples.groups * (samples.sources.max() + 1) + samples.sources
    related = np.isin(parts, parts[held])
    return held | related & np.isin(samples.groups, samples.groups[~related])


def overlapping(held: Bits, steps: int, stride: int) -> Bits:
    """Of windows that were cut in order, those that may share a row with a held one."""
    reach = (steps - 1) // stride
    before = np.cumsum(np.pad(held, (reach + 1, reach)))
    return np.asarray(before[2 * reach + 1 :] > before[: len(held)])


def sharing_rows(samples: Sorted, held: Bits, steps: int) -> Bits:
    """The same for windows in any order. A row that is in more than `steps` is just a common value."""
    bits = samples.x.astype(np.float64).view(np.uint64).reshape(len(held), steps, -1)
    mixers = np.random.default_rng(0).integers(2**64, size=bits.shape[2], dtype=np.uint64)
    hashes = (bits ^ bits >> 29) @ mixers
    _, rows, uses = np.unique(hashes, return_inverse=True, return_counts=True)
    return np.asarray(held | (np.isin(rows, rows[held]) & (uses[rows] <= steps)).any(axis=1))
