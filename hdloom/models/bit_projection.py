"""From a block's input to a symbol in integers, as a chip does it, and back on the host."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hdloom.data.schema import Schema
from hdloom.golden import phasor
from hdloom.golden.bits import Floats, Integers, Numbers, Packed, batches
from hdloom.golden.projector import SCALE_BITS, Projector
from hdloom.golden.wired import WiredEncoder
from hdloom.models.binary import BinaryModel
from hdloom.models.file import Stored, require_shapes, under, with_prefix
from hdloom.models.projection import (
    SIGMAS,
    STUDIED,
    SYMBOL_NOISE,
    principal_components,
    spreads,
    wrapped,
)

MOST_WORDS = 32
"""An extractor's bits are a multiple of this. Their order suits 2, 4 and up to so many words."""
_FINEST = 12
"""Bits in the phases that stand in for radians."""


@dataclass(frozen=True)
class BitProjection:
    """Any front end, a quantiser and a wired encoder make bits, and a projector makes phases of those."""

    extractor: BinaryModel
    """It has the first three. Its memory is not used, and it takes whole windows."""
    projector: Projector
    readout: Floats
    """From a symbol to the amounts of the `components`."""
    components: Floats
    """The main ways in which the features vary about their `centre`."""
    centre: Floats

    @classmethod
    def fit(
        cls,
        extractor: BinaryModel,
        features: Numbers,
        dim: int,
        seed: int,
        rng: np.random.Generator,
    ) -> Self:
        """Each phase is centred, and scaled by its spread. The way back is a ridge regression."""
        sample = features[rng.permutation(len(features))[:STUDIED]]
        blank = Projector(seed, extractor.dim, *np.zeros((2, dim), np.int32))
        counts, turn = blank.counts(_bits(extractor, sample)), 1 << blank.turn_bits
        scales = turn / (2 * SIGMAS * counts.std(axis=0).clip(min=0.1))
        scales = np.rint(scales).clip(1, (1 << SCALE_BITS) - 1).astype(np.int32)
        offsets = np.rint(-scales * counts.mean(axis=0)).astype(np.int32) % turn

        centre, spread = sample.mean(axis=0), spreads(sample)
        components = principal_components(
            centred := ((sample - centre) / spread).astype(np.float32)
        )
        amounts = centred @ np.linalg.pinv(components, 1e-4)
        symbols = wrapped((counts * scales + offsets) * (math.tau / turn))
        readout = _ridge(symbols, amounts)
        way_back = (np.asarray(each, np.float32) for each in (readout, components * spread, centre))
        return cls(extractor, replace(blank, scales=scales, offsets=offsets), *way_back)

    def reading_through(self, noisy: Floats, clean: Floats) -> Self:
        """The same projection, with a way back that takes `noisy` symbols to be these `clean` ones."""
        return replace(self, readout=_ridge(wrapped(noisy), wrapped(clean) @ self.readout))

    @property
    def encoder(self) -> WiredEncoder:
        assert isinstance(self.extractor.encoder, WiredEncoder)
        return self.extractor.encoder

    def from_features(self, features: Numbers) -> Floats:
        """Symbols in radians, from what the quantiser takes."""
        symbols = np.empty((len(features), len(self.readout)), np.float32)
        for batch in batches(len(features), max(self.extractor.width, len(self.readout))):
            phases = self.projector(_bits(self.extractor, features[batch]), _FINEST)
            symbols[batch] = phasor.to_radians(phases, _FINEST)
        return symbols

    def phases(self, x: Numbers, bits: int) -> Integers:
        """For a signal, each sample of `x` is a window."""
        if front := self.extractor.front_end:
            x = front(x.reshape(-1, front.channels), front.steps * np.arange(len(x)))
        return self.projector(_bits(self.extractor, x), bits)

    def typical(self, amounts: Floats) -> Floats:
        """The features that have so many standard deviations of each of the `components`."""
        return np.asarray(amounts @ self.components + self.centre, np.float32)

    def decode(self, symbols: Floats) -> Floats:
        """The likeliest features: the input itself, unless it has a front end."""
        return self.typical(wrapped(symbols) @ self.readout)

    def dump(self) -> Stored:
        own = {name: getattr(self, name) for name in ("readout", "components", "centre")}
        lines = {"scales": self.projector.scales, "offsets": self.projector.offsets}
        inner = self.extractor.dump() | {"fill": self.extractor.fill}
        return own | lines | with_prefix("extractor.", inner)

    @classmethod
    def restore(cls, schema: Schema, seed: int, stored: Stored) -> Self:
        """The projection that `dump` gave, for a block with this `schema`."""
        whole_windows = schema.model_copy(update={"stride": None})
        extractor = BinaryModel.restore(whole_windows, under("extractor.", stored))
        dim, count = stored["readout"].shape
        require_shapes(
            stored, scales=(dim,), offsets=(dim,), components=(count, extractor.features)
        )
        projector = Projector(seed, extractor.dim, stored["scales"], stored["offsets"])
        return cls(extractor, projector, stored["readout"], stored["components"], stored["centre"])


def _bits(extractor: BinaryModel, features: Numbers) -> Packed:
    return extractor.encoder(extractor.to_core(features))


def _ridge(x: Floats, y: Floats) -> Floats:
    from sklearn.linear_model import ridge_regression  # Slow to import, and only for training.

    return (
        np.asarray(ridge_regression(x, y, len(x) * SYMBOL_NOISE**2), np.float32)
        .reshape(y.shape[1], -1)
        .T
    )
