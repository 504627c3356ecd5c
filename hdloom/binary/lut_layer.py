"""Look-up tables whose contents and wiring are both trained by gradients."""

import numpy as np

from hdloom.binary import lut_kernels as kernels
from hdloom.binary.lut_kernels import ENTRIES, Bytes, Indices
from hdloom.golden.bits import Floats
from hdloom.golden.wired import PINS

_CANDIDATES, _REDRAWN, _NEWCOMER_RANK = 16, 2, 3
_ENTRY_RATE, _SCORE_RATE = 0.015, 0.01
_WIRING_EVERY, _DRAWS_EVERY = 4, 40
_LAST_DRAW, _LAST_WIRING = 0.6, 0.8
"""How far through training new candidates stop being drawn, and the wiring stops changing."""


class Parameter:
    """Real numbers that Adam trains, within ±`limit`, at a rate that falls to zero along a cosine."""

    def __init__(self, values: Floats, rate: float, limit: float = 1) -> None:
        self.values, self.gradients = values.astype(np.float32), np.zeros(values.shape, np.float32)
        self.moments = np.zeros((2, *values.shape), np.float32)
        self._rate, self._limit, self._steps = rate, float(limit), 0

    def descend(self, progress: float) -> None:
        """Take a step against `gradients`. `progress` runs from 0 to 1."""
        self._steps += 1
        rate = self._rate * (1 + np.cos(np.pi * progress)) / 2
        flat = self.values.ravel(), self.gradients.ravel(), self.moments.reshape(2, -1)
        kernels.adam(*flat, rate, self._steps, self._limit)


class LutLayer:
    """A table is 16 real numbers, and gives the sign of the one that its pins address.

    Each pin has some candidate inputs with a score each, and is joined to the best. Candidates are
    drawn from that table's row of `pools`.
    """

    def __init__(self, pools: Indices, batch: int, rng: np.random.Generator) -> None:
        self._pools, self._rng, self._steps = pools, rng, 0
        dim = len(pools)
        self._entries = Parameter(0.6 * rng.random((dim, ENTRIES), np.float32) - 0.3, _ENTRY_RATE)
        self._candidates = self._drawn(_CANDIDATES)
        scores = _SCORE_RATE * rng.random(self._candidates.shape, np.float32)
        self._scores = Parameter(scores, _SCORE_RATE, limit=1e9)
        self._addresses = np.empty((dim, batch), np.uint8)
        self._signs = np.empty((dim, batch), np.float32)
        self.pins = self._best()

    @property
    def tables(self) -> np.typing.NDArray[np.uint16]:
        """Each table as 16 bits."""
        return np.packbits(self._entries.values > 0, axis=1, bitorder="little").view("<u2")[:, 0]

    def forward(self, bits: Bytes) -> Floats:
        """From `(inputs, batch)` bits to `(dim, batch)` signs."""
        kernels.look_up(bits, self.pins, self._entries.values, self._addresses, self._signs)
        return self._signs

    def backward(self, bits: Bytes, errors: Floats, progress: float) -> None:
        """Learn from the last batch. The gradient of table j's sign is `errors[j % len(errors)]`."""
        self._steps += 1
        if progress < _LAST_WIRING and self._steps % _WIRING_EVERY == 0:
            slopes = (self._entries.values @ kernels.SENSITIVITIES).reshape(-1, PINS, ENTRIES)
            kernels.candidate_gradients(
                bits, self._addresses, errors, slopes, self._candidates, self._scores.gradients
            )
            self._scores.descend(progress)
            if progress < _LAST_DRAW and self._steps % _DRAWS_EVERY == 0:
                self._redraw()
            self.pins = self._best()
        kernels.entry_gradients(self._addresses, errors, self._entries.gradients)
        self._entries.descend(progress)

    def _drawn(self, count: int) -> Indices:
        dim, size = self._pools.shape
        places = self._rng.integers(size, size=(dim, PINS, count))
        return self._pools[np.arange(dim)[:, None, None], places]

    def _best(self) -> Indices:
        best = self._scores.values.argmax(axis=2, keepdims=True)
        return np.take_along_axis(self._candidates, best, axis=2)[..., 0]

    def _redraw(self) -> None:
        """Replace each pin's worst candidates. The new ones start low, and must earn their place."""
        scores = self._scores.values
        ranks = scores.argsort(axis=2)
        worst, level = ranks[..., :_REDRAWN], ranks[..., _NEWCOMER_RANK, None]
        np.put_along_axis(self._candidates, worst, self._drawn(_REDRAWN), axis=2)
        np.put_along_axis(scores, worst, np.take_along_axis(scores, level, axis=2), axis=2)
        np.put_along_axis(self._scores.moments[0], worst, 0, axis=2)
