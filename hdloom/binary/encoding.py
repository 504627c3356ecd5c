"""Fitting a quantiser and a random encoder to samples, and encoding with them."""

import logging
import operator
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.heads import MIN_RAIL_LEVELS
from hdloom.binary.recipe import Recipe
from hdloom.data.missing import filled, medians
from hdloom.data.ranges import bounds_of
from hdloom.data.sampling import calibration_samples
from hdloom.data.tasks import TaskSamples
from hdloom.errors import check_range
from hdloom.golden.bits import Bits, Integers, Numbers, Packed, batches, packed_words
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import WiredEncoder
from hdloom.models.binary import AnyEncoder
from hdloom.models.rules import Rule

_log = logging.getLogger(__name__)

MAX_LEVELS, _VALUE_BINS = 256, 8


def usual_levels(x: Numbers, rule: Rule, classes: int = 2) -> int:
    """The number of levels that suits these samples.

    That is 16, or one for each class if a few features must tell more apart. Above 128 graded features
    there are too few dimensions for so many, and black and white needs only 2.
    """
    low, high = x.min(axis=0).astype(np.float64), x.max(axis=0).astype(np.float64)
    graded = int(((low < x) & (x < high)).any(axis=0).sum())
    if not graded:
        return 2
    if graded <= 128:
        wanted = classes if graded <= 4 else 0
        return int(np.clip(1 << max(0, wanted - 1).bit_length(), 16, MAX_LEVELS))
    if np.mean(np.abs(x - (low + high) / 2) < 0.3 * (high - low)) < 0.1:
        return 2
    return rule.wide_levels


def calibrate(
    samples: TaskSamples,
    among: Bits,
    recipe: Recipe,
    *,
    steps: int = 1,
    features: int | None = None,
) -> tuple[NDArray[np.float64], Quantiser, Encoder]:
    """The medians, cut points and random encoder for one of each sample's `steps` rows."""
    _log.info("Calibrating")
    rule, (_, dim, levels, seed, rng, *_) = recipe.rule, recipe
    typical, rare = calibration_samples(samples, among, rng)
    chosen = np.concatenate([typical, rare])
    # The rows of a window are much alike, so one of each is enough.
    x = samples.x[chosen].reshape(len(chosen), steps, -1)[np.arange(len(chosen)), chosen % steps]
    x = filled(x, fill := medians(x[: len(typical)]))
    classes = max(samples.schema.row_counts)
    if levels is None:
        levels = usual_levels(x, rule, classes)
        levels *= 2 if recipe.heads.regress and levels >= 16 else 1  # A number needs finer steps.
    levels = operator.index(levels)
    check_range("levels", levels, 2, MAX_LEVELS)
    has_rails = bool(recipe.heads.share) and levels >= MIN_RAIL_LEVELS
    quantiser = Quantiser.quantiles(x, levels - 2 * has_rails)
    if has_rails:
        quantiser = quantiser.with_rails(bounds_of(samples.x[among].reshape(-1, len(fill))))
    if features is not None and features < len(fill):
        told = samples.groups[chosen]
        if samples.values is not None:
            values = samples.values[chosen, None]
            told = Quantiser.quantiles(values, _VALUE_BINS)(values)[:, 0]
        quantiser = quantiser.narrowed(x, told, features)
    # The IDs are wired into a bitstream, so they must depend on the seed and not on the data.
    encoder = Encoder.random(
        len(quantiser.cuts), even_segments(dim or 1, levels), np.random.default_rng([seed, 1])
    )
    return fill, quantiser, encoder.calibrated(quantiser(x), rng) if rule.calibrates else encoder


def encode(
    x: Numbers,
    fill: NDArray[np.float64],
    quantiser: Callable[[Numbers], Integers],
    encoder: AnyEncoder,
) -> Packed:
    queries = np.empty((len(x), packed_words(encoder.dim)), np.uint64)
    width = encoder.steps if isinstance(encoder, NGramEncoder) else 1
    for batch in batches(len(x), max(x.shape[1], width, encoder.dim // 8)):
        _log.info("Encoding sample %s of %s", f"{batch.start + 1:,}", f"{len(x):,}")
        queries[batch] = encoder(quantiser(filled(x[batch], fill)))
    return queries


def varying_inputs(encoder: AnyEncoder) -> int:
    """About how many separate inputs a query is made from."""
    if isinstance(encoder, Encoder):
        return encoder.features
    if isinstance(encoder, WiredEncoder):
        return encoder.dim
    return encoder.steps * (encoder.step.features if encoder.step else 1)
