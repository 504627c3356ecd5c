"""What a Bridge network is compared with: the same shape without phasors, and a plain classifier."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hdloom.bridge.channels import Channels, Network
from hdloom.descent import minimise, seeded


class _RealNetwork(Network):
    """The output layer is linear, so that a reverse network can subtract."""

    def forward(self, symbols: Tensor) -> Tensor:
        return symbols + (symbols @ self.first.T).relu() @ self.second.T


class RealChannels(Channels):
    """Plain real sums take the place of bundling, and squared error that of similarity."""

    network = _RealNetwork

    def fuse(self, symbols: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(symbols)).sum(0)

    def loss(self, got: Tensor, wanted: Tensor) -> Tensor:
        return functional.mse_loss(got, wanted)

    def nearest(self, symbols: Tensor, codes: Tensor) -> Tensor:
        return torch.cdist(symbols, codes).argmin(1)


def conventional_classifier(
    features: Tensor, classes: Tensor, *, hidden: int, epochs: float, seed: int
) -> nn.Module:
    """One hidden layer on the extractor's features, trained end to end on cross-entropy."""
    with seeded(seed):
        network = nn.Sequential(
            nn.Dropout(0.3),
            nn.Linear(features.shape[1], hidden),
            nn.ReLU(),
            nn.Linear(hidden, int(classes.max()) + 1),
        )
        minimise(
            lambda batch: functional.cross_entropy(network(features[batch]), classes[batch]),
            torch.optim.Adam(network.parameters(), 2e-3),
            samples=len(features),
            epochs=epochs,
            what="a conventional classifier",
        )
    return network.eval()
