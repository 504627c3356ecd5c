"""Adding samples, classes and tasks to a model, without its old data."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hdloom.binary import counting, heads
from hdloom.binary.encoding import encode, varying_inputs
from hdloom.binary.lessons import adapted
from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled
from hdloom.data.ranges import bounds_of, mostly_outside
from hdloom.data.sampling import hold_out
from hdloom.data.signals import cut
from hdloom.data.source import Data
from hdloom.data.tasks import Split, TaskSamples, sort_into_tasks
from hdloom.errors import InputError, check_seed, listed
from hdloom.golden import rules
from hdloom.golden.bits import Bits, Integers, Packed, pack
from hdloom.golden.hamming import all_distances
from hdloom.golden.quantiser import Quantiser
from hdloom.models.asking import raw_path
from hdloom.models.binary import BinaryModel
from hdloom.models.counters import TaskState, superpose
from hdloom.models.model import Model
from hdloom.models.rules import Rule
from hdloom.models.scoring import Progress

_log = logging.getLogger(__name__)

_REHEARSED = 2000, 20_000
"""The least and the most made-up samples that stand in for the old data."""
_ENOUGH_TO_SCORE, _ENOUGH_TO_PLACE = 20, 5
_AFRESH = "train afresh on the old and the new data"
_ONE_CLASS_ACCURACY, _MOST_RAILED, _MOST_FORGOTTEN = 0.8, 0.05, 0.05
_TOLERABLE_LOSS = 0.015
"""Of accuracy, to values beyond a model's range."""


def learn(
    model: Model,
    data: Data,
    *,
    task: ArrayLike | None = None,
    split: Split | None = None,
    forget: bool = False,
    adapt: bool = False,
    seed: int = 0,
    port: str | None = None,
    baud: int | None = None,
    raw: bool = False,
) -> BinaryModel:
    """A new model that also knows `data`. The cut points and the encoder stay as they are.

    `forget` drops the old tasks first. With `adapt` the new samples outweigh the old, as they do in a
    learning core. With a `port` that core, which may take `raw` readings, does the learning. The new
    model's `progress` is its accuracy on `data`, before and after.
    """
    if not isinstance(model, BinaryModel):
        raise InputError("only a binary model can go on learning")
    model.learning_rule()
    check_seed(seed)
    if model.schema.target == "cluster" and (forget or task is not None or split is not None):
        raise InputError("clusters are one task, so they take no --forget, --task-id or --split")
    if forget:
        nothing = {"tasks": (), "split": False, "normal_labels": ()}
        model = replace(model, schema=model.schema.model_copy(update=nothing), states=())
    if raw and port is None:
        raise InputError("--raw says what a board takes, so it needs --port")
    by_learner, labelled = adapt or port is not None, model.schema.target == "class"
    data = unshaped = model.arranged(data, labelled=labelled, part="train")
    if by_learner and data.rate:  # A learner hears each sound once, and no shifted copy of it.
        data = model.shaped(data, training=False)
    data = model.samples(data, labelled=labelled, part="train")
    if model.schema.target == "cluster":  # Each sample joins its nearest cluster.
        data = replace(
            data, labels=model.decision_function(replace(data, tasks=None)).argmax(axis=1)
        )
    for column, values in data.unknown.items():
        raise InputError(
            f"column {column!r} has {listed(values)}, for which the model has no input; {_AFRESH}"
        )
    samples = sort_into_tasks(data, split, task=task, schema=model.schema)
    counting.check_counters(samples.schema, model.dim)
    # Lessons in a row must not all draw the same random numbers.
    rng = np.random.default_rng([seed, sum(int(state.samples.sum()) for state in model.states)])
    queries = encode(samples.x, model.fill, model.quantiser, model.encoder)

    held = hold_out(samples, rng.random(len(queries))).chosen
    spared = port is None and held.sum() >= _ENOUGH_TO_SCORE
    teach, same_rng = adapted if by_learner else _taught, deepcopy(rng)
    grown = teach(model, samples, queries, rng)
    if by_learner:
        _check_new_classes(model, grown, samples, rng)
    if port is not None:
        from hdloom.binary.on_chip import learn_on_chip  # Amaranth is slow to import.

        readings = _readings(model, unshaped, data, np.asarray(samples.places)) if raw else None
        grown = learn_on_chip(model, samples, queries, readings, port, baud, same_rng)
    grown = _with_wider_bounds(model, grown, samples, queries, rng)
    trial = teach(model, samples.only(~held), queries[~held], rng) if spared else grown
    scored = held if spared else np.ones_like(held)
    lesson = samples.only(scored), queries[scored]
    if grown.schema.row_counts != model.schema.row_counts:
        grown = heads.recalibrated(grown, trial, model, lesson, rng)
    if model.schema.target != "class":  # Without labels there is no accuracy.
        return replace(grown, progress=None)
    before, after = (_accuracy(each, *lesson) for each in (model, trial))
    return replace(grown, progress=Progress(before, after, int(scored.sum()), bool(spared)))


def _readings(
    model: BinaryModel, unshaped: Dataset, shaped: Dataset, places: Integers
) -> Callable[[Integers], Integers]:
    """What gives the readings of some of a lesson's samples, which are at these `places` in the data."""
    path = raw_path(model)
    if not path.slides:
        return lambda some: path.readings(shaped.x[places[some]])
    signal = cut(unshaped, (path.steps, path.channels), path.hop, one_label=True)
    return lambda some: path.windows(signal.rows, signal.starts[places[some]])


def _check_new_classes(
    old: BinaryModel, grown: BinaryModel, samples: TaskSamples, rng: np.random.Generator
) -> None:
    """A learner has nothing to rehearse, so only the lesson can keep a new class from taking over."""
    for task, (before, after) in enumerate(
        zip(old.schema.row_counts, grown.schema.row_counts, strict=False)
    ):
        lacking = np.setdiff1d(np.arange(before), samples.rows[samples.tasks == task])
        if after > before and len(lacking) and _forgotten(old, grown, rng) > _MOST_FORGOTTEN:
            labels = [old.schema.tasks[task].labels[row] for row in lacking]
            raise InputError(
                f"a new class would take over from the old ones; add a few samples of {listed(labels)}, "
                "or leave out --adapt and --port"
            )


def _accuracy(model: BinaryModel, samples: TaskSamples, queries: Packed) -> float:
    """Samples of a task that the model lacks count as wrong."""
    known = samples.tasks < len(model.states)
    answers = model.memory.distances(queries[known], samples.tasks[known]).argmin(axis=1)
    return float(np.sum(answers == samples.rows[known]) / len(known))


def _taught(
    model: BinaryModel, samples: TaskSamples, queries: Packed, rng: np.random.Generator
) -> BinaryModel:
    rule = model.learning_rule()
    states, features = list(model.states), varying_inputs(model.encoder)
    for number in np.unique(samples.tasks).tolist():
        _log.info("Learning task %r", samples.schema.tasks[number].name)
        members, classes = samples.tasks == number, len(samples.schema.tasks[number].labels)
        lesson = queries[members], samples.rows[members]
        if number < len(states):
            state = _continued(rule, states[number], *lesson, classes, rng, features)
        else:
            state = counting.learn_task(rule, *lesson, classes, model.dim, rng, features)
        summarised = (
            counting.summarised(state, *lesson, rng) if rule.corrects or model.unknown else state
        )
        states[number : number + 1] = [summarised]
    return heads.refitted(model.grown(samples.schema, states, superpose(rule, states)), model, rng)


def _continued(
    rule: Rule,
    old: TaskState,
    queries: Packed,
    rows: Integers,
    classes: int,
    rng: np.random.Generator,
    features: int,
) -> TaskState:
    """A task that has also learned these queries."""
    dim, known = old.counters.shape[1], len(old.counters)
    _, tallies, samples, _ = both = counting.joined(
        old, counting.tallied(queries, rows, classes, dim)
    )
    if not rule.corrects:
        return both

    # Made-up queries stand in for the old data, in its proportion to the new where that is practical.
    before, clusters = old.samples.sum(), old.summary
    rehearsed, wanted = clusters.rehearse(int(np.clip(before, *_REHEARSED)), rng)
    repeated = min(round(len(wanted) * len(rows) / before), _REHEARSED[1])
    real = np.arange(max(len(rows), repeated)) % len(rows)
    lessons = np.concatenate([queries[real], rehearsed]), np.concatenate([rows[real], wanted])

    first = rules.first_counters(tallies, samples, features, rng)
    size = max(1, round(np.abs(old.counters).mean()))
    counters = np.concatenate([old.counters, rules.scaled(first, size)[known:]])
    # A few samples move the counters only a little. Rounding at random keeps that little on average.
    share = 1 if classes > known else (len(rows) / samples.sum()) ** 0.7
    change = share * (rules.refine(counters, *lessons, rng) - counters)
    counters = np.floor(counters + change + rng.random(counters.shape)).astype(np.int64)
    return TaskState(counters, tallies, samples, clusters)


def _with_wider_bounds(
    old: BinaryModel,
    grown: BinaryModel,
    samples: TaskSamples,
    queries: Packed,
    rng: np.random.Generator,
) -> BinaryModel:
    """`grown`, with bounds that take in the samples. It is refused if their values did it harm.

    All values beyond a feature's last cut point look alike, to each other and to the old ones there.
    """
    if old.bounds is None:
        return grown
    groups, sizes = np.unique(samples.groups, return_counts=True)
    classes = (samples.x[samples.groups == group] for group in groups[sizes >= _ENOUGH_TO_PLACE])
    if old.unknown and old.unknown.top_rail:  # Whatever it learned, these would stay unknown.
        rails = old.quantiser(filled(samples.x, old.fill)) % old.unknown.top_rail == 0
        if rails.any(axis=1).mean() > _MOST_RAILED:
            raise InputError(f"many of these samples lie beyond the model's range; {_AFRESH}")
    outside: Bits = np.any([mostly_outside(x, old.bounds) for x in (samples.x, *classes)], axis=0)
    if outside.any():
        shortfall = _attainable(old, samples, rng) - _accuracy(grown, samples, queries)
        by_chance = 0.5 / np.sqrt(len(queries))
        if max(shortfall - by_chance, _forgotten(old, grown, rng)) > _TOLERABLE_LOSS:
            raise InputError(
                f"the values of {listed(samples.schema.feature_names(outside))} lie beyond the model's "
                f"range, where it cannot tell them apart; {_AFRESH}"
            )
    return replace(grown, bounds=bounds_of(np.vstack([old.bounds, bounds_of(samples.x)])))


def _attainable(model: BinaryModel, samples: TaskSamples, rng: np.random.Generator) -> float:
    """The accuracy on these samples of a like model with cut points of their own."""
    _, groups = np.unique(samples.groups, return_inverse=True)
    if not groups.any():
        return _ONE_CLASS_ACCURACY
    quantiser = model.quantiser
    assert isinstance(quantiser, Quantiser)
    x = filled(samples.x, model.fill)
    kept = x if quantiser.kept is None else x[:, quantiser.kept]
    quantiser = replace(quantiser, cuts=Quantiser.quantiles(kept, quantiser.levels).cuts)
    queries = encode(x, model.fill, quantiser, model.encoder)
    features = varying_inputs(model.encoder)
    counters = counting.learn_task(
        model.learning_rule(), queries, groups, int(groups.max()) + 1, model.dim, rng, features
    ).counters
    return float(np.mean(all_distances(queries, pack(counters > 0)).argmin(axis=1) == groups))


def _forgotten(old: BinaryModel, grown: BinaryModel, rng: np.random.Generator) -> float:
    """The most accuracy that any old task has lost, on made-up queries."""
    losses = [0.0]
    for task, state in enumerate(old.states):
        queries, rows = state.summary.rehearse(_REHEARSED[0], rng)
        memories, tasks = (
            (each.memory for each in (old, grown)),
            np.full(len(rows), task),
        )
        before, after = (each.distances(queries, tasks).argmin(axis=1) == rows for each in memories)
        losses.append(before.mean() - after.mean())
    return max(losses)
