"""From a block's input to a symbol in radians, and back. All of this runs on the host."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hdloom.golden import lfsr
from hdloom.golden.bits import Floats, Numbers, batches, bipolar
from hdloom.models.extractor import Extractor

SIGMAS = 6
"""Standard deviations of a projection in half a turn."""
_COMPONENTS, _SYMBOL_NOISE = 64, 0.4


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
    """The main ways in which the scaled features vary, each as long as its standard deviation."""
    extractor: Extractor | None = None

    @classmethod
    def fit(
        cls, features: Numbers, dim: int, rng: np.random.Generator, extractor: Extractor | None
    ) -> Self:
        """An extractor's features share one unit. Others are each scaled by their own spread."""
        from sklearn.utils.extmath import randomized_svd  # Slow to import, and only for training.

        sample = features[rng.permutation(len(features))[:4000]].astype(np.float32)
        spread = sample.std(axis=0)
        scale = np.ones_like(spread) if extractor else np.where(spread > 0, spread, 1)
        if not extractor:  # A feature that hardly ever varies must not swamp the rest when it does.
            scale = np.maximum(scale, np.abs(sample - sample.mean(axis=0)).max(axis=0) / 4)
        seed = int(rng.integers(1, 2**lfsr.DEGREE))
        centred = (sample - sample.mean(axis=0)) / scale
        _, lengths, directions = randomized_svd(
            centred, min(_COMPONENTS, *centred.shape), random_state=0
        )
        components = (lengths[:, None] / len(sample) ** 0.5 * directions).astype(np.float32)
        unscaled = cls(
            seed, sample.mean(axis=0), scale, np.ones(dim, np.float32), components, extractor
        )
        sigma = unscaled._project(sample).std(axis=0)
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

    def decode(self, symbols: Floats) -> Floats:
        """The likeliest input, given that a network's symbol is a little noisy.

        The plain pseudo-inverse would amplify that noise, and lose what the projection cannot see.
        """
        images = np.pi * (self.components @ self._matrix) / (SIGMAS * self.sigma)
        gram = images @ images.T + _SYMBOL_NOISE**2 * np.eye(len(images))
        amounts = np.linalg.solve(gram, images @ wrapped(symbols).T).T
        features = np.asarray(amounts @ self.components * self.scale + self.centre, np.float32)
        return self.extractor.decode(features) if self.extractor else features


def wrapped(angles: Floats) -> Floats:
    """From −π up to π."""
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi, np.float32)


def random_codes(count: int, dim: int, rng: np.random.Generator) -> Floats:
    """A symbol for each label."""
    return rng.uniform(-np.pi, np.pi, (count, dim)).astype(np.float32)
