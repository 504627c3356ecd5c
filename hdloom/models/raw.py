"""A model's first steps in integers, for a chip that takes readings and does the host's share itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hdloom.data.missing import filled
from hdloom.data.signals import Signal
from hdloom.golden import raw
from hdloom.golden.bits import Integers, Numbers, batches
from hdloom.golden.front_ends import READING_BITS
from hdloom.golden.listening import Listener
from hdloom.golden.quantiser import Quantiser
from hdloom.models.front_end import FrontEnd
from hdloom.models.sensors import Sensor

_NO_CUT = 1e300
"""A cut point beyond this is that of a constant feature."""


class Span(NamedTuple):
    """A sliding window, in words."""

    size: int
    hop: int


class Feed(NamedTuple):
    """Some samples, as a core takes them."""

    inputs: Integers
    tasks: Integers
    wanted: Integers
    """The inputs whose results are the samples' answers. Any others only fill a window."""


@dataclass(frozen=True, eq=False)
class RawPath:
    """The chip takes `hop` rows of `channels` readings for each answer, which is that of the last
    `steps` rows. For a table both are 1, and a row is a sample.
    """

    steps: int
    hop: int
    scaling: NDArray[np.float64]
    """`(2, channels)`: the host's or the sensor's reading is (value − offset) × scale."""
    fill: NDArray[np.float64]
    """For each channel, what stands in for a missing value."""
    gain: Integers | None
    """`(2, channels)`, if the chip scales readings again for its front end: the same, but whole."""
    front_end: FrontEnd | None
    quantiser: Quantiser
    """With whole cut points. Without a front end, it is for one row."""
    blocks: tuple[RawPath, ...] = ()
    """For a Bridge network, the paths among which it shares out each row. They do all the work."""

    @classmethod
    def of(
        cls,
        quantiser: Quantiser,
        front_end: FrontEnd | None,
        *,
        steps: int,
        hop: int,
        fill: NDArray[np.float64],
        whole: NDArray[np.bool_],
        sensor: Sensor | None,
    ) -> Self:
        """Channels that were `whole` in training are taken as they are. Others fill the range."""
        channels = len(whole)
        cuts = quantiser.cuts[: None if front_end else len(quantiser.cuts) // steps]
        kept = np.arange(len(cuts)) if quantiser.kept is None else quantiser.kept
        full = front_end.scaling if front_end else _scaling_around(cuts, kept, channels)
        scaling = np.where(whole, [[0], [1]], _as_sensed(full, sensor) if sensor else full)
        if not front_end:
            with np.errstate(over="ignore"):
                cuts = (cuts - scaling[0, kept, None]) * scaling[1, kept, None]
            cuts = np.floor(cuts).clip(-raw.FULL_SCALE, raw.FULL_SCALE - 1)
            whole_cuts = Quantiser(cuts, quantiser.kept)
            return cls(steps, hop, scaling, fill[:channels], None, None, whole_cuts)
        gain = np.rint([(full[0] - scaling[0]) * scaling[1], full[1] / scaling[1]]).astype(np.int64)
        gain[1] = gain[1].clip(1, raw.FULL_SCALE)
        is_needed = (gain != [[0], [1]]).any()
        whole_cuts = Quantiser(np.floor(cuts), quantiser.kept)
        return cls(steps, hop, scaling, full[0], gain if is_needed else None, front_end, whole_cuts)

    @classmethod
    def joined(cls, blocks: Sequence[RawPath]) -> Self:
        """A path whose row is a whole sample of each of `blocks`, end to end."""
        scaling = np.hstack([np.tile(each.scaling, each.steps) for each in blocks])
        fill = np.hstack([np.tile(each.fill, each.steps) for each in blocks])
        return cls(1, 1, scaling, fill, None, None, Quantiser(np.empty((0, 1))), tuple(blocks))

    @property
    def channels(self) -> int:
        return len(self.fill)

    @property
    def slides(self) -> bool:
        """Whether it takes a signal, and not the rows of a table."""
        return (self.steps, self.hop) != (1, 1)

    @property
    def hops(self) -> int:
        """How many it takes to fill a window."""
        return math.ceil(self.steps / self.hop)

    @property
    def shares_frames(self) -> bool:
        """Whether every hop ends a frame, so that each frame need be worked out only once."""
        return bool(self.front_end and self.hop % self.front_end.rows == 0)

    @property
    def row_window(self) -> Span | None:
        """The window of readings that the chip keeps, if it needs one."""
        rows = self.front_end.rows * self.front_end.frames if self.front_end else self.steps
        if self.shares_frames or rows == self.hop:
            return None
        return Span(rows * self.channels, self.hop * self.channels)

    @property
    def feature_window(self) -> Span | None:
        """The window of the front end's features that the chip keeps, if it needs one."""
        if not (front := self.front_end):
            return None
        frames = self.hop // front.rows if self.shares_frames else front.frames
        span = Span(front.features, front.features // front.frames * frames)
        return span if front.relative or span.size != span.hop else None

    @property
    def listener(self) -> Listener:
        """What picks the windows to report, from readings that have had their `gain`."""
        front, hops = self.front_end, max(1, round(self.steps / self.hop))
        return Listener(self.hop, hops, *(front.quiet, front.bursts) if front else (0, False))

    def readings(self, values: Numbers) -> Integers:
        """Values of `(..., channels)`, as the chip takes them."""
        return raw.readings(filled(values, self.fill), self.scaling)

    def gained(self, readings: Integers) -> Integers:
        """`(rows, channels)`."""
        rows = readings.reshape(-1, self.channels)
        return rows if self.gain is None else raw.readings(rows, self.gain)

    def features(self, readings: Integers) -> Integers:
        """What the quantiser is given after each hop of these readings, starting from a reset."""
        words = self.gained(readings)
        if span := self.row_window:
            words = raw.sliding(words, *span)
        if front := self.front_end:
            words = front.extractor(words.reshape(-1, front.rows, self.channels))
        if span := self.feature_window:
            words = raw.sliding(words, *span)
        words = words.reshape(len(readings), -1)
        return raw.below_peak(words, front.depth) if front and front.relative else words

    def levels(self, features: Integers) -> Integers:
        rows = features if self.front_end else features.reshape(-1, self.channels)
        return self.quantiser(rows).reshape(len(features), -1)

    def windows(self, rows: Numbers, starts: Integers) -> Integers:
        """`(windows, hops, readings)`: all the hops that fill each of the windows at `starts`."""
        places = (starts + self.steps)[:, None] + np.arange(-self.hops * self.hop, 0)
        return self.readings(rows[places.clip(min=0)]).reshape(len(starts), self.hops, -1)

    def feeds(self, signal: Signal, tasks: Integers) -> Iterator[Feed]:
        """The hops that bring each window of a signal into the chip. Each feed starts afresh."""
        for batch in batches(len(tasks), 64 * self.hops * self.hop * self.channels):
            ends = signal.starts[batch] + self.steps
            follows = np.diff(ends, prepend=ends[0]) == self.hop
            counts = np.where(follows, 1, self.hops)
            owners, wanted = np.arange(len(ends)).repeat(counts), np.cumsum(counts) - 1
            lasts = ends[owners] - (wanted[owners] - np.arange(len(owners))) * self.hop
            rows = signal.rows[(lasts[:, None] + np.arange(-self.hop, 0)).clip(min=0)]
            yield Feed(self.readings(rows).reshape(len(rows), -1), tasks[batch][owners], wanted)


def _scaling_around(
    cuts: NDArray[np.float64], kept: Integers, channels: int
) -> NDArray[np.float64]:
    """Powers of two that spread each channel's cut points over up to half of a reading's range."""
    used = np.where(np.abs(cuts) < _NO_CUT, cuts, 0)
    low, high = used.min(axis=1), used.max(axis=1)
    reach = np.maximum(-low, high)
    is_far = (high > low) & (reach > 16 * (high - low))  # Then it is worth an offset.
    reach = np.where(is_far, high - low, np.where(reach > 0, reach, 1))
    scaling = np.repeat([[0.0], [1.0]], channels, axis=1)
    scaling[:, kept] = low * is_far, np.ldexp(raw.FULL_SCALE / 2, -np.frexp(reach)[1].clip(-900))
    return scaling


def _as_sensed(full: NDArray[np.float64], sensor: Sensor) -> NDArray[np.float64]:
    """A sensor's readings of real values: by its unit, or else with its range as the model's."""
    part, (offsets, scales) = sensor.part, full
    if not part.unit:
        scales = scales / (1 << READING_BITS - part.bits)
        return np.array([offsets - part.zero / scales, scales])
    return np.array([0 * offsets, np.full_like(scales, part.unit[1])])
