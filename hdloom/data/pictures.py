"""Which samples are images, and many of them as one picture."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_picture(shape: tuple[int, ...]) -> bool:
    """Height and width, then perhaps colours."""
    return len(shape) in (2, 3) and max(shape[2:], default=1) <= 4


def is_image(shape: tuple[int, ...]) -> bool:
    """A picture of at least 16 pixels a side, which is enough to pool twice or to move about."""
    return is_picture(shape) and min(shape[:2]) >= 16


def as_png(images: NDArray[Any], columns: int) -> bytes:
    """A grid of `(count, height, width[, colours])` images, scaled together, four pixels to one."""
    from matplotlib import image

    blanks = np.full((-len(images) % columns, *images.shape[1:]), images.min())
    images = np.concatenate([images, blanks])
    grid = images.reshape(-1, columns, *images.shape[1:]).swapaxes(1, 2)
    grid = grid.reshape(-1, columns * images.shape[2], *images.shape[3:])
    grid = ((grid - grid.min()) / (np.ptp(grid) or 1)).repeat(4, axis=0).repeat(4, axis=1)
    if grid.ndim == 3 and grid.shape[2] < 3:
        grid = grid[..., 0]
    image.imsave(file := io.BytesIO(), grid, cmap="gray", format="png")
    return file.getvalue()
