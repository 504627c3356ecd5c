"""Training a binary HDC model."""

import operator

import numpy as np

from hdloom.binary.fitting import Recipe, calibrate, fit
from hdloom.binary.model import BinaryModel
from hdloom.binary.sequence_training import train_on_sequences
from hdloom.data.dataset import MAX_FEATURES, Dataset
from hdloom.data.missing import filled
from hdloom.data.source import read_data
from hdloom.errors import InputError, check_range, check_seed, require_torch
from hdloom.model import Data
from hdloom.sampling import hold_out
from hdloom.tasks import Split, sort_into_tasks

RULES = ("margin", "bundle", "learned")
MAX_DIM = 1 << 17


def train(
    data: Data,
    *,
    split: Split | None = None,
    rule: str = "margin",
    dim: int | None = None,
    levels: int | None = None,
    features: int | None = None,
    shift: int = 0,
    epochs: int | None = None,
    ngram: int | None = None,
    window: int | None = None,
    stride: int | None = None,
    seed: int = 0,
) -> BinaryModel:
    """Train on a `Dataset`, or on anything that `read_data` reads.

    `split` makes a task of each group of labels. `dim` defaults to 2048, or to 512 for the
    `learned` rule, which alone takes `epochs`, and `shift`: pixels by which to move images about.
    `features` keeps only that many, the most telling ones, which makes the core smaller.

    Texts, samples of the shape `(steps, channels)` with `ngram`, and rows with `window` are
    sequences. A sample is then `window` characters, or `window` rows from every `stride`.
    """
    check_rule(rule, shift, epochs)
    dim = (512 if rule == "learned" else 2048) if dim is None else operator.index(dim)
    check_range("dim", dim, 1, MAX_DIM)
    check_seed(seed)
    check_range("epochs", epochs := 60 if epochs is None else epochs, 1, 10_000)
    recipe = Recipe(rule, dim, levels, seed, np.random.default_rng(seed))
    signal = bool(window or ngram)
    data = data.checked() if isinstance(data, Dataset) else read_data(data, signal=signal)
    if data.is_text or (ngram, window, stride) != (None, None, None):
        if features is not None:
            raise InputError("--features does not apply to sequences")
        return train_on_sequences(data, split, recipe, ngram=ngram, window=window, stride=stride)

    samples = sort_into_tasks(data, split)
    shape = samples.schema.sample_shape
    if shift and len(shape) < 2:
        raise InputError(f"--shift needs images, and these samples have the shape {shape}")
    check_range("shift", shift, 0, min(shape[:2]) // 2)
    check_range("features", 1 if features is None else features, 1, MAX_FEATURES)
    held = hold_out(samples, recipe.rng.random(len(samples.x)))
    fill, quantiser, encoder = calibrate(samples, ~held, recipe, features=features)
    votes = None
    if rule == "learned":
        from hdloom.binary import learned

        rest = samples.only(~held)
        rest = rest._replace(x=filled(rest.x, fill))
        segments = encoder.segments
        network = learned.fit(rest, quantiser, segments, shift=shift, epochs=epochs, seed=seed)
        encoder, votes = network.export()
    return fit(BinaryModel, samples, recipe, fill, quantiser, encoder, held=held, votes=votes)


def check_rule(rule: str, shift: int, epochs: int | None) -> None:
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; use {', '.join(RULES)}")
    if rule == "learned":
        require_torch("the learned rule")
    elif shift or epochs is not None:
        raise InputError("--shift and --epochs need --rule learned")
