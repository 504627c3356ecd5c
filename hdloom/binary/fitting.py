"""From encoded samples to a whole model, with the figures that held-out samples give it."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hdloom.binary import heads
from hdloom.binary.counting import check_counters, refined, summarised, tallied
from hdloom.binary.encoding import encode, varying_inputs
from hdloom.binary.recipe import Recipe, Trained
from hdloom.data.dataset import Dataset
from hdloom.data.ranges import bounds_of
from hdloom.data.sampling import HeldOut, evened
from hdloom.data.tasks import TaskSamples
from hdloom.errors import InputError, listed
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Bits, Packed
from hdloom.golden.wired import WiredMemory
from hdloom.models.binary import BinaryModel, Trial
from hdloom.models.counters import TaskState, keyed_states, superpose
from hdloom.models.scoring import Fit, class_labels, validate

_log = logging.getLogger(__name__)


def fit(
    samples: TaskSamples,
    recipe: Recipe,
    fill: NDArray[np.float64],
    trained: Trained,
    *,
    held: HeldOut,
    tainted: Bits | None = None,
) -> BinaryModel:
    """Learn the memory, unless it was `trained` with the encoder, and fit the heads.

    The `held` samples score a model that has seen neither them nor the `tainted` ones, which
    overlap them. The model that is returned has learned from all, unless the user chose them.
    """
    check_counters(samples.schema, recipe.dim)
    seen = ~held.chosen if tainted is None else ~(held.chosen | tainted)
    scored = held.chosen.any() and np.isin(samples.groups, samples.groups[seen]).all()
    if samples.held is not None and not scored:
        lacking = samples.only(~np.isin(samples.groups, samples.groups[seen]))
        problem = f"has {listed(class_labels(lacking))}, which the training data lacks"
        raise InputError(
            f"the validation data {problem if len(lacking.x) else 'has no samples to use'}"
        )
    recipe.heads.check_samples(samples)
    recipe.heads.check_enough(int(held.chosen.sum()) * bool(scored))
    queries = encode(samples.x, fill, trained.quantiser, trained.encoder)

    def learned(chosen: Bits, *, final: bool) -> BinaryModel:
        return _model(samples.only(chosen), queries[chosen], recipe, fill, trained, final=final)

    remarks, everything = _remarks(samples, held, bool(scored)), np.ones_like(seen)
    if not scored:
        model = heads.calibrated(learned(everything, final=True), recipe.heads, samples, queries)
        return replace(model, remarks=remarks)

    unseen, is_final = (samples.only(held.chosen), queries[held.chosen]), samples.held is not None
    model = trial = heads.calibrated(learned(seen, final=is_final), recipe.heads, *unseen)
    if not is_final:
        model = heads.inherited(learned(everything, final=True), trial, samples, queries)
    return _validated(replace(model, remarks=remarks), trial, samples, *unseen)


def _model(
    samples: TaskSamples,
    queries: Packed,
    recipe: Recipe,
    fill: NDArray[np.float64],
    trained: Trained,
    *,
    final: bool,
) -> BinaryModel:
    """A model of these samples. Only one that is `final` must be able to go on learning."""
    schema, rule, states = samples.schema, recipe.rule, list[TaskState]()
    memory: AssociativeMemory | WiredMemory = WiredMemory(recipe.dim, schema.row_counts)
    if recipe.memory == "ram":
        _log.info("Learning from %s samples", f"{len(queries):,}")
        for task, classes in enumerate(schema.row_counts):
            own, rows = queries[samples.tasks == task], samples.rows[samples.tasks == task]
            state = tallied(own, rows, classes, recipe.dim)
            if rule.corrects and trained.votes is None:
                order = evened(rows) if recipe.heads.balanced else slice(None)
                state = refined(
                    state, own[order], rows[order], recipe.rng, varying_inputs(trained.encoder)
                )
            keeps_clusters = recipe.heads.share or (rule.corrects and final)
            states.append(summarised(state, own, rows, recipe.rng) if keeps_clusters else state)
        states = states if trained.votes is None else keyed_states(trained.votes, states)
        memory = superpose(rule, states)
    return BinaryModel(
        schema,
        fill,
        recipe.rule_name,
        trained.quantiser,
        trained.encoder,
        memory,
        tuple(states),
        value=trained.value,
        bounds=None if schema.is_text else bounds_of(samples.x),
    )


def _remarks(samples: TaskSamples, held: HeldOut, scored: bool) -> tuple[str, ...]:
    """What the held-out figure leaves out, or why there is none."""
    if not held.chosen.any():
        return ("No accuracy is given: every class has too few samples to hold any out",)
    if not scored:
        return ("No accuracy is given: all of some class's windows overlap those held out",)
    remarks = ["That accuracy is only its agreement with the clustering"] * (
        samples.schema.target == "cluster"
    )
    if (unscored := ~np.isin(samples.groups, samples.groups[held.chosen])).any():
        labels = listed(class_labels(samples.only(unscored)))
        remarks.append(f"Not scored, for lack of samples to hold out: {labels}")
    if held.parted.any():
        labels = listed(class_labels(samples.only(held.parted)))
        remarks.append(f"No whole recording could be held out of {labels}; new ones may score less")
    return tuple(remarks)


def _validated(
    model: BinaryModel, trial: BinaryModel, samples: TaskSamples, held: TaskSamples, queries: Packed
) -> BinaryModel:
    """The model, with what `trial` makes of the held-out samples before any is called unknown."""
    distances, schema = trial.memory.distances(queries, held.tasks), held.schema
    task_names = np.array([task.name for task in schema.tasks])[held.tasks]
    if trial.value and held.values is not None:
        data = Dataset(held.x, held.values, task_names, schema.sample_shape)
        return replace(
            model,
            validation=Fit.of(held.values, trial.value(distances[:, 0])),
            trial=Trial(trial, data),
        )
    rows = (samples.rows[samples.tasks == task] for task in range(len(schema.tasks)))
    figures = validate(
        held, distances.argmin(axis=1), np.array([np.bincount(r).argmax() for r in rows])
    )
    data = Dataset(held.x, model.labels(held.rows, held.tasks), task_names, schema.sample_shape)
    return replace(
        model, validation=None if schema.target == "normal" else figures, trial=Trial(trial, data)
    )
