"""The part of a model that turns windows of a signal into the features of a sample."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Dataset, check_size
from hdloom.data.missing import medians
from hdloom.data.signals import Signal, cut
from hdloom.errors import InputError
from hdloom.golden import raw
from hdloom.golden.bits import Bits, Integers, Numbers, batches
from hdloom.golden.front_ends import Bank, Counts, Extractor, Stats

KINDS: dict[str, type[Extractor]] = {"stats": Stats, "bank": Bank, "counts": Counts}

_HEADROOM = 4
_MOST_COPIED, _MOST_GAIN, _HISS_ROWS = 40_000, 2, 100_003
_NOISES_DB = -np.inf, -30, -42, -24, -54, -36, -27
"""Of the white noise in each copy of a sound, beside the median window."""


def scaling_for(rows: Numbers) -> NDArray[np.float64]:
    """Each channel's offset, and the power of two that leaves its usual values room to grow.

    For a channel that a chip could take as it is, both are whole, so that the chip can apply them.
    """
    some = rows[:: len(rows) // 100_000 + 1].astype(np.float64)
    sizes = np.nan_to_num(np.abs(some - (offsets := medians(some))))
    usual = np.quantile(sizes, 0.999, axis=0)
    usual = np.where(usual > 0, usual, sizes.max(axis=0))
    scales = np.ldexp(raw.FULL_SCALE / _HEADROOM, -np.frexp(usual)[1].clip(-900))
    return np.where(are_readings(rows), [offsets.round(), scales.clip(min=1)], [offsets, scales])


def are_readings(rows: Numbers) -> Bits:
    """For each column, whether its values are whole and fit in a reading."""
    some = np.nan_to_num(rows[:: len(rows) // 20_000 + 1])
    return np.asarray((raw.readings(some, np.array([0.0, 1.0])) == some).all(axis=0))


@dataclass(frozen=True)
class FrontEnd:
    """A window is cut into `frames` that end with it. A sample is the features of each, in turn."""

    extractor: Extractor
    scaling: NDArray[np.float64]
    """`(2, channels)`: a reading is (value − offset) × scale, rounded and saturated."""
    steps: int
    """Rows in a window."""
    frames: int
    relative: bool = False
    """Whether features are measured from the window's greatest, so that gain does not matter."""
    rate: int | None = None
    """Rows in a second, if it was trained on sound files."""
    quiet: int = 0
    """Readings that swing by less than this are silence, beside those of training."""
    bursts: bool = False
    """Whether each sound of training came and went, as a word does."""
    depth: ClassVar[int] = 36
    """If `relative`, the quarter octaves below the greatest at which all is equally quiet: 54 dB."""

    @property
    def kind(self) -> str:
        return next(name for name, kind in KINDS.items() if isinstance(self.extractor, kind))

    @property
    def channels(self) -> int:
        return int(self.scaling.shape[1])

    @property
    def rows(self) -> int:
        """In a frame."""
        return self.steps // self.frames

    @property
    def features(self) -> int:
        return self.frames * len(self.extractor) * self.channels

    def __str__(self) -> str:
        frames = f"each of {self.frames} frames" if self.frames > 1 else "one frame"
        gain = ", whatever the gain" * self.relative
        return f"{self.kind}: {self.extractor} in {frames} of {self.rows:,} rows{gain}"

    def readings(self, values: Numbers) -> Integers:
        """Values of `(..., channels)` as integers. A missing one reads 0."""
        return raw.readings(values, self.scaling)

    def __call__(self, rows: Numbers, starts: Integers) -> Integers:
        """The features of the windows of `rows` that begin at `starts`. No frame is done twice."""
        check_size(len(starts), self.features)
        firsts = starts[:, None] + np.arange(self.steps % self.frames, self.steps, self.rows)
        distinct, which = np.unique(firsts, return_inverse=True)
        found = np.empty((len(distinct), len(self.extractor), self.channels), np.int32)
        for batch in batches(len(distinct), 4 * self.channels * max(self.rows, 512)):
            frames = rows[distinct[batch, None] + np.arange(self.rows)]
            found[batch] = self.extractor(self.readings(frames))
        features = found[which].reshape(len(starts), -1)
        return raw.below_peak(features, self.depth) if self.relative else features

    def signal(self, data: Dataset, stride: int, *, training: bool) -> Signal:
        """A signal in any form, cut into this front end's windows."""
        if data.rate and self.rate and data.rate != self.rate:
            raise InputError(f"the model takes sound at {self.rate:,} Hz, not {data.rate:,} Hz")
        signal = cut(data, (self.steps, self.channels), stride, one_label=training)
        if self.rate and not data.rate and 0 < np.abs(signal.rows).max() <= 1:
            raise InputError("the model takes sound as 16-bit readings; multiply these by 32,768")
        return signal

    def shaped(self, data: Dataset, stride: int, *, training: bool) -> Dataset:
        """A signal in any form, as samples of features."""
        if data.framed:
            return data
        signal = self.signal(data, stride, training=training)
        x = self.augmented(signal, signal.starts) if training else self(signal.rows, signal.starts)
        windows = signal.windows[np.arange(len(x)) % len(signal.starts)]
        return replace(windows, x=x, sample_shape=(self.features,), framed=True)

    def augmented(self, signal: Signal, starts: Integers) -> Integers:
        """The windows' features. For sounds, shifted copies follow: louder or softer, and in noise."""
        x, rng = [self(signal.rows, starts)], np.random.default_rng(0)
        if signal.slack:
            some = signal.rows[starts[:: len(starts) // 200 + 1, None] + np.arange(self.steps)]
            usual = np.median(some.std(axis=1), axis=0)
            hiss = rng.standard_normal((_HISS_ROWS, self.channels))
            for decibels in _NOISES_DB[: max(0, _MOST_COPIED // len(starts) - 1)]:
                gained = replace(self, scaling=self.scaling * _MOST_GAIN ** rng.uniform(-1, 1))
                shifts = rng.integers(-signal.slack, signal.slack + 1, len(starts))
                noise = (hiss * usual * 10 ** (decibels / 20)).astype(np.float32)
                x.append(gained(signal.rows + np.resize(noise, signal.rows.shape), starts + shifts))
        return np.concatenate(x)
