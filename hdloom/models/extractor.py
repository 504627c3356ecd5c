"""A trained convolutional autoencoder, run with NumPy. `autoencoder` trains it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hdloom.golden.bits import Floats, Numbers, batches


def as_images(x: Numbers, shape: tuple[int, ...]) -> Floats:
    """`(samples, height, width, colours)`, with the edges repeated up to a multiple of four."""
    images = x.reshape(len(x), *shape[:2], -1).astype(np.float32)
    return np.pad(images, [(0, 0), (0, -shape[0] % 4), (0, -shape[1] % 4), (0, 0)], mode="edge")


@dataclass(frozen=True)
class Extractor:
    shape: tuple[int, ...]
    weights: Mapping[str, Floats]
    """`low` and `high` of the pixels, and `NAME.weight` and `NAME.bias` of each convolution."""

    def encode(self, x: Numbers) -> Floats:
        """Two rounds of convolution, pooling and ReLU."""
        features = []
        low, high = self.weights["low"], self.weights["high"]
        for batch in batches(len(x), 128 * x.shape[1]):
            maps = (as_images(x[batch], self.shape) - low) / (high - low)
            for name in ("encode1", "encode2"):
                maps = self._convolve(maps, name)
                height, width = (size // 2 * 2 for size in maps.shape[1:3])
                maps = np.maximum(maps[:, 0:height:2, :width], maps[:, 1:height:2, :width])
                maps = np.maximum(np.maximum(maps[:, :, 0::2], maps[:, :, 1::2]), 0)
            features.append(maps.reshape(len(maps), -1))
        return np.concatenate(features)

    def decode(self, features: Floats) -> Floats:
        """Two rounds of ReLU, upsampling and transposed convolution."""
        height, width = (-(-size // 4) - 2 for size in self.shape[:2])
        maps = features.reshape(len(features), height, width, -1)
        for name in ("decode1", "decode2"):
            margin = self.weights[f"{name}.weight"].shape[-1] - 1
            maps = np.maximum(maps, 0).repeat(2, axis=1).repeat(2, axis=2)
            maps = self._convolve(
                np.pad(maps, [(0, 0), (margin,) * 2, (margin,) * 2, (0, 0)]), name
            )
        low, high = self.weights["low"], self.weights["high"]
        images = low + (high - low) * maps[:, : self.shape[0], : self.shape[1]].clip(0, 1)
        return np.asarray(images.reshape(len(images), -1), np.float32)

    def _convolve(self, maps: Floats, name: str) -> Floats:
        kernel = self.weights[f"{name}.weight"].transpose(2, 3, 1, 0)
        windows = np.lib.stride_tricks.sliding_window_view(maps, kernel.shape[:2], axis=(1, 2))
        result = np.tensordot(windows.transpose(0, 1, 2, 4, 5, 3), kernel, axes=3)
        result += self.weights[f"{name}.bias"]
        return np.asarray(result, np.float32)
