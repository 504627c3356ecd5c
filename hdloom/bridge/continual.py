"""Continual learning: groups of classes in turn, with some kind of replay of the earlier ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hdloom.bridge.channels import Batch, Channels
from hdloom.bridge.distillation import optimised_symbols
from hdloom.descent import seeded

REPLAYS = {
    "none": "nothing is kept",
    "inputs": "every input symbol is kept",
    "fused": "fused symbols are kept, and the reverse networks turn them back",
    "unbundled": "fused symbols are kept, and undone: x = 2h − y for the nearest label code y",
    "means": "each class's mean symbol is kept, and borrows its variety from the current task",
    "distilled": "nothing is kept: as `means`, but the channels imagine each class's symbol",
    "optimised": "nothing is kept: the reverse images of optimised random symbols, as in the paper",
}


class _Pool(NamedTuple):
    """Pairs of symbols to train on, and the class that each is taken to be."""

    x: Tensor
    labels: Tensor
    classes: Tensor

    def joined(self, *others: _Pool) -> _Pool:
        return _Pool(*map(torch.cat, zip(self, *others, strict=True)))

    def balanced(self) -> Batch:
        """Batches in which every class is equally likely."""
        chances = (1 / self.classes.bincount()[self.classes].double()).cumsum(0)

        def batch(numbers: Tensor) -> list[Tensor]:
            drawn = torch.searchsorted(
                chances, chances[-1] * torch.rand(len(numbers), dtype=torch.double)
            )
            return [self.x[drawn], self.labels[drawn]]

        return batch


def _imagined_means(channels: Channels, codes: Tensor, current: Tensor) -> Tensor:
    """Each label's mean input symbol, unbundled from what the label's forward network predicts.

    Where a code is nearly opposite the inputs, its bundle is erratic. There the mean of the other
    classes, old and `current`, stands in.
    """
    unbundled = (2 * channels.forwards[-1](codes) - codes + math.pi) % math.tau - math.pi
    clear = codes.abs() < 0.7 * math.pi
    old = (unbundled * clear).sum(0) / clear.sum(0).clamp(min=1)
    return torch.where(clear, unbundled, (old + current) / 2)


def learn_in_turn(
    channels: Channels,
    symbols: Tensor,
    classes: Tensor,
    codes: Tensor,
    tasks: Sequence[Sequence[int]],
    *,
    replay: str,
    epochs: float,
    optimised: int = 5000,
    steps: int = 400,
    seed: int = 0,
) -> Iterator[Tensor]:
    """Train two-block `channels` on each group of classes, and after each yield all seen so far.

    The replay `optimised` makes so many symbols, each in so many `steps`.
    """
    if replay not in REPLAYS:
        raise ValueError(f"unknown replay {replay!r}; use {', '.join(REPLAYS)}")
    seen = torch.zeros(0, dtype=torch.long)
    means, pools, fused = torch.zeros_like(codes), list[_Pool](), list[Tensor]()

    @torch.no_grad()
    def recalled(new: _Pool) -> list[_Pool]:
        if replay in ("none", "inputs"):
            return pools
        if replay in ("means", "distilled"):
            centres, residuals = means.clone(), new.x - means[new.classes]
            if replay == "distilled":
                centres[seen] = _imagined_means(channels, codes[seen], new.x.mean(0))
            old = seen.repeat(len(residuals) // 2 + 1)
            borrowed = residuals[torch.randint(len(residuals), old.shape)]
            return [_Pool(centres[old] + borrowed, codes[old], old)]
        if replay == "unbundled":
            old = seen[channels.nearest(stored := torch.cat(fused), codes[seen])]
            return [_Pool(2 * stored - codes[old], codes[old], old)]
        if replay == "optimised":
            with torch.enable_grad():
                x, labels = optimised_symbols(channels, optimised, steps)
        else:
            x, labels = (reverse(torch.cat(fused)) for reverse in channels.reverses)
        return [_Pool(x, labels, seen[channels.nearest(labels, codes[seen])])]

    for number, task in enumerate(tasks):
        members = torch.isin(classes, torch.tensor(task))
        new = _Pool(symbols[members], codes[classes[members]], classes[members])
        for each in task:
            means[each] = new.x[new.classes == each].mean(0)
        with seeded(seed + number):
            pool = new.joined(*recalled(new)) if number else new
        channels.fit(pool.balanced(), samples=len(new.x), epochs=epochs, seed=seed + number)

        if replay == "inputs":
            pools.append(new)
        elif replay in ("fused", "unbundled"):
            fused.append(channels.fuse([new.x, new.labels]))
        yield (seen := torch.cat([seen, torch.tensor(task)]))
