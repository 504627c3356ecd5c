"""Training a binary HDC model."""

import importlib
import operator
from dataclasses import replace
from functools import cache

import numpy as np

from hdloom.binary.clustering import clustered, comparable
from hdloom.binary.counting import check_counters
from hdloom.binary.encoding import calibrate
from hdloom.binary.fitting import fit
from hdloom.binary.heads import Heads
from hdloom.binary.recipe import Recipe, Trained
from hdloom.binary.sequence_training import train_on_sequences
from hdloom.data.dataset import MAX_FEATURES, Dataset
from hdloom.data.matching import rearranged
from hdloom.data.missing import filled
from hdloom.data.pictures import is_image
from hdloom.data.ranges import follows_rows
from hdloom.data.sampling import hold_out
from hdloom.data.source import Data, read_data
from hdloom.data.tasks import Split, TaskSamples, sort_into_tasks
from hdloom.errors import InputError, check_range, check_seed, listed, require_torch
from hdloom.models.binary import BinaryModel
from hdloom.models.rules import RULES

MAX_DIM = 1 << 17
_FEW_HELD_OUT, _TOO_MUCH_TO_LOSE = 2000, 0.05
"""An encoder is slow to train, so few samples are held out of it, and it is trained again on all
only if they are more than this share."""


def train(
    data: Data,
    *,
    split: Split | None = None,
    validation: Data | None = None,
    rule: str | None = None,
    memory: str | None = None,
    dim: int | None = None,
    levels: int | None = None,
    features: int | None = None,
    shift: int | None = None,
    epochs: int | None = None,
    ngram: int | None = None,
    window: int | None = None,
    stride: int | None = None,
    reject: float | None = None,
    balanced: bool = False,
    one_class: bool = False,
    clusters: int | None = None,
    regress: bool = False,
    seed: int = 0,
) -> BinaryModel:
    """Train on a `Dataset`, or on anything that `read_data` reads.

    `split` makes a task of each group of labels. `dim` defaults to 2048, to 512 for the `learned`
    rule, and for `wired` to what does best on held-out samples. Those two rules alone take `epochs`,
    and `shift`: pixels by which to move images about. The `memory` after a wired encoder is `wired`
    or `ram`. `features` keeps only that many, the most telling ones, which makes the core smaller.

    Texts, samples of the shape `(steps, channels)` with `ngram`, and rows with `window` are
    sequences. A sample is then `window` characters, or `window` rows from every `stride`.

    `reject` is the share of samples like these that the model may call `unknown`. `balanced` makes
    rare classes count as much as common ones. `one_class` and `clusters` need no labels, and
    `regress` takes numbers for them. `validation` is data to score on, in place of held-out samples.
    The `rule` is usually `margin`, but `bundle` for one class and `wired` for regression.
    """
    (heads := Heads(reject, bool(balanced), bool(one_class), clusters, bool(regress))).check()
    needed = {"normal": ("bundle", "ram"), "value": ("wired", "wired")}.get(heads.target)
    if needed and (rule or needed[0], memory or needed[1]) != needed:
        option = "--regress" if regress else "--one-class"
        raise InputError(f"{option} needs --rule {needed[0]}, and its usual memory")
    rule = rule or (needed[0] if needed else "margin")
    check_rule(rule, shift, epochs, memory)
    check_range("dim", 1 if dim is None else operator.index(dim), 1, MAX_DIM)
    check_seed(seed)
    check_range("epochs", 1 if epochs is None else epochs, 1, 10_000)
    usual = RULES[rule]
    size, memory = int(dim or usual.dim or 0), memory or usual.memories[0]
    recipe = Recipe(rule, size, levels, seed, np.random.default_rng(seed), 0, epochs, memory, heads)
    signal = bool(window or ngram)
    labelled = heads.target in ("class", "value")
    data = data if isinstance(data, Dataset) else read_data(data, signal=signal, labelled=labelled)
    if validation is not None:
        data = _with_validation(data, validation, signal=signal)
    data = data.checked()
    if data.is_text or (ngram, window, stride) != (None, None, None):
        if features is not None:
            raise InputError("--features does not apply to sequences")
        return train_on_sequences(data, split, recipe, ngram=ngram, window=window, stride=stride)

    samples = sort_into_tasks(data, split, target=heads.target)
    shape, classes = samples.schema.sample_shape, clusters or sum(samples.schema.row_counts)
    heads.check_samples(samples)
    if shift and len(shape) < 2:
        raise InputError(f"--shift needs images, and these samples have the shape {shape}")
    shift = usual.image_shift * is_image(shape) if shift is None else shift
    check_range("shift", shift, 0, min(shape[:2]) // 2)
    check_range("features", 1 if features is None else features, 1, MAX_FEATURES)
    if memory == "wired" and 0 < size < classes:
        raise InputError(
            f"a wired memory needs a dimension for each of its {classes} classes, not {size}"
        )
    if clusters:
        samples = clustered(samples, comparable(samples.x), clusters, recipe.rng)
    model = _on_samples(samples, recipe._replace(shift=shift), features)
    return replace(model, remarks=(*model.remarks, *_about_counters(samples)))


def _with_validation(data: Dataset, source: Data, *, signal: bool) -> Dataset:
    if not isinstance(source, Dataset):
        like, labelled = data.table or data.x.shape[1], data.labels is not None
        source = read_data(source, like=like, signal=signal, labelled=labelled, part="test")
    return data.with_validation(rearranged(source, data.table) if data.table else source)


def _on_samples(samples: TaskSamples, recipe: Recipe, features: int | None) -> BinaryModel:
    ranks = recipe.rng.random(len(samples.x))
    held = (
        hold_out(samples, ranks, _FEW_HELD_OUT)
        if recipe.rule.trains_encoder
        else hold_out(samples, ranks)
    )
    fill, quantiser, encoder = calibrate(samples, ~held.chosen, recipe, features=features)
    if not recipe.rule.trains_encoder:
        return fit(samples, recipe, fill, Trained(quantiser, encoder), held=held)
    recipe.heads.check_enough(int(held.chosen.sum()))
    trainer = importlib.import_module(
        f"hdloom.binary.{recipe.rule_name}"
    )  # They are slow to import.

    @cache
    def fitted(recipe: Recipe, *, on_all: bool = False) -> BinaryModel:
        """A model whose encoder has not seen the held-out samples, unless it is trained `on_all`."""
        check_counters(samples.schema, recipe.dim)
        seen = samples.only(~held.chosen | on_all)
        trained = trainer.fit(seen._replace(x=filled(seen.x, fill)), quantiser, recipe)
        return fit(samples, recipe, fill, trained, held=held)

    def score(recipe: Recipe) -> float | None:
        return figures[0] if (figures := fitted(recipe).validation) else None

    recipe = recipe._replace(dim=recipe.dim or trainer.best_dim(samples, recipe, score))
    model = fitted(recipe)
    has_own_heads = model.unknown or model.memory.offsets is not None  # They suit no other encoder.
    if held.chosen.mean() <= _TOO_MUCH_TO_LOSE or has_own_heads or samples.held is not None:
        return model
    whole = fitted(recipe, on_all=True)
    return replace(
        whole, validation=model.validation, trial=model.trial, temperature=model.temperature
    )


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


def check_rule(rule: str, shift: int | None, epochs: int | None, memory: str | None = None) -> None:
    """Refuse an unknown rule, or options that it does not take."""
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; use {', '.join(RULES)}")
    if memory not in (None, *RULES[rule].memories):
        raise InputError(f"with --rule {rule}, --memory is {' or '.join(RULES[rule].memories)}")
    if RULES[rule].needs_torch:
        require_torch(f"the {rule} rule")
    if (shift or epochs is not None) and not RULES[rule].trains_encoder:
        others = " or ".join(name for name, each in RULES.items() if each.trains_encoder)
        raise InputError(f"--shift and --epochs need --rule {others}")
