"""From a block's input to a symbol in radians, and back, in floating point on the host."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hdloom.golden import lfsr, phasor
from hdloom.golden.bits import Floats, Integers, Numbers, batches, bipolar
from hdloom.models.extractor import Extractor

SIGMAS = 6
"""Standard deviations of a projection in half a turn."""
STUDIED = 4000
"""Samples to which a projection is fitted."""
SYMBOL_NOISE = 0.4
"""Radians by which a network's symbols are taken to be off, when they are decoded."""
_COMPONENTS = 64
_TIGHTER = 0.75
"""Real features are fitted with σ at this share of their spread, since wider phases classify better."""


def spreads(sample: Numbers) -> Floats:
    """Each feature's scale. One that hardly ever varies must not swamp the rest when it does."""
    scale = np.maximum(sample.std(axis=0), np.abs(sample - sample.mean(axis=0)).max(axis=0) / 4)
    return np.asarray(np.where(scale > 0, scale, 1), np.float32)


def principal_components(centred: Floats) -> Floats:
    """The main ways in which samples vary, each as long as its standard deviation."""
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and only for training.

    count = min(_COMPONENTS, *centred.shape)
    _, lengths, directions = randomized_svd(centred, count, random_state=0)
    return np.asarray(lengths[:, None] / len(centred) ** 0.5 * directions, np.float32)


@dataclass(frozen=True)
class Projection:
    """`phase = π · clip(R (f − centre) / scale / 6σ, −1, 1)`, with R the ±1 bits of an LFSR.

    The features f are the extractor's if there is one, and otherwise the input itself.
    """

    seed: int
    centre: Floats
    scale: Floats
    sigma: Floats
    """For each dimension of the symbol."""
    components: Floats
    """The `principal_components` of the scaled features."""
    extractor: Extractor | None = None

    @classmethod
    def fit(
        cls, features: Numbers, dim: int, rng: np.random.Generator, extractor: Extractor | None
    ) -> Self:
        """An extractor's features share one unit. Others are each scaled by their own spread."""
        sample = features[rng.permutation(len(features))[:STUDIED]].astype(np.float32)
        scale = np.ones(sample.shape[1], np.float32) if extractor else spreads(sample)
        seed = lfsr.random_seed(rng)
        components = principal_components((sample - sample.mean(axis=0)) / scale)
        unscaled = cls(
            seed, sample.mean(axis=0), scale, np.ones(dim, np.float32), components, extractor
        )
        sigma = _TIGHTER * unscaled._project(sample).std(axis=0)
        return replace(unscaled, sigma=np.where(sigma > 0, sigma, 1))

    @property
    def features(self) -> int:
        """How many values an input has."""
        return math.prod(self.extractor.shape) if self.extractor else len(self.centre)

    @cached_property
    def _matrix(self) -> Floats:
        shape = len(self.centre), len(self.sigma)
        return (
            bipolar(lfsr.sequence(self.seed, shape[0] * shape[1])).reshape(shape).astype(np.float32)
        )

    def _project(self, features: Numbers) -> Floats:
        return np.asarray((features - self.centre) / self.scale, np.float32) @ self._matrix

    def from_features(self, features: Numbers) -> Floats:
        symbols = np.empty((len(features), len(self.sigma)), np.float32)
        for batch in batches(len(features), len(self.centre)):
            symbols[batch] = np.pi * np.clip(
                self._project(features[batch]) / (SIGMAS * self.sigma), -1, 1
            )
        return symbols

    def encode(self, x: Numbers) -> Floats:
        return self.from_features(self.extractor.encode(x) if self.extractor else x)

    def typical(self, amounts: Floats) -> Floats:
        """The features that have so many standard deviations of each of the `components`."""
        return np.asarray(amounts @ self.components * self.scale + self.centre, np.float32)

    def phases(self, x: Numbers, bits: int) -> Integers:
        return phasor.from_radians(self.encode(x), bits)

    def decode(self, symbols: Floats) -> Floats:
        """The likeliest input, given that a network's symbol is a little noisy.

        The plain pseudo-inverse would amplify that noise, and lose what the projection cannot see.
        """
        images = np.pi * (self.components @ self._matrix) / (SIGMAS * self.sigma)
        gram = images @ images.T + SYMBOL_NOISE**2 * np.eye(len(images))
        amounts = np.linalg.solve(gram, images @ wrapped(symbols).T).T
        features = self.typical(amounts.astype(np.float32))
        return self.extractor.decode(features) if self.extractor else features


def wrapped(angles: Floats) -> Floats:
    """From −π up to π."""
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi, np.float32)


def random_codes(count: int, dim: int, rng: np.random.Generator) -> Floats:
    """A symbol for each label."""
    return rng.uniform(-np.pi, np.pi, (count, dim)).astype(np.float32)
