"""The cores and the scenario on which planted bugs measure the bench."""

from dataclasses import replace

import numpy as np
from random_cores import binary_model, bridge_model, folded, text_model

from hdloom.simulating import scenario


def thorough_designs():
    """Cores that between them use every kind of logic, each with a second model to load into it."""

    def pair(make, *folding):
        return tuple(folded(make(np.random.default_rng(seed)), *folding) for seed in (1, 2))

    def stored(rng):
        model = binary_model(rng, 8, 2, 15, [6])
        encoder = replace(model.classifier.encoder, ids=rng.random((15, 8)) < 0.5)
        return replace(model, classifier=replace(model.classifier, encoder=encoder))

    return {
        "keys and LFSR IDs": pair(
            lambda rng: binary_model(rng, 11, 4, 22, [3, 5, 2]), 2, 4, 3, 6, 2
        ),
        "stored IDs": pair(stored, 3, 8, 5, 15, 2),
        "text": pair(lambda rng: text_model(rng, 9, 3, 14, [3, 3], "abcdefg"), 1, 1, 3, 6, 1),
        "bridge": pair(lambda rng: bridge_model(rng, 5, 3, (3, 3, 3)), 2, 2),
    }


def thorough_scenario(design, other):
    """Many samples, some of them extreme, for a model that is loaded over the core's own."""
    rng = np.random.default_rng(0)
    inputs = other.random_inputs(60, rng)
    top = inputs.max()
    inputs[:2], inputs[2:4] = 0, top
    inputs[4:24] = np.where(
        rng.random(inputs[4:24].shape) < np.linspace(0, 1, 20)[:, None], 0, inputs[4:24]
    )
    tasks = rng.integers(len(other.model.schema.tasks), size=len(inputs))
    period = None if other.model.kind == "sequence" else other.cycles
    return replace(scenario(other, inputs, tasks), load=other.load_words(), period=period)
