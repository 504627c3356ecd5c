"""Training a binary HDC model."""

import importlib
import operator
from dataclasses import replace

import numpy as np

from hdloom.binary.fitting import Recipe, calibrate, fit
from hdloom.binary.sequence_training import train_on_sequences
from hdloom.data.dataset import MAX_FEATURES, Dataset
from hdloom.data.missing import filled
from hdloom.data.ranges import follows_rows
from hdloom.data.sampling import HeldOut, hold_out
from hdloom.data.source import Data, read_data
from hdloom.data.tasks import Split, TaskSamples, sort_into_tasks
from hdloom.errors import InputError, check_range, check_seed, listed, require_torch
from hdloom.golden.bits import Bits
from hdloom.models.binary import BinaryModel
from hdloom.models.rules import RULES

MAX_DIM = 1 << 17
_LEARNED_HELD_OUT = 2000
"""An encoder that is trained never sees the samples that are held out, so fewer are spared."""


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
    dim = RULES[rule].dim if dim is None else operator.index(dim)
    check_range("dim", dim, 1, MAX_DIM)
    check_seed(seed)
    check_range("epochs", 1 if epochs is None else epochs, 1, 10_000)
    recipe = Recipe(rule, dim, levels, seed, np.random.default_rng(seed), shift, epochs)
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
    trains_encoder = recipe.rule.trains_encoder
    ranks = recipe.rng.random(len(samples.x))
    held = (
        hold_out(samples, ranks, _LEARNED_HELD_OUT) if trains_encoder else hold_out(samples, ranks)
    )
    fill, quantiser, encoder = calibrate(samples, ~held.chosen, recipe, features=features)

    def fitted(among: Bits, held: HeldOut) -> BinaryModel:
        """A model whose encoder, if that is learned, has seen only the samples `among`."""
        if not trains_encoder:
            return fit(samples, recipe, fill, quantiser, encoder, held=held)
        trainer = importlib.import_module(f"hdloom.binary.{rule}")  # Each is slow to import.
        rest = samples.only(among)
        rest = rest._replace(x=filled(rest.x, fill))
        trained, votes = trainer.fit(rest, quantiser, recipe)
        return fit(samples, recipe, fill, quantiser, trained, held=held, votes=votes)

    model = fitted(~held.chosen, held)
    if trains_encoder and samples.sources is not None:  # Whole recordings are too much to lose.
        whole = fitted(np.ones_like(held.chosen), held)
        model = replace(whole, validation=model.validation, trial=model.trial)
    return replace(model, remarks=(*model.remarks, *_about_counters(samples)))


def _about_counters(samples: TaskSamples) -> list[str]:
    """A remark if an array has features that follow its rows. A table's reader refuses those."""
    if samples.schema.table and not samples.schema.table.signal:
        return []
    if not (counters := samples.schema.feature_names(np.array([*map(follows_rows, samples.x.T)]))):
        return []
    return [
        f"The features {listed(counters)} only rise or only fall. If they count rows or keep time, "
        "drop them: the accuracy is then too high"
    ]


def check_rule(rule: str, shift: int, epochs: int | None) -> None:
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; use {', '.join(RULES)}")
    if RULES[rule].needs_torch:
        require_torch(f"the {rule} rule")
    if (shift or epochs is not None) and not RULES[rule].trains_encoder:
        others = " or ".join(name for name, each in RULES.items() if each.trains_encoder)
        raise InputError(f"--shift and --epochs need --rule {others}")
