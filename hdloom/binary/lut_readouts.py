"""What follows a wired encoder in training: each turns the tables' signs into a loss's gradient."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.lut_kernels import Indices
from hdloom.binary.lut_layer import Parameter
from hdloom.data.tasks import TaskSamples
from hdloom.golden.bits import Floats, Integers, bipolar
from hdloom.golden.heads import Value
from hdloom.golden.task_key import task_key

_WIRED_TEMPERATURE, _RAM_TEMPERATURE = 0.55, 1.2
_ROW_RATE = 0.01
_SPREADS = 0.1
"""Standard deviations of a regression's target for each one of a count of random tables."""


class Readout(Protocol):
    value: Value | None
    """The head that turns its count into a number, if it is a regression."""

    def errors(self, signs: Floats, batch: Indices, progress: float) -> Floats:
        """The gradient of `(dim, batch)` signs, with fewer rows if they repeat. It learns as it goes."""

    def votes(self) -> Integers | None:
        """Signed votes for the bits of a memory in RAM, if it has one."""


class _Classes:
    """Cross-entropy over the classes of all tasks in turn, of which only a sample's own compete."""

    def __init__(self, samples: TaskSamples) -> None:
        counts = samples.schema.row_counts
        self.owners = np.repeat(np.arange(len(counts)), counts)
        self.starts = np.cumsum([0, *counts])
        self._tasks, self._wanted = samples.tasks, self.starts[samples.tasks] + samples.rows

    def errors(self, logits: Floats, batch: Indices) -> Floats:
        logits[self.owners[:, None] != self._tasks[batch]] = -np.inf
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        shares[self._wanted[batch], np.arange(len(batch))] -= 1
        return np.asarray(shares)


class WiredCounts:
    """The wired memory, in which a table that gives 1 counts against its class."""

    value: Value | None = None

    def __init__(self, samples: TaskSamples, dim: int) -> None:
        self._classes = _Classes(samples)
        self._scale = np.float32(-1 / _WIRED_TEMPERATURE / np.sqrt(dim / len(self._classes.owners)))

    def errors(self, signs: Floats, batch: Indices, progress: float) -> Floats:
        classes = len(self._classes.owners)
        whole = len(signs) - len(signs) % classes
        sums = signs[:whole].reshape(-1, classes, len(batch)).sum(axis=0)
        sums[: len(signs) - whole] += signs[whole:] + 1
        return -self._classes.errors(self._scale * sums, batch)

    def votes(self) -> None:
        return None


class KeyedRows:
    """The memory in RAM, with a real number behind each bit and straight-through gradients."""

    value: Value | None = None

    def __init__(self, samples: TaskSamples, dim: int, rng: np.random.Generator) -> None:
        self._classes = classes = _Classes(samples)
        self._which = np.arange(len(classes.owners)) - classes.starts[classes.owners]
        keys = [bipolar(~task_key(task, dim)) for task in range(len(samples.schema.tasks))]
        self._keys = np.array(keys, np.float32)[classes.owners]
        self._rows = Parameter(
            0.2 * rng.random((self._which.max() + 1, dim), np.float32) - 0.1, _ROW_RATE
        )
        self._sharing = np.equal.outer(range(self._which.max() + 1), self._which).astype(np.float32)
        self._scale = np.float32(1 / _RAM_TEMPERATURE / np.sqrt(dim))

    def errors(self, signs: Floats, batch: Indices, progress: float) -> Floats:
        weights = bipolar(self._rows.values > 0)[self._which] * self._keys
        errors = self._classes.errors(self._scale * (weights @ signs), batch)
        self._rows.gradients[:] = self._sharing @ (errors @ signs.T * self._keys)
        self._rows.descend(progress)
        return np.asarray(weights.T @ errors)

    def votes(self) -> Integers:
        rows = self._rows.values
        return np.asarray(bipolar(rows > 0) * np.ceil(32 * np.abs(rows)).clip(min=1), np.int64)


class FixedRows:
    """Sums that are not trained: a row of real weights for each class."""

    value: Value | None = None

    def __init__(self, samples: TaskSamples, weights: Floats) -> None:
        self._classes = _Classes(samples)
        self._weights = weights / np.linalg.norm(weights, axis=1, keepdims=True).clip(min=1)

    def errors(self, signs: Floats, batch: Indices, progress: float) -> Floats:
        errors = self._classes.errors(self._weights @ signs / _WIRED_TEMPERATURE, batch)
        return np.asarray(self._weights.T @ errors * np.float32(len(signs) ** 0.5))

    def votes(self) -> None:
        return None


class ScaledCount:
    """A regression: the count of the tables that give 1, scaled, and trained on its squared error."""

    def __init__(self, values: NDArray[np.float64], dim: int) -> None:
        scale = max(2 * _SPREADS * values.std() / np.sqrt(dim), 1.25 * np.ptp(values) / dim)
        middle = np.clip(
            values.mean(), values.max() - scale * dim / 2, values.min() + scale * dim / 2
        )
        self.value: Value | None = Value(float(middle - scale * dim / 2), float(scale))
        self._sums = (2 * (values - middle) / scale).astype(np.float32)

    def errors(self, signs: Floats, batch: Indices, progress: float) -> Floats:
        return np.asarray(
            (signs.sum(axis=0, keepdims=True) - self._sums[batch]) / len(signs) ** 0.5
        )

    def votes(self) -> None:
        return None
