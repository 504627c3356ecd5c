"""A signal in any of its forms, as one run of rows and the places where its windows start."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hdloom.data.dataset import Dataset
from hdloom.data.windows import window_starts
from hdloom.errors import InputError
from hdloom.golden.bits import Integers, Numbers

EVENT_WINDOWS = 4
"""A sound file that is no longer than so many windows holds one event."""
_SLACK_SHARE = 10


class Signal(NamedTuple):
    """No row is copied for each window that has it."""

    rows: Numbers
    """`(rows, channels)`."""
    windows: Dataset
    """The label, task and recording of each window. Its one feature is the row where it starts."""
    slack: int = 0
    """The rows by which a window can be moved either way, and still show the same thing."""

    @property
    def starts(self) -> Integers:
        return self.windows.x[:, 0]


def cut(data: Dataset, shape: tuple[int, int], stride: int, *, one_label: bool) -> Signal:
    """Windows of `(steps, channels)`: from sounds, from rows, or from samples that are windows."""
    steps, channels = shape
    found = tuple(size for size in data.sample_shape if size > 1)
    if data.rate and data.sample_shape == (channels,):
        return _of_sounds(data, steps, stride)
    if data.sample_shape == (channels,):
        starts = window_starts(data, steps, stride, one_label=one_label)
        return Signal(data.x, _starting(data[starts + steps // 2], starts))
    if not data.rate and found in (shape, (steps * channels,)):
        return Signal(data.x.reshape(-1, channels), _starting(data, steps * np.arange(len(data))))
    if len(data.sample_shape) > 1:
        raise InputError(f"the model takes samples of the shape {shape}, not {data.sample_shape}")
    raise InputError(f"the data has {data.sample_shape[0]} channels, and the model {channels}")


def _starting(windows: Dataset, starts: Integers) -> Dataset:
    return replace(windows, x=starts[:, None], sample_shape=(1,), table=None, rate=None)


def _of_sounds(sounds: Dataset, steps: int, stride: int) -> Signal:
    """One window around a short sound's loudest part, and one every `stride` in a long sound."""
    slack, pieces, starts, first = steps // _SLACK_SHARE, [], [], 0
    for sound in sounds.x[:, 0]:
        if len(sound) <= EVENT_WINDOWS * steps:
            around = _padded(sound, steps + slack)[_middle(sound, steps) + (steps + 1) // 2 :]
            pieces.append(around[: steps + 2 * slack].copy())
        else:
            pieces.append(_padded(sound, slack))
        starts.append(first + slack + np.arange(0, len(pieces[-1]) - 2 * slack - steps + 1, stride))
        first += len(pieces[-1])
    sources = np.repeat(np.arange(len(sounds)), [*map(len, starts)])
    return Signal(np.concatenate(pieces), _starting(sounds[sources], np.concatenate(starts)), slack)


def _padded(sound: Numbers, rows: int) -> Numbers:
    """With silence at both ends, at the sound's own level of rest."""
    return np.pad(sound, [(rows, rows), (0, 0)], mode="mean")


def _middle(sound: Numbers, steps: int) -> int:
    """The row that halves the energy of the loudest stretch of `steps` rows."""
    energy = np.pad(np.square(sound - sound.mean(axis=0)).sum(axis=1).cumsum(), (1, 0))
    steps = min(steps, len(sound))
    first = np.argmax(energy[steps:] - energy[:-steps])
    return int(np.searchsorted(energy, (energy[first] + energy[first + steps]) / 2))
