"""Training a binary HDC model."""

import logging
import operator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.model import BinaryModel, TaskState, Validation, keyed_states, superpose
from hdloom.data.dataset import Numbers
from hdloom.errors import InputError, check_range, require_torch
from hdloom.golden import rules
from hdloom.golden.bits import Bits, Integers, Packed, batches
from hdloom.golden.classifier import Classifier
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.quantiser import Quantiser
from hdloom.model import Data, filled
from hdloom.tasks import Sorted, Split, calibration_samples, hold_out, medians, sort_into_tasks

_log = logging.getLogger(__name__)

RULES = ("margin", "bundle", "learned")
MAX_DIM, MAX_LEVELS = 1 << 17, 256
_HELD_OUT_SHARE, _HELD_OUT_SAMPLES = 0.15, 2000


def train(
    data: Data,
    *,
    split: Split | None = None,
    rule: str = "margin",
    dim: int | None = None,
    levels: int | None = None,
    shift: int = 0,
    epochs: int | None = None,
    seed: int = 0,
) -> BinaryModel:
    """Train on a `Dataset`, or on anything that `read_data` reads.

    `split` makes a task of each group of labels. `dim` defaults to 2048, or to 512 for the
    `learned` rule, which alone takes `epochs`, and `shift`: pixels by which to move images about.
    """
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; use {', '.join(RULES)}")
    if rule == "learned":
        require_torch("the learned rule")
    elif shift or epochs is not None:
        raise InputError("--shift and --epochs need --rule learned")
    dim = (512 if rule == "learned" else 2048) if dim is None else operator.index(dim)
    check_range("dim", dim, 1, MAX_DIM)
    check_range("seed", seed, 0, 2**62)
    check_range("epochs", epochs := 60 if epochs is None else epochs, 1, 10_000)
    samples = sort_into_tasks(data, split)
    shape = samples.schema.sample_shape
    if shift and len(shape) < 2:
        raise InputError(f"--shift needs images, and these samples have the shape {shape}")
    check_range("shift", shift, 0, min(shape[:2]) // 2)

    _log.info("Calibrating")
    rng = np.random.default_rng(seed)
    held = hold_out(samples, min(_HELD_OUT_SHARE, _HELD_OUT_SAMPLES / len(samples.x)), rng)
    typical, rare = calibration_samples(samples, ~held, rng)
    fill = medians(samples.x[typical])
    calibration = filled(samples.x[np.concatenate([typical, rare])], fill)
    check_range(
        "levels",
        levels := usual_levels(calibration, rule) if levels is None else operator.index(levels),
        2,
        MAX_LEVELS,
    )
    quantiser, segments = Quantiser.quantiles(calibration, levels), even_segments(dim, levels)

    if rule == "learned":
        from hdloom.binary import learned

        rest = samples.only(~held)
        rest = rest._replace(x=filled(rest.x, fill))
        encoder, votes = learned.fit(
            rest, quantiser, segments, shift=shift, epochs=epochs, seed=seed
        ).export()
    else:
        encoder = Encoder.random(len(fill), segments, rng)
        encoder = encoder.calibrated(quantiser(calibration)) if rule == "margin" else encoder
    queries = encode(samples.x, fill, quantiser, encoder)

    def model_of(chosen: Bits) -> BinaryModel:
        states = []
        for number, task in enumerate(samples.schema.tasks):
            _log.info("Learning task %d of %d", number + 1, len(samples.schema.tasks))
            members = chosen & (samples.tasks == number)
            way = "margin" if rule == "margin" else "bundle"
            states.append(
                new_state(
                    way,
                    queries[members],
                    samples.rows[members],
                    len(task.labels),
                    dim,
                    rng,
                    features=len(fill),
                )
            )
        if rule == "learned":
            states = keyed_states(votes, states)
        classifier = Classifier(encoder, superpose(rule, states))
        return BinaryModel(samples.schema, fill, rule, quantiser, classifier, tuple(states))

    # The held-out samples score a model that has not seen them. Then the quick rules learn them too.
    validation = _validate(model_of(~held), samples, queries, held) if held.any() else None
    return replace(model_of(np.ones_like(held)), validation=validation)


def usual_levels(x: Numbers, rule: str) -> int:
    """16, unless there are too many features to spare the dimensions. Black and white needs 2."""
    if x.shape[1] <= 128:
        return 16
    low, high = x.min(axis=0).astype(np.float64), x.max(axis=0).astype(np.float64)
    if np.mean(np.abs(x - (low + high) / 2) < 0.3 * (high - low)) < 0.1:
        return 2
    return 8 if rule == "learned" else 4


def encode(x: Numbers, fill: NDArray[np.float64], quantiser: Quantiser, encoder: Encoder) -> Packed:
    queries = np.empty((len(x), -(-encoder.dim // 64)), np.uint64)
    for batch in batches(len(x), max(x.shape[1], encoder.dim // 8)):
        _log.info("Encoding sample %s of %s", f"{batch.start + 1:,}", f"{len(x):,}")
        queries[batch] = encoder(quantiser(filled(x[batch], fill)))
    return queries


def new_state(
    rule: str,
    queries: Packed,
    rows: Integers,
    classes: int,
    dim: int,
    rng: np.random.Generator,
    *,
    features: int | None = None,
) -> TaskState:
    """Learn one task from nothing, by `bundle` or else by `margin`."""
    tallies, samples = (
        rules.bundle(queries, rows, classes, dim),
        np.bincount(rows, minlength=classes),
    )
    if rule == "bundle":
        return TaskState(tallies, tallies, samples)
    counters = rules.first_counters(tallies, samples)
    if features and features <= 8:
        # So few features make many dimensions alike. Unless they start apart they move in step,
        # and act as a single one-bit weight.
        counters = counters + rng.integers(-100, 101, counters.shape)
    return TaskState(rules.refine(counters, queries, rows, rng), tallies, samples)


def _validate(model: BinaryModel, samples: Sorted, queries: Packed, held: Bits) -> Validation:
    tasks, rows = samples.tasks[held], samples.rows[held]
    answers = model.classifier.memory.distances(queries[held], tasks).argmin(axis=1)
    commonest = np.array([state.samples.argmax() for state in model.states])
    return Validation(
        float(np.mean(answers == rows)), float(np.mean(commonest[tasks] == rows)), len(rows)
    )
