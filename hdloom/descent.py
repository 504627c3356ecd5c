"""Gradient descent with PyTorch, for every rule that uses it."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_log = logging.getLogger(__name__)

_MIN_STEPS = 300


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def minimise(
    loss: Callable[[Tensor], Tensor],
    optimiser: torch.optim.Optimizer,
    *,
    samples: int,
    epochs: float,
    what: str,
    batch_size: int = 128,
    min_steps: int = _MIN_STEPS,
) -> None:
    """Minimise `loss` of shuffled batches of sample numbers, with a rate that falls to zero.

    A small data set gets more epochs than were asked for, to make up `min_steps`.
    """
    per_epoch = math.ceil(samples / batch_size)
    steps = max(min_steps, round(epochs * per_epoch))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, (1 + math.cos(math.pi * step / steps)) / 2)
    )
    for step in range(steps):
        if step % per_epoch == 0:
            _log.info("Training %s: %d%%", what, 100 * step // steps)
            batches = torch.randperm(samples).tensor_split(per_epoch)
        optimiser.zero_grad()
        loss(batches[step % per_epoch]).backward()
        optimiser.step()
        schedule.step()


def straight_through(value: Tensor, forward: Tensor) -> Tensor:
    """`forward`, with the gradient of `value`."""
    return value + (forward - value).detach()


def shifted(images: Tensor, pixels: int) -> Tensor:
    """Move each of `(samples, height, width, …)` by up to `pixels` each way, repeating its edges."""
    count, height, width = images.shape[:3]
    rows, columns = (
        (torch.arange(size) + torch.randint(-pixels, pixels + 1, (count, 1))).clamp(0, size - 1)
        for size in (height, width)
    )
    return images[torch.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]
