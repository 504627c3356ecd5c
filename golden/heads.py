"""Answers beyond the nearest row. Twin of `Unknown`: `rtl.unknown`.

    novelty = distance to the nearest prototype + (absent − the nearest row's lead)
    unknown = novelty > limit

A memory's `offsets` are part of its distances, so they are with the memories.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.argmin import Match
from hdloom.golden.bits import Integers, Packed, batches
from hdloom.golden.hamming import all_distances


@dataclass(frozen=True, eq=False)
class Unknown:
    """Tells samples that are unlike all those of training."""

    limit: int
    prototypes: Packed
    """Typical queries. If there are none, novelty is simply the nearest row's distance."""
    weighs_lead: bool
    """Whether a sample that lies between two classes counts as more novel."""
    top_rail: int
    """If not 0, this level and level 0 mean a reading beyond the training range."""
    share: float = 0.05
    """Of samples like those of training, how many `limit` was set to reject."""

    def most(self, dim: int, absent: int) -> int:
        """The novelty of a sample with such a reading, which is above that of any other."""
        return (dim if len(self.prototypes) else absent) + absent * self.weighs_lead + 1

    def novelty(
        self, levels: Integers, queries: Packed, match: Match, dim: int, absent: int
    ) -> Integers:
        far = match.distance
        if len(self.prototypes):
            some = batches(len(queries), 8 * self.prototypes.size)
            far = np.concatenate(
                [all_distances(queries[each], self.prototypes).min(axis=1) for each in some]
            )
        doubt = (absent - (match.runner_up - match.distance)) * self.weighs_lead
        railed = ((levels == 0) | (levels == self.top_rail)).any(axis=1) & bool(self.top_rail)
        return np.where(railed, self.most(dim, absent), far + doubt)


@dataclass(frozen=True)
class Value:
    """A number, from the one count of a wired memory that has a single row."""

    offset: float
    scale: float

    def __call__(self, counts: Integers) -> NDArray[np.float64]:
        return np.asarray(self.offset + self.scale * counts, np.float64)
