"""Quantisation-aware fine-tuning of the networks that classify."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hdloom.bridge.channels import Symbols, angle, similarities, some
from hdloom.descent import minimise, seeded, straight_through
from hdloom.golden.bits import Floats, Integers
from hdloom.golden.bridge import Precision
from hdloom.models.weights import weight_steps

_SHARPNESS = 12
"""Turns similarities, which lie between −1 and 1, into logits."""


def fine_tune(
    layers: tuple[Floats, Floats],
    symbols: Sequence[Symbols],
    classes: Tensor,
    codes: Tensor,
    bits: Precision,
    *,
    epochs: float,
    jitter: float,
    seed: int,
) -> list[Integers]:
    """Whole-number weights that minimise the cross-entropy of the answer, whichever blocks are present.

    `layers` are the first and the second of each block's forward network, and of the label's reverse one.
    Training sees every rounding that the hardware makes, apart from the CORDIC's. So many
    radians of `jitter` are added to the symbols, so that the networks do not learn them by heart.
    """
    largest, amplitude = (1 << bits.weight - 1) - 1, (1 << bits.table - 1) - 1
    phase_step = 2 * math.pi / (1 << bits.phase)
    scaled = [
        torch.tensor(w / (weight_steps(w, bits.weight) * largest), requires_grad=True)
        for w in layers
    ]

    def rounded(value: Tensor, step: float) -> Tensor:
        return straight_through(value, (value.detach() / step).round_().mul_(step))

    def layer(phases: Tensor, weights: Tensor) -> Tensor:
        whole = rounded(weights, 1 / largest).T
        x, y = (rounded(part, 1 / amplitude) @ whole for part in (phases.cos(), phases.sin()))
        return rounded(angle(x, y), phase_step)

    def network(phases: Tensor, number: int) -> Tensor:
        return phases + layer(layer(phases, scaled[0][number]), scaled[1][number])

    def fused(each: Tensor) -> Tensor:
        """Of a random subset of the blocks, for each sample."""
        sets = torch.randint(1, 1 << len(each), (each.shape[1], 1))
        present = sets >> torch.arange(len(each))[:, None, None] & 1
        x, y = ((part * present).sum(0) for part in (each.cos(), each.sin()))
        return rounded(angle(x, y), phase_step)

    def loss(batch: Tensor) -> Tensor:
        for weights in scaled:
            weights.data.clamp_(-1, 1)
        noisy = (some(x, batch) + jitter * torch.randn(len(batch), codes.shape[1]) for x in symbols)
        each = [network(rounded(x, phase_step), number) for number, x in enumerate(noisy)]
        phases = network(fused(torch.stack(each)) if each[1:] else each[0], -1)
        logits = _SHARPNESS * similarities(phases, rounded(codes, phase_step))
        return functional.cross_entropy(logits, classes[batch])

    with seeded(seed):
        optimiser = torch.optim.Adam(scaled, 1e-2, fused=True)
        minimise(loss, optimiser, samples=len(classes), epochs=epochs, what="for fixed point")
    return [np.rint(w.detach().clamp(-1, 1).numpy() * largest).astype(np.int8) for w in scaled]
