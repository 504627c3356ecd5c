"""The steps of training that every binary model shares."""

import logging
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled, medians
from hdloom.data.ranges import bounds_of
from hdloom.data.sampling import HeldOut, calibration_samples
from hdloom.data.schema import Schema
from hdloom.data.tasks import TaskSamples
from hdloom.errors import check_range, listed
from hdloom.golden import rules
from hdloom.golden.bits import Bits, Integers, Numbers, Packed, batches, packed_words
from hdloom.golden.clusters import Clusters
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.models.alphabet import Alphabet
from hdloom.models.binary import AnyEncoder, BinaryModel, Trial
from hdloom.models.counters import TaskState, keyed_states, superpose
from hdloom.models.rules import RULES, Rule
from hdloom.models.scoring import class_labels, validate

_log = logging.getLogger(__name__)

MAX_LEVELS, MAX_COUNTERS = 256, 1 << 28


class Recipe(NamedTuple):
    """What was asked of training, with the defaults filled in."""

    rule_name: str
    dim: int
    levels: int | None
    seed: int
    rng: np.random.Generator
    shift: int = 0
    epochs: int | None = None
    memory: str = "ram"

    @property
    def rule(self) -> Rule:
        return RULES[self.rule_name]


class Trained(NamedTuple):
    """The parts in front of a memory, and signed votes for its bits if they were trained together."""

    quantiser: Quantiser | Alphabet
    encoder: AnyEncoder
    votes: Integers | None = None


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


def check_counters(schema: Schema, dim: int) -> None:
    check_range("classes × dim", sum(schema.row_counts) * dim, 1, MAX_COUNTERS)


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
    levels = usual_levels(x, rule, classes) if levels is None else operator.index(levels)
    check_range("levels", levels, 2, MAX_LEVELS)
    quantiser = Quantiser.quantiles(x, levels)
    if features is not None and features < len(fill):
        quantiser = quantiser.narrowed(x, samples.groups[chosen], features)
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


def tallied(queries: Packed, rows: Integers, classes: int, dim: int) -> TaskState:
    """One task, learned by the `bundle` rule."""
    tallies = rules.bundle(queries, rows, classes, dim)
    return TaskState(tallies, tallies, np.bincount(rows, minlength=classes))


def refined(
    state: TaskState, queries: Packed, rows: Integers, rng: np.random.Generator, features: float
) -> TaskState:
    """A task that has been tallied, with its counters then learned by the `margin` rule."""
    counters = rules.first_counters(state.tallies, state.samples, features, rng)
    return state._replace(counters=rules.refine(counters, queries, rows, rng))


def learn_task(
    rule: Rule,
    queries: Packed,
    rows: Integers,
    classes: int,
    dim: int,
    rng: np.random.Generator,
    features: float,
) -> TaskState:
    """One task from nothing, by `bundle` or else by `margin`."""
    state = tallied(queries, rows, classes, dim)
    return refined(state, queries, rows, rng, features) if rule.corrects else state


def summarised(
    state: TaskState, queries: Packed, rows: Integers, rng: np.random.Generator
) -> TaskState:
    """A task with these queries added to its clusters."""
    classes, dim = state.counters.shape
    clusters = state.clusters or Clusters.none(dim)
    return state._replace(clusters=clusters.extended(queries, rows, classes, rng))


def varying_inputs(encoder: AnyEncoder) -> int:
    """About how many separate inputs a query is made from."""
    if isinstance(encoder, Encoder):
        return encoder.features
    if isinstance(encoder, WiredEncoder):
        return encoder.dim
    return encoder.steps * (encoder.step.features if encoder.step else 1)


def fit(
    samples: TaskSamples,
    recipe: Recipe,
    fill: NDArray[np.float64],
    trained: Trained,
    *,
    held: HeldOut,
    tainted: Bits | None = None,
) -> BinaryModel:
    """Learn the memory, unless it was `trained` with the encoder.

    The `held` samples score a model that has seen neither them nor the `tainted` ones, which
    overlap them. The model that is returned has learned from all.
    """
    tasks, (quantiser, encoder, votes) = samples.schema.tasks, trained
    has_counters = recipe.memory == "ram"
    check_counters(samples.schema, recipe.dim)
    queries = encode(samples.x, fill, quantiser, encoder)
    features, bounds = (
        varying_inputs(encoder),
        None if samples.schema.is_text else bounds_of(samples.x),
    )

    def lessons(chosen: Bits) -> list[tuple[Packed, Integers]]:
        members = (chosen & (samples.tasks == number) for number in range(len(tasks)))
        return [(queries[each], samples.rows[each]) for each in members]

    def tallies(chosen: Bits) -> list[TaskState]:
        return [
            tallied(*lesson, len(task.labels), recipe.dim)
            for lesson, task in zip(lessons(chosen), tasks, strict=True)
        ]

    def model_of(states: list[TaskState], chosen: Bits) -> BinaryModel:
        if votes is not None:
            states = keyed_states(votes, states)
        elif recipe.rule.corrects and has_counters:
            _log.info("Learning from %s samples", f"{chosen.sum():,}")
            states = [
                refined(state, *lesson, recipe.rng, features)
                for state, lesson in zip(states, lessons(chosen), strict=True)
            ]
        wired = WiredMemory(recipe.dim, samples.schema.row_counts)
        memory, states = (superpose(recipe.rule, states), states) if has_counters else (wired, [])
        return BinaryModel(
            samples.schema,
            fill,
            recipe.rule_name,
            quantiser,
            encoder,
            memory,
            tuple(states),
            bounds=bounds,
        )

    unseen = held.chosen if tainted is None else held.chosen | tainted
    most, trial = tallies(~unseen), None
    if held.chosen.any() and all(state.samples.all() for state in most):
        trial = model_of(most, ~unseen)
    everything, states = np.ones_like(unseen), []
    for first, rest, lesson in zip(most, tallies(unseen), lessons(everything), strict=True):
        state = TaskState(
            counts := first.tallies + rest.tallies, counts, first.samples + rest.samples
        )
        rehearses = recipe.rule.corrects and has_counters
        states.append(summarised(state, *lesson, recipe.rng) if rehearses else state)
    model = replace(model_of(states, everything), remarks=_remarks(samples, held, bool(trial)))
    if not trial:
        return model
    commonest = np.array([state.samples.argmax() for state in most])
    return _validated(model, trial, samples.only(held.chosen), queries[held.chosen], commonest)


def _remarks(samples: TaskSamples, held: HeldOut, scored: bool) -> tuple[str, ...]:
    """What the held-out figure leaves out, or why there is none."""
    if not held.chosen.any():
        return ("No accuracy is given: every class has too few samples to hold any out",)
    if not scored:
        return ("No accuracy is given: all of some class's windows overlap those held out",)
    remarks = []
    if (unscored := ~np.isin(samples.groups, samples.groups[held.chosen])).any():
        labels = listed(class_labels(samples.only(unscored)))
        remarks.append(f"Not scored, for lack of samples to hold out: {labels}")
    if held.parted.any():
        labels = listed(class_labels(samples.only(held.parted)))
        remarks.append(f"No whole recording could be held out of {labels}; new ones may score less")
    return tuple(remarks)


def _validated(
    model: BinaryModel, trial: BinaryModel, held: TaskSamples, queries: Packed, commonest: Integers
) -> BinaryModel:
    answers = trial.memory.distances(queries, held.tasks).argmin(axis=1)
    task_names = np.array([task.name for task in held.schema.tasks])[held.tasks]
    data = Dataset(
        held.x, model.labels(held.rows, held.tasks), task_names, held.schema.sample_shape
    )
    return replace(model, validation=validate(held, answers, commonest), trial=Trial(trial, data))
