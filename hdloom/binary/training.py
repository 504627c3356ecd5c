"""Training a binary HDC model."""

import logging
from collections.abc import Sequence

import numpy as np

from hdloom.binary.model import BinaryModel
from hdloom.errors import InputError, check_range
from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, batches
from hdloom.golden.classifier import Classifier
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.quantiser import Quantiser
from hdloom.model import Data, filled
from hdloom.tasks import Split, medians, sort_into_tasks

_log = logging.getLogger(__name__)

RULES = ("margin", "bundle")
DEFAULT_DIM, MAX_DIM, MAX_LEVELS = 2048, 1 << 17, 256
_CALIBRATION_SAMPLES = 4000


def train(
    data: Data,
    *,
    split: Split | None = None,
    rule: str = "margin",
    dim: int = DEFAULT_DIM,
    levels: int | None = None,
    seed: int = 0,
) -> BinaryModel:
    """Train on a `Dataset`, or on anything that `read_data` reads.

    `split` makes a task of each group of labels. `levels` defaults to 16, or to 4 for samples of
    more than 128 features, which cannot spare the dimensions for more.
    """
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; use {' or '.join(RULES)}")
    check_range("dim", dim, 1, MAX_DIM)
    check_range("seed", seed, 0, 2**63)
    schema, x, tasks, rows = sort_into_tasks(data, split)
    levels = (16 if x.shape[1] <= 128 else 4) if levels is None else levels
    check_range("levels", levels, 2, MAX_LEVELS)

    rng = np.random.default_rng(seed)
    _log.info("Calibrating")
    sample = x[np.sort(rng.permutation(len(x))[:_CALIBRATION_SAMPLES])]
    fill = medians(sample)
    sample = filled(sample, fill)
    quantiser = Quantiser.quantiles(sample, levels)
    encoder = Encoder.random(x.shape[1], even_segments(dim, levels), rng)
    if rule == "margin":
        encoder = encoder.calibrated(quantiser(sample))

    queries = np.empty((len(x), -(-dim // 64)), np.uint64)
    for batch in batches(len(x), max(x.shape[1], dim // 8)):
        _log.info("Encoding sample %s of %s", f"{batch.start + 1:,}", f"{len(x):,}")
        queries[batch] = encoder(quantiser(filled(x[batch], fill)))

    counters = []
    for number, task in enumerate(schema.tasks):
        _log.info("Learning task %d of %d", number + 1, len(schema.tasks))
        samples = queries[tasks == number], rows[tasks == number], len(task.labels), dim
        counters.append(rules.margin(*samples, rng) if rule == "margin" else rules.bundle(*samples))
    classifier = Classifier(encoder, superpose(rule, counters))
    return BinaryModel(schema, fill, rule, quantiser, classifier, tuple(counters))


def superpose(rule: str, counters: Sequence[Integers]) -> AssociativeMemory:
    """With `bundle`, a task's vote is its class vector; otherwise it is weighted by its counters."""
    return AssociativeMemory.superpose(
        [(np.sign if rule == "bundle" else rules.scaled)(c) for c in counters]
    )
