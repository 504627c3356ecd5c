"""Adding samples, classes and tasks to a model, without its old data."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hdloom import defaults
from hdloom.binary.fitting import check_counters, encode, learn_task, tallied
from hdloom.binary.model import BinaryModel, TaskState, superpose
from hdloom.errors import InputError, check_seed
from hdloom.golden import rules
from hdloom.golden.bits import Integers, Packed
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
    model.require_counters()
    check_seed(seed)
    if forget:
        model = replace(
            model, schema=model.schema.model_copy(update={"tasks": (), "split": False}), states=()
        )
    samples = sort_into_tasks(
        model.samples(data, labelled=True, part="train"), split, task=task, schema=model.schema
    )
    check_counters(samples.schema, model.dim)
    rng, encoder = np.random.default_rng(seed), model.classifier.encoder
    if port is not None:
        from hdloom.binary.on_chip import learn_on_chip  # Amaranth is slow to import.

        return learn_on_chip(model, samples, port, baud, rng)

    queries, states = encode(samples.x, model.fill, model.quantiser, encoder), list(model.states)
    for number in np.unique(samples.tasks).tolist():
        _log.info("Learning task %r", samples.schema.tasks[number].name)
        members, classes = samples.tasks == number, len(samples.schema.tasks[number].labels)
        lesson = queries[members], samples.rows[members]
        if number < len(states):
            states[number] = _continued(model.rule, states[number], *lesson, classes, rng)
        else:
            states.append(
                learn_task(model.rule, *lesson, classes, model.dim, rng, model.core_inputs)
            )
    return model.grown(samples.schema, states, superpose(model.rule, states))


def _continued(
    rule: str,
    old: TaskState,
    queries: Packed,
    rows: Integers,
    classes: int,
    rng: np.random.Generator,
) -> TaskState:
    dim, known = old.counters.shape[1], len(old.counters)
    new = tallied(queries, rows, classes, dim)
    tallies, samples = new.tallies.copy(), new.samples.copy()
    tallies[:known] += old.tallies
    samples[:known] += old.samples
    if rule == "bundle":
        return TaskState(tallies, tallies, samples)

    # Made-up queries stand in for the old data, in its proportion to the new where that is practical.
    before = old.samples.sum()
    made_up = int(np.clip(before, *_REHEARSED))
    wanted = rng.choice(known, made_up, p=old.samples / before)
    repeated = round(made_up * len(rows) / before) if len(rows) < before else 0
    real = np.arange(max(len(rows), repeated)) % len(rows)
    rehearsed = rules.rehearse(queries, rows, wanted, tallies / samples[:, None], rng)
    lessons = np.concatenate([queries[real], rehearsed]), np.concatenate([rows[real], wanted])

    counters = old.counters
    if classes > known:  # New rows find their place among the old ones, which hold still.
        size = max(1, round(np.abs(counters).mean()))
        first = rules.scaled(rules.first_counters(tallies, samples), size)
        counters = np.concatenate([counters, first[known:]])
        counters = rules.refine(counters, *lessons, rng, frozen=known)
    if familiar := np.sum(rows < known) / samples.sum():
        # A few samples move the counters only a little.
        change = rules.refine(counters, *lessons, rng) - counters
        counters = np.rint(counters + np.sqrt(familiar) * change).astype(np.int64)
    return TaskState(counters, tallies, samples)
