"""From real weights to whole numbers. A neuron's scale is free, since an angle ignores it."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Floats


def weight_steps(weights: Floats, bits: int) -> Floats:
    """For each neuron (the last axis is its inputs), the step that best keeps its direction."""
    largest = (1 << bits - 1) - 1
    widest = np.abs(weights).max(axis=-1, keepdims=True).clip(min=1e-20) / largest
    steps = widest * np.linspace(0.2, 1, 17, dtype=np.float32).reshape(-1, *[1] * weights.ndim)

    def alignment(step: Floats) -> Floats:
        whole = np.rint(weights / step).clip(-largest, largest)
        length = np.linalg.norm(whole, axis=-1, keepdims=True).clip(min=1)
        return np.asarray((whole * weights).sum(axis=-1, keepdims=True) / length)

    best = np.argmax([alignment(step) for step in steps], axis=0)
    return np.asarray(np.take_along_axis(steps, best[None], axis=0)[0])


def quantise(weights: Floats, bits: int) -> NDArray[np.int8]:
    """Symmetric about zero, so that two bits are ternary."""
    largest = (1 << bits - 1) - 1
    whole = np.rint(weights / weight_steps(weights, bits))
    return np.asarray(whole.clip(-largest, largest), np.int8)
