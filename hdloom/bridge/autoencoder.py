"""Training the feature extractor, as an autoencoder that also classifies."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hdloom.descent import minimise, seeded, shifted
from hdloom.golden.bits import Integers, Numbers
from hdloom.models.extractor import Extractor, as_images

_DROPOUTS = 0.2, 0.6
"""After each convolution. So much makes features that serve other data sets too."""
_DECODED_SHARE = 8
"""The decoder costs most, and learns easily, so it sees only one sample in this many."""


class Autoencoder(nn.Module):
    def __init__(self, colours: int) -> None:
        super().__init__()
        self.encode1, self.encode2 = nn.Conv2d(colours, 32, 3), nn.Conv2d(32, 64, 3)
        # A fully padded convolution is a transposed one.
        self.decode1 = nn.Conv2d(64, 32, 4, padding=3)
        self.decode2 = nn.Conv2d(32, colours, 3, padding=2)

    def encode(self, images: Tensor, dropout: float = 0) -> Tensor:
        maps = functional.max_pool2d(self.encode1(images), 2).relu()
        return functional.max_pool2d(self.encode2(functional.dropout(maps, dropout)), 2).relu()

    def decode(self, maps: Tensor) -> Tensor:
        maps = self.decode1(functional.interpolate(maps, scale_factor=2)).relu()
        images: Tensor = self.decode2(functional.interpolate(maps, scale_factor=2))
        return images


def train_extractor(
    x: Numbers, classes: Integers, shape: tuple[int, ...], *, epochs: int, seed: int
) -> Extractor:
    low, high = np.float32(x.min()), np.float32(max(float(x.max()), float(x.min()) + 1e-6))
    pixels = torch.from_numpy(as_images(x, shape)).sub_(float(low)).div_(float(high - low))
    targets = torch.from_numpy(classes.astype(np.int64))
    with seeded(seed):
        network = Autoencoder(pixels.shape[-1]).to(memory_format=torch.channels_last)
        features = network.encode(pixels[:1].permute(0, 3, 1, 2)).numel()
        head = nn.Linear(features, int(classes.max()) + 1)

        def loss(batch: Tensor) -> Tensor:
            images = pixels[batch]
            images[::2] = shifted(images[::2], 1)
            maps = network.encode(images := images.permute(0, 3, 1, 2), _DROPOUTS[0])
            guesses = head(functional.dropout(maps.permute(0, 2, 3, 1).flatten(1), _DROPOUTS[1]))
            copies = network.decode(maps[::_DECODED_SHARE])
            error = functional.mse_loss(copies, images[::_DECODED_SHARE])
            return functional.cross_entropy(guesses, targets[batch]) + 5 * error

        optimiser = torch.optim.AdamW(
            [*network.parameters(), *head.parameters()], 4e-3, weight_decay=0.05
        )
        minimise(loss, optimiser, samples=len(x), epochs=epochs, what="the feature extractor")
    weights = {name: value.contiguous().numpy() for name, value in network.state_dict().items()}
    return Extractor(shape, {"low": np.array([low]), "high": np.array([high]), **weights})
