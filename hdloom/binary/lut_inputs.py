"""The bits that a wired encoder can look at: batches of them, and which each table may use."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from hdloom.binary import lut_kernels as kernels
from hdloom.binary.lut_kernels import Bytes, Indices
from hdloom.data.pictures import is_picture
from hdloom.golden.bits import Integers, Numbers
from hdloom.golden.quantiser import Quantiser

_PATCH = 11
"""A table sees a square of so many pixels, or as many other features, so that the design can be routed."""
_MOST_FEATURES = 512
_POOL, _STUDIED, _NOISE_OFFSETS = 512, 4000, 1 << 16


class Inputs:
    """Input `f * (levels - 1) + t` says whether feature f of the quantiser exceeds level t.

    In a batch, half of the images are moved by up to `shift` pixels, and a share `noise` of the bits
    is flipped.
    """

    def __init__(
        self,
        x: Numbers,
        shape: tuple[int, ...],
        quantiser: Quantiser,
        *,
        batch: int,
        shift: int,
        noise: float,
        rng: np.random.Generator,
    ) -> None:
        self._shape, self._rng = shape, rng
        self._sources = np.arange(x.shape[1]) if quantiser.kept is None else quantiser.kept
        studied = rng.permutation(len(x))[:_STUDIED]
        self._studied, self._levels = studied, quantiser(x[studied])
        self._distinct = np.pad(
            quantiser.cuts[:, 1:] > quantiser.cuts[:, :-1], [(0, 0), (1, 0)], constant_values=True
        )
        if shift:  # A pixel meets its neighbours' cut points, so all are put on one scale.
            scale = np.unique(quantiser.cuts)
            scale = scale[np.linspace(0, len(scale) - 1, min(255, len(scale))).astype(int)]
            self._x = Quantiser(np.tile(scale, (x.shape[1], 1)))(x).astype(np.uint8)
            self._cuts = np.searchsorted(scale, quantiser.cuts).astype(np.uint8)
            self._moves = _moves(shape, shift)[:, self._sources].copy()
        else:
            self._x = quantiser(x).astype(np.uint8)
            self._cuts = np.indices(quantiser.cuts.shape, np.uint8)[1]
            self._moves = np.arange(quantiser.features, dtype=np.int32)[None]
        self._bits = np.empty((self._cuts.size, batch), np.uint8)
        self._flips = (rng.random(self._bits.size + _NOISE_OFFSETS, np.float32) < noise).view(
            np.uint8
        )

    def batch(self, samples: Indices) -> Bytes:
        """`(inputs, samples)` bits."""
        moves = self._rng.integers(2 * len(self._moves), size=len(samples), dtype=np.int32)
        moves[moves >= len(self._moves)] = len(self._moves) // 2  # The middle one stays put.
        kernels.compare(self._x, samples, self._moves, moves, self._cuts, self._bits)
        flips = self._flips[self._rng.integers(_NOISE_OFFSETS) :][: self._bits.size]
        self._bits ^= flips.reshape(self._bits.shape)
        return self._bits

    def pools(self, dim: int, targets: NDArray[np.number]) -> Indices:
        """For each table, the inputs from which its pins are drawn, each as often as it is promising.

        Tables that are neighbours in the query look at neighbouring features. `targets` has a row for
        each sample, of what is to be predicted.
        """
        above = self._levels[:, :, None] > np.arange(self._cuts.shape[1])
        weights = (
            above.mean(axis=0) * ~above.all(axis=0) * (1 - above.mean(axis=0)) + 1e-9
        ) * self._distinct
        if len(weights) <= _PATCH**2:
            places: Integers = np.zeros((len(weights), 1), np.int64)
        elif is_picture(self._shape):
            places = np.column_stack(np.unravel_index(self._sources, self._shape)[:2])
        else:
            weights, places = self._along_a_line(weights, targets[self._studied])
        reach = _PATCH // 2 if places.shape[1] > 1 else _PATCH**2 // 2

        # The tables' centres wind to and fro across the picture, in bands.
        band = places[:, 0] // (_PATCH // 2) if places.shape[1] > 1 else 0 * places[:, 0]
        path = np.lexsort((np.where(band % 2, -places[:, -1], places[:, -1]), band))
        centres, which = np.unique(
            path[_spread(weights.sum(axis=1)[path], dim)], return_inverse=True
        )
        near = (np.abs(places - places[centre]).max(axis=1) <= reach for centre in centres)
        return np.array([_spread((weights * each[:, None]).ravel(), _POOL) for each in near])[which]

    def _along_a_line(
        self, weights: NDArray[np.float64], targets: NDArray[np.number]
    ) -> tuple[NDArray[np.float64], Integers]:
        """Favour the features that follow the targets, and put those that are alike side by side."""
        levels, targets = (_standard(each) for each in (self._levels, targets))
        relevance = np.abs(levels.T @ targets).max(axis=1) / len(levels)
        best = np.argsort(-relevance)[:_MOST_FEATURES]
        order = hierarchy.leaves_list(hierarchy.linkage(levels.T[best], "average"))
        places = np.full((len(weights), 1), -(_PATCH**2))
        places[best[order], 0] = np.arange(len(best))
        return weights * (relevance[:, None] ** 2 + 1 / len(levels)) * (places >= 0), places


def _standard(values: NDArray[np.number]) -> NDArray[np.float32]:
    centred = values.astype(np.float32) - values.mean(axis=0, dtype=np.float32)
    return np.asarray(centred / centred.std(axis=0).clip(min=1e-6))


def _spread(weights: NDArray[np.float64], count: int) -> Indices:
    """`count` positions in order, each about as often as its weight says."""
    sums = np.cumsum(weights)
    return np.asarray(np.searchsorted(sums, (np.arange(count) + 0.5) / count * sums[-1]), np.int32)


def _moves(shape: tuple[int, ...], pixels: int) -> Indices:
    """For each way to shift an image, the value that lands on each of its own. Edges are repeated."""
    places = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    padded = np.pad(places, [(pixels, pixels)] * 2 + [(0, 0)] * (len(shape) - 2), mode="edge")
    steps = range(2 * pixels + 1)
    return np.array([padded[y:, x:][: shape[0], : shape[1]].ravel() for y in steps for x in steps])
