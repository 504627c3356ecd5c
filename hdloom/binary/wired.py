"""The `wired` rule: a look-up table for each dimension, with its wiring and its contents trained."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from hdloom.binary.lut_inputs import Inputs
from hdloom.binary.lut_layer import LutLayer
from hdloom.binary.lut_readouts import KeyedRows, Readout, ScaledCount, WiredCounts
from hdloom.binary.recipe import Recipe, Trained
from hdloom.data.sampling import evened
from hdloom.data.tasks import TaskSamples
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import WiredEncoder

_log = logging.getLogger(__name__)

_BATCH, _EPOCHS, _STEPS = 128, 100, (3000, 60_000)
_NOISE, _NOISY_SAMPLES = 0.02, 10_000
"""The share of input bits to flip against overfitting. Beyond so many samples, it is less."""
_LEAST_DIM, _MOST_DIM, _SEARCH_STEPS = 120, 8192, 5000
_LEAST_STEPS_OF_VALUE = 500
_WORTHWHILE = 0.002
"""The gain in accuracy that justifies twice the dimensions."""


def fit(
    samples: TaskSamples, quantiser: Quantiser, recipe: Recipe, readout: Readout | None = None
) -> Trained:
    """A wired encoder, whose quantiser keeps only the features that it looks at.

    It is trained for the recipe's memory, unless it is to have another `readout` of classes.
    """
    dim, rng, count = recipe.dim, np.random.default_rng([recipe.seed, 2]), len(samples.x)
    noise = 0 if recipe.shift else _NOISE * min(1, _NOISY_SAMPLES / count)
    noise /= 1 if samples.values is None else 2
    shape = samples.schema.sample_shape
    inputs = Inputs(
        samples.x, shape, quantiser, batch=_BATCH, shift=recipe.shift, noise=noise, rng=rng
    )
    if samples.values is not None:
        targets, readout = samples.values[:, None], ScaledCount(samples.values, dim)
    else:
        targets = np.equal.outer(samples.groups, np.unique(samples.groups)[:64])
        readout = readout or (
            WiredCounts(samples, dim) if recipe.memory == "wired" else KeyedRows(samples, dim, rng)
        )
    layer = LutLayer(inputs.pools(dim, targets), _BATCH, rng)
    drawn = (evened(samples.groups) if recipe.heads.balanced else np.arange(count)).astype(np.int32)

    steps = _steps(count, recipe.epochs)
    with threadpool_limits(1):  # The matrices are too small to share out.
        for step in range(steps):
            if step % 500 == 0:
                _log.info("Training %s tables: %d%%", f"{dim:,}", 100 * step // steps)
            batch = drawn[rng.integers(len(drawn), size=_BATCH)]
            bits = inputs.batch(batch)
            errors = readout.errors(layer.forward(bits), batch, step / steps)
            layer.backward(bits, errors, step / steps)

    features, thresholds = np.divmod(layer.pins, quantiser.levels - 1)
    used, features = np.unique(features, return_inverse=True)
    kept = used if quantiser.kept is None else quantiser.kept[used]
    encoder = WiredEncoder(features.astype(np.int32), thresholds.astype(np.uint8), layer.tables)
    return Trained(
        replace(quantiser, cuts=quantiser.cuts[used], kept=kept),
        encoder,
        readout.votes(),
        readout.value,
    )


def _steps(samples: int, epochs: int | None) -> int:
    if epochs is None:
        return int(np.clip(_EPOCHS * samples // _BATCH, *_STEPS))
    return max(100, epochs * samples // _BATCH)


def best_dim(samples: TaskSamples, recipe: Recipe, score: Callable[[Recipe], float | None]) -> int:
    """Double the size while that pays, and choose the smallest that is about as good as any.

    `score` trains by a recipe, and gives the accuracy on held-out samples if there are any. Each
    class gets one less than a power of two of the dimensions, which just fills its counter.
    """
    classes, count = sum(samples.schema.row_counts), len(samples.x)
    least = _LEAST_DIM if samples.values is None else _LEAST_STEPS_OF_VALUE
    sizes = [classes * ((1 << n) - 1) for n in range(3, 13)]
    sizes = [dim for dim in sizes if least <= dim <= _MOST_DIM] or sizes[:1]
    if _steps(count, recipe.epochs) > _SEARCH_STEPS:
        recipe = recipe._replace(epochs=max(1, _SEARCH_STEPS * _BATCH // count))
    scores: list[float] = []
    for dim in sizes:
        if (accuracy := score(recipe._replace(dim=dim))) is None:
            return dim
        scores.append(accuracy)
        if (
            accuracy > 1 - _WORTHWHILE
            or max(scores[-2:]) < max(scores[:-2], default=-9) + _WORTHWHILE
        ):
            break
    return next(
        dim for dim, each in zip(sizes, scores, strict=False) if each > max(scores) - _WORTHWHILE
    )
