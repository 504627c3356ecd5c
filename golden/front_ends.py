"""Front ends: from a frame of integer readings to a few features for each channel.

Each takes `(frames, rows, channels)` and gives `(frames, features, channels)`. Nothing is carried from
one frame to the next, so windows that overlap can share their frames.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers

READING_BITS = 16
"""Readings are signed."""
FRACTION_BITS = 14
"""Of a filter's coefficients."""
TAPS = 9

_MEL_WIDENING = 6.7
"""How much wider the last band is than the first, as on the mel scale up to 4 kHz."""


def quarter_octaves(sums: Integers) -> Integers:
    """About 4 log₂ of each: the place of its highest bit, and then the next two bits. 0 counts as 1."""
    mantissa, exponent = np.frexp(np.maximum(sums, 1))
    return np.asarray(4 * (exponent - 1) + (8 * mantissa).astype(np.int64) - 4)


@dataclass(frozen=True)
class Stats:
    """The sum, the least and the greatest; each octave's spread; and the readings above each mark.

    Octave k's spread is the summed distance from an average that starts at the first reading, and
    then moves 2⁻ᵏ of the way to each, rounded down. So octave 0 sums |Δx|.
    """

    octaves: int
    marks: NDArray[np.int16]
    """`(marks, channels)`."""

    def __len__(self) -> int:
        return 3 + self.octaves + len(self.marks)

    def __str__(self) -> str:
        return f"{len(self)} statistics"

    def __call__(self, frames: Integers) -> Integers:
        rows, shifts = frames.swapaxes(0, 1), np.arange(self.octaves)[:, None, None]
        averages = np.repeat(rows[:1], self.octaves, axis=0).astype(np.int64)
        sums = np.zeros_like(averages)
        for row in rows:
            sums += np.abs(gaps := row - averages)
            averages += gaps >> shifts
        above = ((rows > mark).sum(0) for mark in self.marks)
        return np.stack([rows.sum(0, np.int64), rows.min(0), rows.max(0), *sums, *above], axis=1)


@dataclass(frozen=True)
class Bank:
    """The loudness of each of some two-pole band-passes: Σ|y|, in quarter octaves.

        y[t] = x[t] − x[t − 2] + (a₁ y[t − 1] − a₂ y[t − 2] >> FRACTION_BITS)

    Before the frame, x is its first reading and y is zero.
    """

    coefficients: NDArray[np.int64]
    """`(bands, 2)`: a₁ and a₂."""

    @classmethod
    def spaced(cls, bands: int, *, widening: bool) -> Self:
        """Bands that meet at their half-power points, and cover all up to half the sample rate."""
        edges = np.linspace(0, 1, bands + 1)
        edges = (_MEL_WIDENING**edges - 1) / (_MEL_WIDENING - 1) if widening else edges
        centres, widths = np.pi * (edges[:-1] + edges[1:]) / 2, np.pi * np.diff(edges)
        a2 = (1 - np.tan(widths / 2)) / (1 + np.tan(widths / 2))
        real = np.column_stack([(1 + a2) * np.cos(centres), a2])
        return cls(np.rint(real * (1 << FRACTION_BITS)).astype(np.int64))

    def __len__(self) -> int:
        return len(self.coefficients)

    def __str__(self) -> str:
        first, last = self.coefficients[[0, -1], 1]
        return f"{len(self)} {'even' if first == last else 'widening'} bands"

    def peak(self, rows: int) -> int:
        """A bound on |y| in a frame of so many rows, whatever the readings."""
        a1, a2 = self.coefficients.T / (1 << FRACTION_BITS)
        ringing = [0 * a1, 0 * a1, 0 * a1 + 1]
        for _ in range(rows - 1):
            ringing.append(a1 * ringing[-1] - a2 * ringing[-2])
        by_readings = np.abs(np.subtract(ringing[2:], ringing[:-2])).sum(axis=0) * 2**READING_BITS
        by_rounding = np.abs(ringing).sum(axis=0)
        return int(np.ceil((by_readings + by_rounding).max()))

    def __call__(self, frames: Integers) -> Integers:
        rows = frames.swapaxes(0, 1).astype(np.int64, order="C")
        changes = rows - rows[np.maximum(np.arange(len(rows)) - 2, 0)]
        a1, a2 = self.coefficients.T[:, :, None, None]
        y1, y2, sums = np.zeros((3, len(self), *rows.shape[1:]), np.int64)
        for change in changes:
            y1, y2 = change + (a1 * y1 - a2 * y2 >> FRACTION_BITS), y1
            sums += np.abs(y1)
        return quarter_octaves(sums).swapaxes(0, 1)


@dataclass(frozen=True)
class Counts:
    """How often each of some kernels exceeds its bias, as in MiniRocket (Dempster and others, 2021).

    A kernel has nine taps, of which three weigh 2 and the others −1. Tap n reads the row that is
    n dilations back, and a kernel counts only where all of its taps are in the frame.
    """

    doubled: NDArray[np.bool_]
    """`(kernels, 9)`: which taps weigh 2."""
    dilations: NDArray[np.int64]
    biases: NDArray[np.int64]
    """`(kernels, channels)`."""

    @classmethod
    def drawn(cls, frames: Integers, kernels: int, rng: np.random.Generator) -> Self:
        """Random kernels that span at most two thirds of a frame. A bias is a quantile in `frames`."""
        _, rows, channels = frames.shape
        triples = np.resize(rng.permutation([*combinations(range(TAPS), 3)]), (kernels, 3))
        doubled = (triples[:, :, None] == np.arange(TAPS)).any(axis=1)
        widest = max(1, 2 * rows // (3 * (TAPS - 1)))
        dilations = np.rint(np.geomspace(1, widest, kernels)).astype(np.int64)
        blank = cls(doubled, dilations, np.zeros((kernels, channels), np.int64))
        biases = [
            np.quantile(blank._response(frames, n), rng.uniform(0.05, 0.95), axis=(0, 1))
            for n in range(kernels)
        ]
        return cls(doubled, dilations, np.floor(biases).astype(np.int64))

    def __len__(self) -> int:
        return len(self.dilations)

    def __str__(self) -> str:
        return f"{len(self)} kernels"

    def _response(self, frames: Integers, kernel: int) -> Integers:
        dilation = self.dilations[kernel]
        first, rows = (TAPS - 1) * dilation, frames.shape[1]
        response = np.zeros_like(frames[:, first:], np.int32)
        for tap, doubled in enumerate(self.doubled[kernel]):
            response += frames[:, first - tap * dilation : rows - tap * dilation] * np.int32(
                2 if doubled else -1
            )
        return response

    def __call__(self, frames: Integers) -> Integers:
        over = (self._response(frames, n) > bias for n, bias in enumerate(self.biases))
        return np.stack([each.sum(axis=1) for each in over], axis=1)


Extractor = Stats | Bank | Counts
