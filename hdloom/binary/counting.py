"""Learning the counters of one task from its queries."""

import numpy as np

from hdloom.data.schema import Schema
from hdloom.errors import check_range
from hdloom.golden import rules
from hdloom.golden.bits import Integers, Packed
from hdloom.golden.clusters import Clusters
from hdloom.models.counters import TaskState
from hdloom.models.rules import Rule

MAX_COUNTERS = 1 << 28


def check_counters(schema: Schema, dim: int) -> None:
    check_range("classes × dim", sum(schema.row_counts) * dim, 1, MAX_COUNTERS)


def tallied(queries: Packed, rows: Integers, classes: int, dim: int) -> TaskState:
    """One task, learned by the `bundle` rule."""
    tallies = rules.bundle(queries, rows, classes, dim)
    return TaskState(tallies, tallies, np.bincount(rows, minlength=classes))


def joined(old: TaskState, new: TaskState) -> TaskState:
    """The tallies of both, where `new` may have more classes, with the clusters of `old`."""
    tallies, samples = new.tallies.copy(), new.samples.copy()
    tallies[: len(old.tallies)] += old.tallies
    samples[: len(old.samples)] += old.samples
    return TaskState(tallies, tallies, samples, old.clusters)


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
