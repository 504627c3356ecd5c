"""Self-distillation: a student learns from symbols that its teacher makes up."""

import logging
import math

import torch
from torch import Tensor

from hdloom.bridge.channels import Channels
from hdloom.descent import seeded
from hdloom.models.projection import SIGMAS

_log = logging.getLogger(__name__)

_CHUNK = 250


def distilled_symbols(teacher: Channels, *, count: int, steps: int) -> list[Tensor]:
    """`count` symbols for each block.

    The first block's are random, with the spread of real ones, and the teacher supplies the rest.
    With `steps`, it is the paper's method from there: the fused symbol is optimised until every
    channel's reverse-then-forward gives it back, and all blocks' symbols are its reverse images.
    """
    pairs, found = list(zip(teacher.forwards, teacher.reverses, strict=True)), []
    teacher.requires_grad_(False)
    for done, x in enumerate((torch.randn(count, teacher.dim) * math.pi / SIGMAS).split(_CHUNK)):
        _log.info("Distilling: %d%%", 100 * _CHUNK * done // count)
        fused = teacher.forwards[0](x).requires_grad_()
        optimiser = torch.optim.RMSprop([fused], 0.01, alpha=0.9, eps=1e-12)
        for _ in range(steps):
            optimiser.zero_grad()
            losses = [teacher.loss(forward(reverse(fused)), fused) for forward, reverse in pairs]
            torch.stack(losses).sum().backward()
            optimiser.step()
        images = [reverse(fused.detach()) for _, reverse in pairs]
        found.append(images if steps else [x, *images[1:]])
    teacher.requires_grad_(True)
    return [torch.cat(block) for block in zip(*found, strict=True)]


def student_of(teacher: Channels, *, count: int, steps: int, epochs: float, seed: int) -> Channels:
    """Train channels that start as the teacher did, on distilled symbols alone."""
    with seeded(seed):
        symbols = distilled_symbols(teacher, count=count, steps=steps)
    student = teacher.untrained()
    student.fit(
        lambda numbers: [x[numbers] for x in symbols], samples=count, epochs=epochs, seed=seed
    )
    return student
