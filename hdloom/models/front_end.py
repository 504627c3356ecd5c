"""The part of a model that turns windows of a signal into the features of a sample."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Dataset, check_size
from hdloom.data.missing import medians
from hdloom.data.signals import Signal, cut
from hdloom.errors import InputError
from hdloom.golden.bits import Integers, Numbers, batches
from hdloom.golden.front_ends import READING_BITS, Bank, Counts, Extractor, Stats

KINDS: dict[str, type[Extractor]] = {"stats": Stats, "bank": Bank, "counts": Counts}

_FULL_SCALE = 1 << READING_BITS - 1
_HEADROOM = 4
_COPIES, _MOST_COPIED, _MOST_GAIN = 8, 40_000, 2


def scaling_for(rows: Numbers) -> NDArray[np.float64]:
    """Each channel's offset, and the power of two that leaves its usual values room to grow."""
    some = rows[:: len(rows) // 100_000 + 1].astype(np.float64)
    sizes = np.nan_to_num(np.abs(some - (offsets := medians(some))))
    usual = np.quantile(sizes, 0.999, axis=0)
    usual = np.where(usual > 0, usual, sizes.max(axis=0))
    return np.array([offsets, np.ldexp(_FULL_SCALE / _HEADROOM, -np.frexp(usual)[1].clip(-900))])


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
        offsets, scales = self.scaling
        with np.errstate(over="ignore"):
            scaled = np.nan_to_num(np.floor((values - offsets) * scales + 0.5))
        return np.asarray(scaled.clip(-_FULL_SCALE, _FULL_SCALE - 1), np.int16)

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
        if self.relative:
            features -= features.max(axis=1, keepdims=True)
            features.clip(min=-self.depth, out=features)
        return features

    def shaped(self, data: Dataset, stride: int, *, training: bool) -> Dataset:
        """A signal in any form, as samples of features."""
        if data.framed:
            return data
        if data.rate and self.rate and data.rate != self.rate:
            raise InputError(f"the model takes sound at {self.rate:,} Hz, not {data.rate:,} Hz")
        signal = cut(data, (self.steps, self.channels), stride, one_label=training)
        if self.rate and not data.rate and 0 < np.abs(signal.rows).max() <= 1:
            raise InputError("the model takes sound as 16-bit readings; multiply these by 32,768")
        x = self.augmented(signal, signal.starts) if training else self(signal.rows, signal.starts)
        windows = signal.windows[np.arange(len(x)) % len(signal.starts)]
        return replace(windows, x=x, sample_shape=(self.features,), framed=True)

    def augmented(self, signal: Signal, starts: Integers) -> Integers:
        """The windows' features. For sounds, those of shifted copies follow, louder or softer."""
        x, rng = [self(signal.rows, starts)], np.random.default_rng(0)
        for _ in range(min(_COPIES, _MOST_COPIED // len(starts)) - 1 if signal.slack else 0):
            gained = replace(self, scaling=self.scaling * _MOST_GAIN ** rng.uniform(-1, 1))
            shifts = rng.integers(-signal.slack, signal.slack + 1, len(starts))
            x.append(gained(signal.rows, starts + shifts))
        return np.concatenate(x)
