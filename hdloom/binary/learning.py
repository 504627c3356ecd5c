"""Adding samples, classes and tasks to a model, without its old data."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hdloom import defaults
from hdloom.binary.model import BinaryModel, TaskState, superpose
from hdloom.binary.training import encode, new_state
from hdloom.errors import InputError, check_range
from hdloom.golden import rules
from hdloom.golden.bits import Integers, Packed
from hdloom.golden.classifier import Classifier
from hdloom.model import Data, Model
from hdloom.tasks import Split, sort_into_tasks

_log = logging.getLogger(__name__)

_REHEARSED = 2000, 20_000
"""The least and the most made-up samples that stand in for the old data."""


def learn(
    model: Model,
    data: Data,
    *,
    task: ArrayLike | None = None,
    split: Split | None = None,
    forget: bool = False,
    seed: int = 0,
    port: str | None = None,
    baud: int = defaults.BAUD,
) -> BinaryModel:
    """A new model that also knows `data`. The cut points and the encoder stay as they are.

    `forget` drops the old tasks first. With a `port`, new tasks are learned on that board.
    """
    if not isinstance(model, BinaryModel):
        raise InputError("only a binary model can go on learning")
    check_range("seed", seed, 0, 2**62)
    if forget:
        model = replace(
            model, schema=model.schema.model_copy(update={"tasks": (), "split": False}), states=()
        )
    samples = sort_into_tasks(
        model.samples(data, labelled=True, part="train"), split, task=task, schema=model.schema
    )
    rng, encoder = np.random.default_rng(seed), model.classifier.encoder
    if port is not None:
        from hdloom.binary.on_chip import learn_on_chip  # Amaranth is slow to import.

        return learn_on_chip(model, samples, port, baud, rng)

    queries, states = encode(samples.x, model.fill, model.quantiser, encoder), list(model.states)
    for number in np.unique(samples.tasks).tolist():
        _log.info("Learning task %r", samples.schema.tasks[number].name)
        members, classes = samples.tasks == number, len(samples.schema.tasks[number].labels)
        if number < len(states):
            states[number] = _continued(
                model.rule, states[number], queries[members], samples.rows[members], classes, rng
            )
        else:
            states.append(
                new_state(
                    model.rule, queries[members], samples.rows[members], classes, model.dim, rng
                )
            )
    classifier = Classifier(encoder, superpose(model.rule, states))
    return replace(
        model, schema=samples.schema, classifier=classifier, states=tuple(states), validation=None
    )


def _continued(
    rule: str,
    old: TaskState,
    queries: Packed,
    rows: Integers,
    classes: int,
    rng: np.random.Generator,
) -> TaskState:
    dim, known = old.counters.shape[1], len(old.counters)
    new = new_state("bundle", queries, rows, classes, dim, rng)
    tallies, samples = new.tallies.copy(), new.samples.copy()
    tallies[:known] += old.tallies
    samples[:known] += old.samples
    if rule == "bundle":
        return TaskState(tallies, tallies, samples)

    counters = rules.first_counters(tallies, samples)
    counters = rules.scaled(counters, max(1, round(np.abs(old.counters).mean())))
    counters[:known] = old.counters

    share = len(rows) / samples.sum()
    wanted = rng.choice(
        known, int(np.clip(old.samples.sum(), *_REHEARSED)), p=old.samples / old.samples.sum()
    )
    rehearsed = rules.rehearse(queries, rows, wanted, tallies / samples[:, None], rng)
    repeats = np.arange(
        max(len(rows), round(len(wanted) * share / (1 - share))) if share < 0.5 else len(rows)
    ) % len(rows)
    refined = rules.refine(
        counters,
        np.concatenate([queries[repeats], rehearsed]),
        np.concatenate([rows[repeats], wanted]),
        rng,
    )
    if classes == known:
        refined = np.rint(old.counters + BLEND(share) * (refined - old.counters)).astype(np.int64)
    else:
        refined = np.rint(counters + NEWBLEND * (refined - counters)).astype(np.int64)
    return TaskState(refined, tallies, samples)


def BLEND(share):
    return share**0.5


NEWBLEND = 1
