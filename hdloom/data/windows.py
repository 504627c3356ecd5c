"""From long recordings to samples of a fixed length."""

import logging
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hdloom.data.dataset import Dataset, check_size
from hdloom.errors import InputError, listed
from hdloom.golden.bits import Integers, Numbers

_log = logging.getLogger(__name__)


def windows(rows: Dataset, steps: int, stride: int, *, one_label: bool) -> Dataset:
    """A sample of `steps` rows at each of `window_starts`, with the label of the middle one."""
    starts = window_starts(rows, steps, stride, one_label=one_label)
    return with_rows(rows[starts + steps // 2], rows.x, starts, steps)


def with_rows(samples: Dataset, rows: Numbers, starts: Integers, steps: int) -> Dataset:
    """The `samples`, each now the window of `steps` rows from one of `starts`."""
    check_size(len(starts), steps * rows.shape[1])
    x = sliding_window_view(rows, steps, axis=0).swapaxes(1, 2)[starts]
    return replace(samples, x=x.reshape(len(x), -1), sample_shape=x.shape[1:])


def window_starts(rows: Dataset, steps: int, stride: int, *, one_label: bool) -> Integers:
    """Every `stride`-th row of each recording that has `steps` rows from there on.

    A recording ends wherever the recording or the task changes, or with `one_label`, the label.
    """
    if rows.table and not rows.table.signal:
        raise InputError("these rows are steps in time, so read the table with `signal=True`")
    marks = [rows.recordings, rows.tasks, rows.held, rows.labels if one_label else None]
    changes = [np.flatnonzero(mark[1:] != mark[:-1]) + 1 for mark in marks if mark is not None]
    edges = np.unique(np.concatenate([[0, len(rows)], *changes]))
    lengths = np.diff(edges)
    if lengths.max() < steps:
        same = " with one label" if one_label else ""
        raise InputError(
            f"a window is {steps} rows, and the longest recording{same} has {lengths.max()} together"
        )
    if (short := np.repeat(lengths < steps, lengths)).any():
        lost = [] if rows.labels is None else np.unique(rows.labels[short]).tolist()
        labels = f", labelled {listed(lost)}" if lost else ""
        _log.warning(
            "Leaving out %d rows in runs that are shorter than a window%s", short.sum(), labels
        )
    into = np.arange(len(rows)) - np.repeat(edges[:-1], lengths)
    return np.flatnonzero((into % stride == 0) & (into + steps <= np.repeat(lengths, lengths)))


def steps_as_cut(data: Dataset, window: int | None) -> int:
    """The rows in each of samples that came as windows. A `window` that was asked for must agree."""
    if window not in (None, steps := data.sample_shape[0]):
        raise InputError(f"these samples are already windows of {steps} rows, not {window}")
    return steps


def pieces(texts: Dataset, steps: int) -> Dataset:
    """Cut long texts into samples of `steps` characters. A short remainder is left out."""
    counts = np.maximum(1, (np.strings.str_len(texts.x[:, 0]) + steps // 2) // steps)
    cut = [
        [text[n * steps : (n + 1) * steps]]
        for text, count in zip(texts.x[:, 0].tolist(), counts.tolist(), strict=True)
        for n in range(count)
    ]
    sources = np.repeat(np.arange(len(texts)), counts)
    documents = np.unique(texts.x[:, 0], return_inverse=True)[1]  # Copies are one document.
    return replace(texts[sources], x=np.array(cut, texts.x.dtype), recordings=documents[sources])
