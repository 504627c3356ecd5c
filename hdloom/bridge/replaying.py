"""Self-distillation, and continual learning with each kind of replay."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from hdloom.bridge.channels import Batch, Channels
from hdloom.descent import seeded

_log = logging.getLogger(__name__)

REPLAYS = ("none", "inputs", "fused", "unbundled", "means", "distilled")
DISTILLED_SYMBOLS, DISTILLING_STEPS = 5000, 60
_RATE = 0.1


def distil(channels: Channels, codes: Tensor, *, count: int, steps: int) -> list[Tensor]:
    """Each block's part of `count` fused symbols that every channel gives back unchanged.

    Each starts as random symbols fused with one of the label `codes`, so every class is found.
    """
    pairs = list(zip(channels.forwards, channels.reverses, strict=True))
    labels, found = codes[torch.arange(count) % len(codes)], []
    channels.requires_grad_(False)
    for done, part in enumerate(labels.split(250)):
        _log.info("Distilling: %d%%", 100 * 250 * done // count)
        fused = channels.fuse([*(_SPREAD * torch.randn_like(part) for _ in pairs[1:]), part])
        optimiser = torch.optim.Adam([fused.requires_grad_()], _RATE, eps=1e-12)
        for _ in range(steps):
            optimiser.zero_grad()
            losses = [channels.loss(forward(reverse(fused)), fused) for forward, reverse in pairs]
            torch.stack(losses).sum().backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        found.append([reverse(fused.detach()) for _, reverse in pairs])
    channels.requires_grad_(True)
    return [torch.cat(block) for block in zip(*found, strict=True)]


_SPREAD = 0.5


def student_of(
    teacher: Channels, codes: Tensor, *, count: int, steps: int, epochs: float, seed: int
) -> Channels:
    """Train channels that start as the teacher did, on distilled symbols alone."""
    with seeded(seed):
        symbols = distil(teacher, codes, count=count, steps=steps)
    student = teacher.untrained()
    student.fit(
        lambda numbers: [x[numbers] for x in symbols], samples=count, epochs=epochs, seed=seed
    )
    return student


@dataclass(frozen=True)
class _Pool:
    """Pairs of symbols to train on, and the class that each is taken to be."""

    x: Tensor
    labels: Tensor
    classes: Tensor

    def __add__(self, other: "_Pool") -> "_Pool":
        return _Pool(*map(torch.cat, zip(vars(self).values(), vars(other).values(), strict=True)))

    def balanced(self) -> Batch:
        """Batches in which every class is equally likely."""
        chances = (1 / self.classes.bincount()[self.classes].double()).cumsum(0)

        def batch(numbers: Tensor) -> list[Tensor]:
            drawn = torch.searchsorted(
                chances, chances[-1] * torch.rand(len(numbers), dtype=torch.double)
            )
            return [self.x[drawn], self.labels[drawn]]

        return batch


def learn_in_turn(
    channels: Channels,
    symbols: Tensor,
    classes: Tensor,
    codes: Tensor,
    tasks: Sequence[Sequence[int]],
    *,
    replay: str,
    epochs: float,
    seed: int = 0,
    distilled_symbols: int = DISTILLED_SYMBOLS,
    distilling_steps: int = DISTILLING_STEPS,
) -> Iterator[list[int]]:
    """Train two-block `channels` on each group of classes, and after each yield all seen so far.

    What is kept of earlier tasks depends on `replay`:

        none       nothing
        inputs     their symbols
        fused      their fused symbols, which the reverse networks turn back into inputs
        unbundled  the same, undone directly: find the nearest label code y, and x = 2h − y
        means      each class's mean symbol, which borrows its variety from the current task
        distilled  nothing; symbols are distilled from the channels when they are needed
    """
    if replay not in REPLAYS:
        raise ValueError(f"unknown replay {replay!r}; use {', '.join(REPLAYS)}")
    seen: list[int] = []
    kept: list[Tensor] = []

    def nearest(labels: Tensor) -> Tensor:
        return torch.tensor(seen)[channels.nearest(labels, codes[seen])]

    @torch.no_grad()
    def recalled(residuals: Tensor) -> _Pool:
        stored = torch.cat(kept)
        if replay == "means":
            old = torch.arange(len(residuals) * 2) % len(seen)
            borrowed = residuals[torch.randint(len(residuals), old.shape)]
            return _Pool(stored[old] + borrowed, codes[seen][old], torch.tensor(seen)[old])
        if replay == "inputs":
            old = torch.cat([classes[torch.isin(classes, torch.tensor(task))] for task in tasks])[
                : len(stored)
            ]
            return _Pool(stored, codes[old], old)
        if replay == "unbundled":
            old = nearest(stored)
            return _Pool(2 * stored - codes[old], codes[old], old)
        x, labels = (reverse(stored) for reverse in channels.reverses)
        return _Pool(x, labels, nearest(labels))

    for number, task in enumerate(tasks):
        members = torch.isin(classes, torch.tensor(task))
        pool = new = _Pool(symbols[members], codes[classes[members]], classes[members])
        means = torch.zeros_like(codes).index_reduce_(
            0, new.classes, new.x, "mean", include_self=False
        )
        with seeded(seed + number):
            if seen and replay == "distilled":
                x, labels = distil(
                    channels, codes[seen], count=distilled_symbols, steps=distilling_steps
                )
                pool += _Pool(x, labels, nearest(labels))
            elif seen and replay != "none":
                pool += recalled(new.x - means[new.classes])
        channels.fit(pool.balanced(), samples=len(new.x), epochs=epochs, seed=seed + number)

        seen += task
        if replay in ("fused", "unbundled"):
            kept.append(channels.fuse([new.x, new.labels]))
        elif replay in ("inputs", "means"):
            kept.append(new.x if replay == "inputs" else means[list(task)])
        yield list(seen)
