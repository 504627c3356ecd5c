"""From measurements to levels. This step runs on the host, so it has no twin."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers, Numbers, batches


def _with_chasms(
    gaps: Integers, values: NDArray[np.float64], below: NDArray[np.floating]
) -> Integers:
    """Move the nearest cut into any gap that parts two real groups by a quarter of their range."""
    inner = np.flatnonzero((below[:-1] > 0.02) & (below[:-1] < 0.98))
    widths = np.diff(values / 2)[inner]
    for chasm in inner[widths > widths.sum() / 4]:
        gaps[np.abs(gaps - chasm).argmin()] = chasm
    return gaps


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
            values, counts = np.unique(column, return_counts=True)
            values = values.astype(np.float64)
            if len(values) == 1:
                cuts[feature] = values
                continue
            ranked = np.sort(counts)[::-1][:levels]
            rest = len(column) - np.cumsum(ranked) + ranked
            share = max(ranked[-1], (rest / (levels - np.arange(len(ranked)))).min())
            below = np.cumsum(np.minimum(counts, share))
            wanted = np.arange(1, levels) / levels * below[-1]
            gaps = np.searchsorted((below[:-2] + below[1:-1]) / 2, wanted)
            if len(values) >= 64:
                gaps = _with_chasms(gaps, values, below / below[-1])
            cuts[feature] = values[gaps] / 2 + values[gaps + 1] / 2
        return cls(cuts)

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
