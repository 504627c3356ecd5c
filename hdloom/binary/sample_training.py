"""Training on samples that are rows of features, by any rule."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from hdloom.binary.clustering import clustered, comparable
from hdloom.binary.counting import check_counters
from hdloom.binary.encoding import calibrate
from hdloom.binary.fitting import fit
from hdloom.binary.leaks import Parts
from hdloom.binary.recipe import Recipe, Trained
from hdloom.data.dataset import MAX_FEATURES
from hdloom.data.missing import filled
from hdloom.data.sampling import hold_out
from hdloom.data.tasks import TaskSamples
from hdloom.errors import InputError, check_range
from hdloom.models.binary import BinaryModel

_FEW_HELD_OUT, _TOO_MUCH_TO_LOSE = 2000, 0.05
"""An encoder is slow to train, so few samples are held out of it, and it is trained again on all
only if they are more than this share."""


def _at_random(samples: TaskSamples, recipe: Recipe) -> Parts:
    ranks = recipe.rng.random(len(samples.x))
    few = [_FEW_HELD_OUT] * recipe.rule.trains_encoder
    return Parts(hold_out(samples, ranks, *few), np.zeros(len(ranks), bool))


def train_on_samples(
    samples: TaskSamples,
    recipe: Recipe,
    features: int | None,
    parting: Callable[[TaskSamples, Recipe], Parts] = _at_random,
) -> BinaryModel:
    """`parting` says which to hold out. `features` is how many to keep."""
    recipe.heads.check_samples(samples)
    check_range("features", 1 if features is None else features, 1, MAX_FEATURES)
    if features is not None and recipe.heads.one_class:
        raise InputError("--features needs classes to tell apart, and --one-class has none")
    classes = recipe.heads.clusters or sum(samples.schema.row_counts)
    if recipe.memory == "wired" and 0 < recipe.dim < classes:
        raise InputError(
            f"a wired memory needs a dimension for each of its {classes} classes, not {recipe.dim}"
        )
    if recipe.heads.clusters:
        samples = clustered(samples, comparable(samples.x), recipe.heads.clusters, recipe.rng)
    held, tainted = parting(samples, recipe)
    unseen = held.chosen | tainted
    if not np.isin(samples.groups, samples.groups[~unseen]).all():  # Then `fit` gives no score.
        unseen = held.chosen
    fill, quantiser, encoder = calibrate(samples, ~unseen, recipe, features=features)
    if not recipe.rule.trains_encoder:
        return fit(samples, recipe, fill, Trained(quantiser, encoder), held=held, tainted=tainted)
    recipe.heads.check_enough(int(held.chosen.sum()))
    trainer = importlib.import_module(
        f"hdloom.binary.{recipe.rule_name}"
    )  # They are slow to import.

    @cache
    def fitted(recipe: Recipe, *, on_all: bool = False) -> BinaryModel:
        """A model whose encoder has not seen the held-out samples, unless it is trained `on_all`."""
        check_counters(samples.schema, recipe.dim)
        seen = samples.only(~unseen | on_all)
        trained = trainer.fit(seen._replace(x=filled(seen.x, fill)), quantiser, recipe)
        return fit(samples, recipe, fill, trained, held=held, tainted=tainted)

    def score(recipe: Recipe) -> float | None:
        return figures[0] if (figures := fitted(recipe).validation) else None

    recipe = recipe._replace(dim=recipe.dim or trainer.best_dim(samples, recipe, score))
    model = fitted(recipe)
    has_own_heads = model.unknown or model.memory.offsets is not None  # They suit no other encoder.
    if unseen.mean() <= _TOO_MUCH_TO_LOSE or has_own_heads or samples.held is not None:
        return model
    whole = fitted(recipe, on_all=True)
    return replace(
        whole, validation=model.validation, trial=model.trial, temperature=model.temperature
    )
