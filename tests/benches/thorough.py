"""The cores and the scenario on which planted bugs measure the bench."""

from dataclasses import replace

import numpy as np
from random_cores import binary_model, bridge_model, folded, text_model

from hdloom.golden.encoder import Encoder
from hdloom.rtl.ram import ADDRESS
from hdloom.sim.words import numbers, words
from hdloom.simulating import scenario

SAMPLES = 120


def with_encoder(model, **changes):
    encoder = replace(model.classifier.encoder, **changes)
    return replace(model, classifier=replace(model.classifier, encoder=encoder))


def thorough_designs():
    """Cores that between them use every kind of logic, each with a second model to load into it."""

    def pair(make, *folding):
        return tuple(folded(make(np.random.default_rng(seed)), *folding) for seed in (1, 2))

    def keyed(
        rng, classes
    ):  # Thresholds of every size, so that no count is always on one side of them.
        return with_encoder(
            binary_model(rng, 11, 4, 46, classes), thresholds=rng.integers(12, size=46)
        )

    def stored(rng):
        model = binary_model(rng, 8, 2, 45, [6])
        return with_encoder(model, ids=rng.random((45, 8)) < 0.5, thresholds=np.arange(45) // 5)

    row_counts = iter([[3, 5, 2], [4, 2, 5]])
    return {
        "keys and LFSR IDs": pair(lambda rng: keyed(rng, next(row_counts)), 2, 4, 4, 8, 2),
        "stored IDs": pair(stored, 3, 8, 5, 15, 2),
        "text": pair(lambda rng: text_model(rng, 9, 3, 44, [3, 3], "abcdefg"), 1, 1, 3, 6, 1),
        "bridge": pair(lambda rng: bridge_model(rng, 5, 4, (3, 3, 3)), 2, 2),
    }


def _inputs(design, rng):
    """Some are nearly blank, and some are as near to an ID, or as far from it, as can be."""
    inputs = design.random_inputs(SAMPLES, rng)
    top, encoder = inputs.max(), design.model.kind == "binary" and design.model.classifier.encoder
    inputs[:20] *= rng.random(inputs[:20].shape) < np.linspace(0, 1, 20)[:, None]
    inputs[20] = top
    if isinstance(encoder, Encoder):
        extremes = np.vstack([encoder.id_bits, ~encoder.id_bits])
        inputs[21 : 21 + len(extremes)] = top * extremes
    return rng.permutation(inputs)


def _load(design, rng):
    """The model, and then writes to memories and columns that are not there, which must do nothing."""
    load = {name: numbers(octets) for name, octets in design.load_words().items()}
    fields = range(ADDRESS["column"].offset, ADDRESS.size)
    strays = rng.choice(load["address"], 600)
    for _ in range(2):
        strays ^= 1 << rng.choice(fields, len(strays))
        strays = np.append(strays, rng.choice(load["address"], 600))
    strays = strays[~np.isin(strays >> fields[0], load["address"] >> fields[0])]
    noise = rng.integers(2**32, size=len(strays))
    return words(address=np.append(load["address"], strays), data=np.append(load["data"], noise))


def thorough_scenario(design, other):
    """For the core of `design`, with the model of `other` loaded over its own."""
    rng = np.random.default_rng(0)
    tasks = rng.integers(len(other.model.schema.tasks), size=SAMPLES)
    period = None if other.model.kind == "sequence" else other.cycles
    return replace(
        scenario(other, _inputs(other, rng), tasks), load=_load(other, rng), period=period
    )
