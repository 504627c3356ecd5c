"""From measurements to levels. This step runs on the host, so it has no twin."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers, Numbers, batches

_NEVER = np.finfo(np.float64).max
"""The cut point of a constant feature, which so has one level whatever it is later given."""

_RAIL_SLACK = 0.3
"""The share of its training range by which a reading may pass that range, and still be believed."""

_PLACE_IN_GAP = 0.5 + 2**-10
"""Just off the middle, which is often a round number that a later reading will have."""


def _distinct(column: Numbers, levels: int) -> tuple[NDArray[np.float64], Integers]:
    """A feature's values, and how often each occurs.

    Fractions that are equal as float32 differ by rounding only, unless the feature has little else.
    """
    values, counts = np.unique(column, return_counts=True)
    values = values.astype(np.float64)
    with np.errstate(over="ignore"):
        _, firsts = np.unique(values.astype(np.float32), return_index=True)
    if len(firsts) < min(len(values) / 4, levels) or not (values % 1).any():
        return values, counts
    return values[firsts], np.add.reduceat(counts, firsts)


def _between(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    """A cut point in each gap. It is halfway between two neighbouring float32 numbers if it can be,
    because rounding a reading to float32 never carries it across such a point.
    """
    cuts = low * (1 - _PLACE_IN_GAP) + high * _PLACE_IN_GAP
    with np.errstate(over="ignore"):
        single = cuts.astype(np.float32)
        snapped = (single.astype(np.float64) + np.nextafter(single, np.inf)) / 2
    return np.where((low < snapped) & (snapped < high), snapped, np.where(cuts < high, cuts, low))


def _into_chasms(
    gaps: Integers, values: NDArray[np.float64], below: NDArray[np.floating]
) -> Integers:
    """Move cuts into the gaps that part groups of values, however rare the groups are.

    Such a gap is over half of the range that the values within half a level of it cover.
    """
    inner = np.flatnonzero((below[:-1] > 0.02) & (below[:-1] < 0.98))
    reach = np.minimum(np.minimum(below[inner], 1 - below[inner]) / 2, 0.5 / (len(gaps) + 1))
    first = np.minimum(np.searchsorted(below, below[inner] - reach), inner - 8).clip(min=0)
    last = np.maximum(np.searchsorted(below, below[inner] + reach), inner + 9)
    widths = np.diff(values / 2)[inner]
    shares = widths / (values.take(last, mode="clip") / 2 - values[first] / 2)
    chasms = inner[np.argsort(-shares, kind="stable")][: min(np.sum(shares > 1 / 2), len(gaps))]
    free = gaps.tolist()
    for chasm in chasms:
        free.remove(min(free, key=lambda gap: abs(below[gap] - below[chasm])))
    return np.sort([*free, *chasms])


@dataclass(frozen=True)
class Quantiser:
    """A value's level is the number of its feature's cut points that it exceeds."""

    cuts: NDArray[np.float64]
    """`(features, levels - 1)`, ascending along each row."""
    kept: Integers | None = None
    """If not every column of a sample is a feature, those that are."""

    @classmethod
    def even(cls, x: Numbers, levels: int) -> Self:
        """The nearest of `levels` values, spread evenly from the least to the greatest in `x`."""
        steps = np.linspace(float(x.min()), float(x.max()), levels)
        return cls(np.tile((steps[:-1] + steps[1:]) / 2, (x.shape[1], 1)))

    @classmethod
    def quantiles(cls, x: Numbers, levels: int) -> Self:
        """Cut each feature into levels that are about equally common in `x`.

        A value that fills several levels by itself, like an image's background, counts as filling
        only one, so that the other cut points are not wasted on it.
        """
        cuts = np.empty((x.shape[1], levels - 1))
        for feature, column in enumerate(x.T):
            values, counts = _distinct(column, levels)
            if len(values) == 1:
                cuts[feature] = _NEVER
                continue
            ranked = np.sort(counts)[::-1][:levels]
            rest = len(column) - np.cumsum(ranked) + ranked
            share = max(ranked[-1], (rest / (levels - np.arange(len(ranked)))).min())
            below = np.cumsum(np.minimum(counts, share))
            wanted = np.arange(1, levels) / levels * below[-1]
            gaps = np.searchsorted((below[:-2] + below[1:-1]) / 2, wanted)
            if len(values) > levels:
                gaps = _into_chasms(gaps, values, below / below[-1])
            cuts[feature] = _between(values[gaps], values[gaps + 1])
        return cls(cuts)

    def with_rails(self, bounds: NDArray[np.float64]) -> Self:
        """With two more levels, for readings well below and well above each feature's `bounds`."""
        least, most = np.nan_to_num(bounds[:, slice(None) if self.kept is None else self.kept])
        slack = _RAIL_SLACK * most - _RAIL_SLACK * least
        # A constant has no range, so it goes by its own size, or by the other features' ranges.
        slack = np.where(
            slack > 0, slack, np.maximum(_RAIL_SLACK * np.abs(most), np.median(slack) or 1)
        )
        low, high = least - slack, most + slack
        return type(self)(
            np.sort(np.column_stack([low, self.cuts.clip(low[:, None], high[:, None]), high])),
            self.kept,
        )

    def narrowed(self, x: Numbers, classes: Integers, features: int) -> Self:
        """Keep the features whose levels share the most information with the class."""
        kinds, classes = np.unique(classes, return_inverse=True)

        def entropy(values: Integers) -> float:
            shares = np.unique(values, return_counts=True)[1] / len(values)
            return float(-shares @ np.log(shares))

        levels = self(x).T.astype(np.int64)
        unshared = [entropy(each * len(kinds) + classes) - entropy(each) for each in levels]
        kept = np.sort(np.argsort(unshared, kind="stable")[:features])
        return type(self)(self.cuts[kept], kept)

    @property
    def features(self) -> int:
        """How many levels a sample becomes."""
        return len(self.cuts)

    @property
    def levels(self) -> int:
        return int(self.cuts.shape[1]) + 1

    def __call__(self, x: Numbers) -> Integers:
        levels = np.zeros((len(x), len(self.cuts)), np.min_scalar_type(self.levels - 1))
        cuts: Numbers = np.ascontiguousarray(self.cuts.T)
        if x.itemsize == 1:  # Bytes compare in the same way with whole numbers, and far sooner.
            cuts = np.floor(cuts).clip(-256, 256).astype(np.int16)
        for batch in batches(len(x), 64 * x.shape[1]):
            values = x[batch, slice(None) if self.kept is None else self.kept].astype(cuts.dtype)
            for cut in cuts:
                levels[batch] += (values > cut).view(np.uint8)
        return levels
