"""Fitting one block of a Bridge network to its data: an extractor of features, and their projection."""

import logging
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hdloom.binary.recipe import Recipe
from hdloom.binary.signal_training import front_end_kind
from hdloom.binary.training import train
from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled, medians
from hdloom.data.pictures import is_image
from hdloom.data.ranges import bounds_of
from hdloom.data.source import Data, read_data
from hdloom.data.tasks import sort_into_tasks
from hdloom.errors import InputError, check_range, require_torch
from hdloom.golden import lfsr
from hdloom.golden.bits import Bits, Floats, Integers, Numbers, bipolar
from hdloom.golden.projector import matrix
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import PINS, WiredEncoder, WiredMemory
from hdloom.models.binary import BinaryModel
from hdloom.models.bit_projection import MOST_WORDS, BitProjection
from hdloom.models.block import Block
from hdloom.models.extractor import Extractor
from hdloom.models.projection import STUDIED, Projection

_log = logging.getLogger(__name__)

EXTRACTORS = "conv", "wired", "thermometer"
EXTRACTOR_EPOCHS = 6
_WIRED_BITS, _MOST_BITS = 1024, 16_384
_FIRST_PIN = 0xAAAA
"""The look-up table that passes that on."""
_SHIFTED_COPIES, _FEW_DIMS = 2, 32


class Fitted(NamedTuple):
    block: Block
    samples: Dataset
    """One for each sample or window, with its label."""
    symbols: Floats
    """In radians: those of the samples, and then of any varied copies of them all."""


@dataclass(frozen=True)
class Extraction:
    """What the user has asked of a block. `train_bridge` explains the fields."""

    extractor: str | None
    extractor_dim: int | None
    pretrain: Data | Extractor | None
    front_end: str | None
    window: int | None
    stride: int | None
    seed: int
    only_classes: bool
    """Whether it shares nothing with other blocks but its label, and so need keep no other detail."""

    def kind(self, data: Dataset) -> str:
        """The extractor that this data gets. Raises `InputError` if the options do not suit it."""
        if self.extractor not in (None, *EXTRACTORS):
            raise InputError(f"unknown extractor {self.extractor!r}; use {', '.join(EXTRACTORS)}")
        if data.is_text:
            raise InputError("a Bridge network takes numbers, and the data is text")
        if data.tasks is not None and len(np.unique(data.tasks)) > 1:
            raise InputError("a Bridge network learns one task, and the data has several")
        is_signal = front_end_kind(data, self.front_end, None, self.window) != "none"
        if not is_signal and (self.window, self.stride) != (None, None):
            raise InputError("a Bridge network's windows need a front end, and at least 8 rows")
        can_convolve = is_image(data.sample_shape) and not is_signal
        usual = "wired" if self.only_classes else "thermometer"
        usual = "conv" if can_convolve or self.pretrain is not None else usual
        if (kind := self.extractor or usual) == "conv" and not can_convolve:
            raise InputError(_not_images(data))
        if kind != "conv" and self.pretrain is not None:
            raise InputError("--pretrain is for the conv extractor")
        if self.extractor_dim is not None:
            check_range("--extractor-dim", self.extractor_dim, 1, _MOST_BITS)
            if self.extractor is None or kind == "conv":
                raise InputError("--extractor-dim needs --extractor wired or thermometer")
        return kind

    def fit(self, data: Dataset, dim: int, rng: np.random.Generator) -> Fitted:
        kind = self.kind(data)
        return (
            self._convolved(data, dim, rng) if kind == "conv" else self._wired(data, kind, dim, rng)
        )

    def _convolved(self, data: Dataset, dim: int, rng: np.random.Generator) -> Fitted:
        schema, fill = (
            sort_into_tasks(data).schema,
            medians(data.x[rng.permutation(len(data))[:STUDIED]]),
        )
        images = replace(data, x=filled(data.x, fill))
        source = images if self.pretrain is None else self.pretrain
        source = source if isinstance(source, Dataset | Extractor) else read_data(source)
        shape = source.shape if isinstance(source, Extractor) else source.sample_shape
        if shape != data.sample_shape:
            raise InputError(
                f"the pre-training samples have the shape {shape}, and the data's have {data.sample_shape}"
            )
        if isinstance(source, Dataset):
            source = pretrain_extractor(source, seed=self.seed)
        _log.info("Making symbols")
        projection = Projection.fit(features := source.encode(images.x), dim, rng, source)
        block = Block(schema, fill, projection, bounds=bounds_of(data.x))
        return Fitted(block, data, projection.from_features(features))

    def _wired(self, data: Dataset, kind: str, dim: int, rng: np.random.Generator) -> Fitted:
        """The quickest binary model supplies the front end and the quantiser."""
        signal: dict[str, Any] = {
            "front_end": self.front_end,
            "window": self.window,
            "stride": self.stride,
        }
        model = train(data, rule="bundle", dim=_FEW_DIMS, seed=self.seed, **signal)
        quantiser, features = model.quantiser, model.shaped(data, training=True)
        assert isinstance(quantiser, Quantiser)
        features = replace(features, x=filled(features.x, model.fill))
        # The matrix is wired into a bitstream, so it must depend on the seed and not on the data.
        seed = lfsr.random_seed(np.random.default_rng([self.seed, 1]))
        x, shift = features.x, kind == "wired" and is_image(features.sample_shape)
        if kind == "wired":
            rows = matrix(seed, dim, _in_words(self.extractor_dim or _WIRED_BITS))
            encoder = _trained_for(rows, features, quantiser, shift=shift, seed=self.seed)
            x = _with_shifted_copies(x, features.sample_shape, self.seed) if shift else x
        else:
            encoder = _thermometer(quantiser, self.extractor_dim)
        extractor = BinaryModel(
            model.schema.model_copy(update={"stride": None}),
            model.fill,
            "wired",
            quantiser,
            encoder,
            WiredMemory(encoder.dim, model.schema.row_counts),
            states=(),
            front_end=model.front_end,
            whole=model.whole,
        )
        _log.info("Making symbols")
        projection = BitProjection.fit(extractor, x, dim, seed, rng)
        block = Block(model.schema, model.fill, projection, bounds=model.bounds)
        if front := model.front_end:
            block = Block(model.schema, np.tile(front.scaling[0], front.steps), projection)
            data = front.signal(data, model.schema.stride or 1, training=True).windows
        return Fitted(block, data, projection.from_features(x))


def pretrain_extractor(data: Data, *, epochs: int = EXTRACTOR_EPOCHS, seed: int = 0) -> Extractor:
    """A convolutional extractor for `train_bridge`'s `pretrain`, from labelled images."""
    require_torch("training a feature extractor")
    from hdloom.bridge.autoencoder import train_extractor

    data = data if isinstance(data, Dataset) else read_data(data)
    if not is_image(data.sample_shape):
        raise InputError(_not_images(data))
    schema, x, _, rows, *_ = sort_into_tasks(data)
    x = filled(x, medians(x[:STUDIED]))
    return train_extractor(x, rows, schema.sample_shape, epochs=epochs, seed=seed)


def _not_images(data: Dataset) -> str:
    return f"the conv extractor needs images of at least 16 × 16 pixels, not {data.sample_shape}"


def _in_words(bits: int) -> int:
    return bits + -bits % MOST_WORDS


def _dealt(bits: int) -> Integers:
    """For each place in a vector, the table to put there. Neighbouring tables look at neighbouring features.

    A chip gives the vector in a few words, so each of its multiplexers then has neighbours to choose among.
    """
    return np.arange(bits).reshape(-1, MOST_WORDS).T.ravel()


def _thermometer(quantiser: Quantiser, bits: int | None) -> WiredEncoder:
    """A bit for each distinct cut point, or `bits` that are spread evenly over those."""
    places = np.argwhere(np.diff(quantiser.cuts, prepend=-np.inf) > 0)
    dim = _in_words(bits or min(len(places), _MOST_BITS))
    features, levels = places[_dealt(dim) * len(places) // dim].T[..., None].repeat(PINS, axis=2)
    tables = np.full(dim, _FIRST_PIN, np.uint16)
    return WiredEncoder(features.astype(np.int32), levels.astype(np.uint8), tables)


def _trained_for(
    rows: Bits, data: Dataset, quantiser: Quantiser, *, shift: bool, seed: int
) -> WiredEncoder:
    """A wired encoder whose classes survive a projection on these `rows`.

    Of C classes, class c is to be told by the sum of rows c, c + C, c + 2C and so on. Tables that were
    trained for any other sums would lose much, since the rows span only a part of their space.
    """
    from hdloom.binary import lut_readouts, wired  # Numba is slow to import.

    samples, rng = sort_into_tasks(data), np.random.default_rng(seed)
    classes = len(samples.schema.labels)
    owners = np.arange(max(len(rows), classes)) % classes
    sums = np.zeros((classes, rows.shape[1]), np.float32)
    np.add.at(sums, owners, np.resize(bipolar(rows), (len(owners), rows.shape[1])))
    order = _dealt(rows.shape[1])
    recipe = Recipe("wired", rows.shape[1], quantiser.levels, seed, rng, int(shift))
    used, encoder, *_ = wired.fit(
        samples, quantiser, recipe, lut_readouts.FixedRows(samples, sums[:, order.argsort()])
    )
    assert (
        isinstance(used, Quantiser) and isinstance(encoder, WiredEncoder) and used.kept is not None
    )
    # Every feature keeps its level, so that a chip can quantise several side by side.
    features = used.kept[encoder.features].astype(np.int32)
    return WiredEncoder(features[order], encoder.thresholds[order], encoder.tables[order])


def _with_shifted_copies(x: Numbers, shape: tuple[int, ...], seed: int) -> Numbers:
    """An extractor knows its own training images too well for the networks to learn much from them."""
    import torch

    from hdloom.descent import seeded, shifted

    images = torch.tensor(x.reshape(-1, *shape))
    with seeded(seed):
        copies = [shifted(images, 1).flatten(1).numpy() for _ in range(_SHIFTED_COPIES)]
    return np.concatenate([x, *copies])
