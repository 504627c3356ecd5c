"""A made-up alphabet, on which to train a feature extractor that has seen no real image."""

import numpy as np

from hdloom.data.dataset import Dataset

_SIDE, _GLYPHS, _COPIES, _STROKES, _POINTS = 28, 60, 500, 3, 40


def glyphs(seed: int = 0) -> Dataset:
    """Each glyph is two or three cubic Bézier strokes. Each copy has its own hand, slant and pen."""
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, _POINTS)[:, None]
    basis = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    pixels, images = np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2, []
    for _ in range(_GLYPHS):
        controls = rng.uniform(-1, 1, (rng.integers(2, _STROKES + 1), 4, 2))
        written = controls + rng.normal(0, 0.16, (_COPIES, *controls.shape))
        slant = np.eye(2) + rng.normal(0, 0.15, (_COPIES, 2, 2))
        points = (basis @ written).reshape(_COPIES, -1, 2) @ slant
        points -= points.mean(axis=1, keepdims=True)
        points *= rng.uniform(8, 11, (_COPIES, 1, 1)) / np.abs(points).max(
            axis=(1, 2), keepdims=True
        )
        down, across = np.moveaxis((points[..., None].astype(np.float32) - pixels) ** 2, 2, 0)
        distance = np.sqrt((down[..., :, None] + across[..., None, :]).min(axis=1))
        images.append((rng.uniform(1.2, 2.2, (_COPIES, 1, 1)) - distance).clip(0, 1))
    x = np.rint(255 * np.concatenate(images)).astype(np.uint8)
    labels, order = np.arange(_GLYPHS).repeat(_COPIES), rng.permutation(len(x))
    return Dataset.from_arrays(x[order], labels[order])
