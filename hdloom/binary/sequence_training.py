"""Training on texts, and on windows of sensor rows."""

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.clustering import clustered
from hdloom.binary.encoding import calibrate, encode
from hdloom.binary.fitting import fit
from hdloom.binary.leaks import Parts, parted_windows
from hdloom.binary.recipe import Recipe, Trained
from hdloom.data.dataset import Dataset
from hdloom.data.sampling import hold_out
from hdloom.data.tasks import Split, TaskSamples, sort_into_tasks
from hdloom.data.windows import pieces, steps_as_cut, windows
from hdloom.errors import InputError, check_range
from hdloom.golden.bits import unpack
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.models.alphabet import Alphabet
from hdloom.models.binary import BinaryModel
from hdloom.models.parts import check_lengths

MIN_DIM = 4
_USUAL_NGRAM, _USUAL_CHARACTERS = 3, 1024


def train_on_sequences(
    data: Dataset,
    split: Split | None,
    recipe: Recipe,
    *,
    ngram: int | None,
    window: int | None,
    stride: int | None,
) -> BinaryModel:
    if recipe.rule.trains_encoder:
        raise InputError(
            "n-grams are learned by the rules margin and bundle, and not with --regress"
        )
    if data.is_text and (stride, recipe.levels) != (None, None):
        raise InputError("--stride and --levels do not apply to text")
    steps = _steps(data, window)
    n = min(steps, _USUAL_NGRAM) if ngram is None else ngram
    stride = max(1, steps // 2) if stride is None else stride
    check_lengths(steps, n)
    check_range("stride", stride, 1, 1 << 30)
    check_range("dim", recipe.dim, MIN_DIM, 1 << 30)
    if data.is_text:
        return _on_texts(data, split, recipe, NGramEncoder(recipe.dim, n, steps))
    return _on_windows(data, split, recipe, n, steps, stride)


def _steps(data: Dataset, window: int | None) -> int:
    """The length of a sample: as given, as it is, or enough for nearly all of the texts."""
    if len(data.sample_shape) > 1:
        return steps_as_cut(data, window)
    if window is not None:
        return window
    if not data.is_text:
        raise InputError("give --window, the number of rows in a sample")
    longest = np.quantile(np.strings.str_len(data.x[:, 0]).tolist(), 0.99)
    return min(_USUAL_CHARACTERS, 32 * (int(longest) // 32 + 1))


def _on_texts(
    data: Dataset, split: Split | None, recipe: Recipe, encoder: NGramEncoder
) -> BinaryModel:
    samples = sort_into_tasks(
        pieces(data.normalised("NFC"), encoder.steps), split, target=recipe.heads.target
    )
    if not samples.x.any():
        raise InputError("every text is empty")
    fill, trained = np.zeros(1), Trained(Alphabet.of(samples.x, encoder.steps), encoder)
    samples = _classed(samples, recipe, fill, trained)
    held = hold_out(samples, recipe.rng.random(len(samples.x)))
    return fit(samples, recipe, fill, trained, held=held)


def _classed(
    samples: TaskSamples, recipe: Recipe, fill: NDArray[np.float64], trained: Trained
) -> TaskSamples:
    """The samples, in clusters of like queries if the recipe asks for those."""
    if not recipe.heads.clusters:
        return samples
    queries = encode(samples.x, fill, trained.quantiser, trained.encoder)
    return clustered(
        samples, unpack(queries, min(recipe.dim, 2048)), recipe.heads.clusters, recipe.rng
    )


def _on_windows(
    data: Dataset, split: Split | None, recipe: Recipe, n: int, steps: int, stride: int
) -> BinaryModel:
    uncut = len(data.sample_shape) < 2
    samples = sort_into_tasks(
        windows(data, steps, stride, one_label=True) if uncut else data,
        split,
        target=recipe.heads.target,
    )
    samples = samples._replace(schema=samples.schema.model_copy(update={"stride": stride}))

    def parted(samples: TaskSamples) -> Parts:
        return parted_windows(samples, -np.arange(len(samples.x)), steps, stride if uncut else None)

    held, tainted = parted(samples)
    seen = ~(held.chosen | tainted)
    fill, quantiser, step = calibrate(samples, seen if seen.any() else ~seen, recipe, steps=steps)
    encoder = NGramEncoder(recipe.dim, n, steps, step.scattered(recipe.rng))
    fill, trained = (
        np.tile(fill, steps),
        Trained(Quantiser(np.tile(quantiser.cuts, (steps, 1))), encoder),
    )
    if recipe.heads.clusters:
        held, tainted = parted(samples := _classed(samples, recipe, fill, trained))
    return fit(samples, recipe, fill, trained, held=held, tainted=tainted)
