"""The steps of training that every binary model shares."""

import logging
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.model import BinaryModel, TaskState, Trial, Validation, keyed_states, superpose
from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled, medians
from hdloom.errors import check_range
from hdloom.golden import rules
from hdloom.golden.bits import Bits, Integers, Numbers, Packed, batches, packed_words
from hdloom.golden.classifier import Classifier
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.sampling import calibration_samples
from hdloom.schema import Schema
from hdloom.tasks import Sorted

_log = logging.getLogger(__name__)

M = TypeVar("M", bound=BinaryModel)
MAX_LEVELS, MAX_COUNTERS = 256, 1 << 28


class Recipe(NamedTuple):
    rule: str
    dim: int
    levels: int | None
    seed: int
    rng: np.random.Generator


def usual_levels(x: Numbers, rule: str) -> int:
    """16, unless there are too many features to spare the dimensions. Black and white needs 2."""
    if x.shape[1] <= 128:
        return 16
    low, high = x.min(axis=0).astype(np.float64), x.max(axis=0).astype(np.float64)
    if np.mean(np.abs(x - (low + high) / 2) < 0.3 * (high - low)) < 0.1:
        return 2
    return 8 if rule == "learned" else 4


def check_counters(schema: Schema, dim: int) -> None:
    check_range("classes × dim", sum(schema.row_counts) * dim, 1, MAX_COUNTERS)


def calibrate(
    samples: Sorted, among: Bits, recipe: Recipe, *, steps: int = 1, features: int | None = None
) -> tuple[NDArray[np.float64], Quantiser, Encoder]:
    """The medians, cut points and random encoder for one of each sample's `steps` rows."""
    _log.info("Calibrating")
    rule, dim, levels, seed, rng = recipe
    typical, rare = calibration_samples(samples, among, rng)
    chosen = np.concatenate([typical, rare])
    # The rows of a window are much alike, so one of each is enough.
    x = samples.x[chosen].reshape(len(chosen), steps, -1)[np.arange(len(chosen)), chosen % steps]
    x = filled(x, fill := medians(x[: len(typical)]))
    levels = usual_levels(x, rule) if levels is None else operator.index(levels)
    check_range("levels", levels, 2, MAX_LEVELS)
    quantiser = Quantiser.quantiles(x, levels)
    if features is not None and features < len(fill):
        quantiser = quantiser.narrowed(x, samples.groups[chosen], features)
    # The IDs are wired into a bitstream, so they must depend on the seed and not on the data.
    encoder = Encoder.random(
        len(quantiser.cuts), even_segments(dim, levels), np.random.default_rng([seed, 1])
    )
    return fill, quantiser, encoder.calibrated(quantiser(x)) if rule == "margin" else encoder


def encode(
    x: Numbers,
    fill: NDArray[np.float64],
    quantiser: Callable[[Numbers], Integers],
    encoder: Encoder | NGramEncoder,
) -> Packed:
    queries = np.empty((len(x), packed_words(encoder.dim)), np.uint64)
    width = encoder.steps if isinstance(encoder, NGramEncoder) else 1
    for batch in batches(len(x), max(x.shape[1], width, encoder.dim // 8)):
        _log.info("Encoding sample %s of %s", f"{batch.start + 1:,}", f"{len(x):,}")
        queries[batch] = encoder(quantiser(filled(x[batch], fill)))
    return queries


def tallied(queries: Packed, rows: Integers, classes: int, dim: int) -> TaskState:
    """One task, learned by the `bundle` rule."""
    tallies = rules.bundle(queries, rows, classes, dim)
    return TaskState(tallies, tallies, np.bincount(rows, minlength=classes))


def refined(
    state: TaskState, queries: Packed, rows: Integers, rng: np.random.Generator, features: float
) -> TaskState:
    """The same task, learned by the `margin` rule."""
    counters = rules.first_counters(state.tallies, state.samples)
    if features <= 8:
        # So few features make many dimensions alike. Unless they start apart they move in step,
        # and act as a single one-bit weight.
        counters = counters + rng.integers(-100, 101, counters.shape)
    return state._replace(counters=rules.refine(counters, queries, rows, rng))


def learn_task(
    rule: str,
    queries: Packed,
    rows: Integers,
    classes: int,
    dim: int,
    rng: np.random.Generator,
    features: float = np.inf,
) -> TaskState:
    """One task from nothing, by `bundle` or else by `margin`."""
    state = tallied(queries, rows, classes, dim)
    return state if rule == "bundle" else refined(state, queries, rows, rng, features)


def fit(
    kind: type[M],
    samples: Sorted,
    recipe: Recipe,
    fill: NDArray[np.float64],
    quantiser: Any,
    encoder: Encoder | NGramEncoder,
    *,
    held: Bits,
    tainted: Bits | None = None,
    votes: Integers | None = None,
) -> M:
    """Learn the memory, unless `votes` give it.

    The `held` samples score a model that has seen neither them nor the `tainted` ones, which
    overlap them. The model that is returned has learned from all.
    """
    tasks = samples.schema.tasks
    check_counters(samples.schema, recipe.dim)
    queries = encode(samples.x, fill, quantiser, encoder)
    features = encoder.features if isinstance(encoder, Encoder) else max(len(fill), encoder.steps)

    def lessons(chosen: Bits) -> list[tuple[Packed, Integers]]:
        members = (chosen & (samples.tasks == number) for number in range(len(tasks)))
        return [(queries[each], samples.rows[each]) for each in members]

    def tallies(chosen: Bits) -> list[TaskState]:
        return [
            tallied(*lesson, len(task.labels), recipe.dim)
            for lesson, task in zip(lessons(chosen), tasks, strict=True)
        ]

    def model_of(states: list[TaskState], chosen: Bits) -> M:
        if votes is not None:
            states = keyed_states(votes, states)
        elif recipe.rule == "margin":
            _log.info("Learning from %s samples", f"{chosen.sum():,}")
            states = [
                refined(state, *lesson, recipe.rng, features)
                for state, lesson in zip(states, lessons(chosen), strict=True)
            ]
        classifier = Classifier(encoder, superpose(recipe.rule, states))
        return kind(samples.schema, fill, recipe.rule, quantiser, classifier, tuple(states))

    unseen = held if tainted is None else held | tainted
    most, trial = tallies(~unseen), None
    if held.any() and all(state.samples.all() for state in most):
        trial = model_of(most, ~unseen)
    everything = [
        TaskState(*map(np.add, *pair)) for pair in zip(most, tallies(unseen), strict=True)
    ]
    model = model_of(everything, np.ones_like(held))
    return _validated(model, trial, samples.only(held), queries[held]) if trial else model


def _validated(model: M, trial: M, held: Sorted, queries: Packed) -> M:
    answers = trial.classifier.memory.distances(queries, held.tasks).argmin(axis=1)
    commonest = np.array([state.samples.argmax() for state in trial.states])[held.tasks]
    accuracy, majority = (float(np.mean(rows == held.rows)) for rows in (answers, commonest))
    task_names = np.array([task.name for task in held.schema.tasks])[held.tasks]
    data = Dataset(
        held.x, model.labels(held.rows, held.tasks), task_names, held.schema.sample_shape
    )
    return replace(
        model, validation=Validation(accuracy, majority, len(data)), trial=Trial(trial, data)
    )
