"""Self-distillation: a student learns from symbols that its teacher makes up."""

import logging
import math

import torch
from torch import Tensor

from hdloom.bridge.channels import Channels
from hdloom.descent import seeded
from hdloom.models.block import Block
from hdloom.models.projection import SIGMAS

_log = logging.getLogger(__name__)

_CHUNK = 250
_NOISE = 0.3
"""Radians, for what a block's principal components leave out."""


def imagined_symbols(teacher: Channels, first: Block, count: int) -> list[Tensor]:
    """For each block. The `first`'s vary at random as its data did, and the teacher adds the rest."""
    projection = first.projection
    features = projection.typical(torch.randn(count, len(projection.components)).numpy())
    x = torch.from_numpy(projection.from_features(features)) + _NOISE * torch.randn(
        count, teacher.dim
    )
    with torch.no_grad():
        fused = teacher.forwards[0](x)
        return [x, *(reverse(fused) for reverse in teacher.reverses[1:])]


def optimised_symbols(teacher: Channels, count: int, steps: int) -> list[Tensor]:
    """For each block, by the paper's method: the reverse images of random fused symbols, each optimised
    until every channel's reverse-then-forward gives it back.

    Each starts as the fusion of a random input. Uniformly random phases are too far from any real symbol.
    """
    pairs, found = list(zip(teacher.forwards, teacher.reverses, strict=True)), []
    teacher.requires_grad_(False)
    starts = torch.randn(count, teacher.dim) * math.pi / SIGMAS
    for done, start in enumerate(starts.split(_CHUNK)):
        _log.info("Distilling: %d%%", 100 * _CHUNK * done // count)
        fused = teacher.forwards[0](start).requires_grad_()
        optimiser = torch.optim.RMSprop([fused], 0.01, alpha=0.9, eps=1e-12)
        for _ in range(steps):
            optimiser.zero_grad()
            losses = [teacher.loss(forward(reverse(fused)), fused) for forward, reverse in pairs]
            torch.stack(losses).sum().backward()
            optimiser.step()
        found.append([reverse(fused.detach()) for _, reverse in pairs])
    teacher.requires_grad_(True)
    return [torch.cat(block) for block in zip(*found, strict=True)]


def student_of(
    teacher: Channels, first: Block, *, count: int, steps: int, epochs: float, seed: int
) -> Channels:
    """Train channels that start as the teacher did, on distilled symbols alone."""
    with seeded(seed):
        symbols = (
            optimised_symbols(teacher, count, steps)
            if steps
            else imagined_symbols(teacher, first, count)
        )
    student = teacher.untrained()
    student.fit(
        lambda numbers: [x[numbers] for x in symbols], samples=count, epochs=epochs, seed=seed
    )
    return student
