"""A Bridge network's channels in floating point, and their training on local losses."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from hdloom.descent import minimise, seeded
from hdloom.golden.bits import Floats

Batch = Callable[[Tensor], Sequence[Tensor]]
"""From sample numbers to each block's symbols. The label block is last."""


class _Angle(torch.autograd.Function):
    """atan2. Its gradient would explode near a zero sum, so the denominator has a floor."""

    @staticmethod
    def forward(context: Any, x: Tensor, y: Tensor) -> Tensor:
        context.save_for_backward(x, y)
        return torch.atan2(y, x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        x, y = context.saved_tensors
        power = torch.addcmul(x * x, y, y)
        scaled = gradients[0] / power.clamp_(min=0.05 * power.mean().item() + 1e-30)
        return -y * scaled, x * scaled


def angle(x: Tensor, y: Tensor) -> Tensor:
    result: Tensor = _Angle.apply(x, y)
    return result


def similarities(symbols: Tensor, codes: Tensor) -> Tensor:
    """The mean cosine between each symbol and each code."""
    return (symbols.cos() @ codes.cos().T + symbols.sin() @ codes.sin().T) / codes.shape[1]


class Network(nn.Module):
    """`bind(x, layer2(layer1(x)))`, where a layer is a weighted bundle."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.randn(hidden, dim) * math.sqrt(2 / (dim + hidden)))
        self.second = nn.Parameter(torch.randn(dim, hidden) * math.sqrt(2 / (dim + hidden)))

    def forward(self, symbols: Tensor) -> Tensor:
        phases = symbols
        for weights in (self.first, self.second):
            phases = angle(phases.cos() @ weights.T, phases.sin() @ weights.T)
        return symbols + phases


class Channels(nn.Module):
    """For each block, a network from its symbol to the fused symbol, and another back."""

    network: type[Network] = Network

    def __init__(self, blocks: int, dim: int, hidden: int, seed: int) -> None:
        super().__init__()
        self.dim, self.hidden, self.seed = dim, hidden, seed
        with seeded(seed):
            self.forwards = [self.network(dim, hidden) for _ in range(blocks)]
            self.reverses = [self.network(dim, hidden) for _ in range(blocks)]
        self._all = nn.ModuleList([*self.forwards, *self.reverses])

    @classmethod
    def restored(cls, first: Floats, second: Floats, seed: int) -> Self:
        """The inverse of `weights`."""
        channels = cls(len(first) // 2, first.shape[2], first.shape[1], seed)
        for n, network in enumerate([*channels.forwards, *channels.reverses]):
            network.load_state_dict(
                {"first": torch.tensor(first[n]), "second": torch.tensor(second[n])}
            )
        return channels

    def weights(self) -> tuple[Floats, Floats]:
        """All first layers and all second layers: the forward networks', then the reverse ones'."""
        networks = [*self.forwards, *self.reverses]
        first = np.stack([network.first.detach().numpy() for network in networks])
        return first, np.stack([network.second.detach().numpy() for network in networks])

    def untrained(self) -> Self:
        """Channels with the weights that these started from."""
        return type(self)(len(self.forwards), self.dim, self.hidden, self.seed)

    def fuse(self, symbols: Sequence[Tensor]) -> Tensor:
        stacked = torch.stack(list(symbols))
        return torch.atan2(stacked.sin().sum(0), stacked.cos().sum(0))

    def loss(self, got: Tensor, wanted: Tensor) -> Tensor:
        """One minus the similarity."""
        return 1 - (got - wanted).cos().mean()

    def nearest(self, symbols: Tensor, codes: Tensor) -> Tensor:
        return similarities(symbols, codes).argmax(1)

    def translate(self, symbols: Tensor, source: int, target: int) -> Tensor:
        translated: Tensor = self.reverses[target](self.forwards[source](symbols))
        return translated

    @torch.no_grad()
    def accuracy(self, symbols: Tensor, classes: Tensor, codes: Tensor) -> float:
        decoded = (self.translate(part, 0, -1) for part in symbols.split(1000))
        guesses = torch.cat([self.nearest(part, codes) for part in decoded])
        return (guesses == classes).float().mean().item()

    def fit(self, batch: Batch, *, samples: int, epochs: float, seed: int = 0) -> Floats:
        """Train every network on its own loss alone. Returns the losses, `(steps, networks)`."""
        history = []

        def loss(numbers: Tensor) -> Tensor:
            symbols = batch(numbers)
            fused = self.fuse(symbols)
            there = [
                self.loss(net(x), fused) for net, x in zip(self.forwards, symbols, strict=True)
            ]
            back = [self.loss(net(fused), x) for net, x in zip(self.reverses, symbols, strict=True)]
            losses = torch.stack(there + back)
            history.append(losses.tolist())
            return losses.mean()

        with seeded(seed):
            optimiser = torch.optim.Adam(self.parameters(), 2e-2, fused=True)
            minimise(loss, optimiser, samples=samples, epochs=epochs, what="the channels")
        return np.array(history, np.float32)


class Symbols(Protocol):
    """An array of them, or anything that is indexed as one is."""

    def __getitem__(self, numbers: Any, /) -> Any: ...


def some(symbols: Symbols, numbers: Tensor) -> Tensor:
    return torch.as_tensor(symbols[numbers.numpy()])


def stored(inputs: Iterable[Symbols], classes: Tensor, codes: Tensor, noise: float = 0) -> Batch:
    """Batches of stored symbols. `noise` is added to the label symbols, in radians."""
    inputs = list(inputs)

    def batch(numbers: Tensor) -> list[Tensor]:
        labels = codes[classes[numbers]]
        return [
            *(some(x, numbers) for x in inputs),
            labels + noise * torch.randn_like(labels) if noise else labels,
        ]

    return batch
