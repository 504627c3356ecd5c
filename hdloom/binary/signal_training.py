"""Choosing a front end for a signal, and training a model behind it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hdloom.binary.leaks import Parts, parted_windows
from hdloom.binary.recipe import Recipe
from hdloom.binary.sample_training import train_on_samples
from hdloom.data.dataset import Dataset
from hdloom.data.sampling import HeldOut, rank_in_group
from hdloom.data.signals import EVENT_WINDOWS, Signal, cut
from hdloom.data.tasks import Split, TaskSamples, sort_into_tasks
from hdloom.data.windows import steps_as_cut
from hdloom.errors import InputError, check_range
from hdloom.golden.bits import Integers, Numbers
from hdloom.golden.front_ends import Bank, Counts, Stats
from hdloom.golden.listening import swings
from hdloom.models.binary import BinaryModel
from hdloom.models.front_end import KINDS, FrontEnd, scaling_for

_log = logging.getLogger(__name__)

MIN_STEPS, MAX_STEPS = 8, 1 << 15
"""Any sum over a window fits in 32 bits."""
_LEAST_ROWS = {"stats": 4, "bank": 32, "counts": 12}
"""In a frame."""
_MOST_FEATURES, _COUNTS_FEATURES, _LEAST_KERNELS = 1024, 128, 16
_STUDIED, _TRIALS, _TREES, _TYPICAL_ROWS = 4000, 6, 50, 50_000
_BURST_PARTS, _BURST_RATIO, _QUIET_SHARE, _FAINTEST = 8, 2, 1 / 4, 16
_WORTHWHILE = 0.003
"""The gain in accuracy for which a later, and so larger, candidate is chosen."""
_GAIN_FREE_ERRORS = 0.7
"""What the errors of a front end that ignores gain count for, on sound. The others also learn each
speaker's distance and microphone, which held-out files of the same speakers do not show up."""


def front_end_kind(data: Dataset, asked: str | None, ngram: int | None, window: int | None) -> str:
    """`auto`, `none` or one of `KINDS`: as `asked`, or as is usual for this data."""
    if asked not in (None, "auto", "none", *KINDS):
        raise InputError(f"unknown front end {asked!r}; use auto, none, {', '.join(KINDS)}")
    is_sequence = data.is_text or ngram is not None
    if data.rate and (is_sequence or asked == "none"):
        raise InputError("sound files need a front end, and so cannot have --ngram or none")
    if is_sequence and asked not in (None, "none"):
        raise InputError("--front-end does not apply to text, or with --ngram")
    usual = data.rate or (not is_sequence and (window or 0) >= MIN_STEPS)
    return asked or ("auto" if usual else "none")


def train_on_signals(
    data: Dataset,
    split: Split | None,
    recipe: Recipe,
    kind: str,
    *,
    window: int | None,
    stride: int | None,
    features: int | None,
) -> BinaryModel:
    shape = steps, channels = _window_shape(data, window)
    check_range("a front end's window", steps, MIN_STEPS, MAX_STEPS)
    is_free = stride is None and bool(data.rate)
    check_range("stride", stride := steps // 2 if stride is None else stride, 1, 1 << 30)
    signal, is_cut = cut(data, shape, stride, one_label=True), data.sample_shape != (channels,)
    placed = sort_into_tasks(signal.windows, split, target=recipe.heads.target)
    windows = _Windows(signal, placed, steps, None if is_cut else stride)
    candidates = _candidates(signal, steps, kind, data.rate, recipe.rng)
    best = _best(candidates, windows, recipe)
    model = windows.train(best.augmented(signal, windows.starts), recipe, features)
    if is_free and best.frames > 1:  # A sound is then heard at every frame, for little more work.
        stride = best.rows
    best = _knowing_silence(best, signal, data)
    layout = {"sample_shape": shape, "table": data.table, "stride": stride}
    if is_cut and data.table:  # Each row of the table is a whole window.
        layout["stride"] = None
    return replace(model, front_end=best, schema=model.schema.model_copy(update=layout))


def _knowing_silence(front: FrontEnd, signal: Signal, data: Dataset) -> FrontEnd:
    """The front end, with what a board needs to tell its events from the time between them."""

    def loudness(rows: Numbers) -> Integers:
        return swings(front.readings(rows), max(1, len(rows) // _BURST_PARTS))[1:]

    starts = signal.starts[:: len(signal.starts) // 500 + 1]
    peaks = [loudness(signal.rows[start : start + front.steps]).max() for start in starts]
    quiet = int(np.quantile(peaks, 0.05) * _QUIET_SHARE)
    sounds = list(data.x[:: len(data) // 500 + 1, 0]) if data.rate else []
    parts = [
        loudness(each) for each in sounds if _BURST_PARTS < len(each) <= EVENT_WINDOWS * front.steps
    ]
    # A short sound is an event if it swells and fades, or if the order of its frames tells.
    events = sum(front.frames > 1 or each.max() > _BURST_RATIO * each.min() for each in parts)
    bursts = 2 * events > len(sounds)
    return replace(
        front,
        quiet=min(quiet, _FAINTEST) if bursts and front.relative else quiet,
        bursts=bool(bursts),
    )


def _window_shape(data: Dataset, window: int | None) -> tuple[int, int]:
    """The steps and channels of a sample: as given, as it is, or enough for most of the sounds."""
    if len(data.sample_shape) > 2:
        raise InputError(f"a window is (steps, channels), and not {data.sample_shape}")
    if len(data.sample_shape) == 2:
        return steps_as_cut(data, window), data.sample_shape[1]
    if not data.rate:
        return (data.sample_shape[0], 1) if window is None else (window, data.sample_shape[0])
    lengths = [*map(len, data.x[:, 0])]
    if window is None:
        usual = min(np.quantile(lengths, 0.9), data.rate, MAX_STEPS)
        window = 1 << round(np.log2(usual))
    elif window > max(lengths):
        raise InputError(f"a window is {window:,} rows, and the longest sound has {max(lengths):,}")
    return window, data.sample_shape[0]


class _Windows(NamedTuple):
    """A signal's windows, sorted into tasks. The one feature of each is the row where it starts."""

    signal: Signal
    placed: TaskSamples
    steps: int
    stride: int | None
    """`None` if they came already cut."""

    @property
    def starts(self) -> Integers:
        return self.placed.x[:, 0].astype(np.int64)

    def train(self, x: Integers, recipe: Recipe, features: int | None = None) -> BinaryModel:
        """On the features of each window, and then perhaps those of copies."""
        samples = self.placed.at(np.arange(len(x)) % len(self.placed.x))
        schema = samples.schema.model_copy(update={"sample_shape": x.shape[1:]})
        return train_on_samples(samples._replace(schema=schema, x=x), recipe, features, self.parted)

    def parted(self, samples: TaskSamples, recipe: Recipe) -> Parts:
        """Hold out random recordings, or else the last windows. Their copies are only left unseen."""
        count, sources = len(self.placed.x), self.placed.sources
        plain, ranks = samples.at(np.arange(count)), -np.arange(count)
        if sources is not None:
            ranks += count * recipe.rng.permutation(sources.max() + 1)[sources]
        if self.stride is None:
            whole = self.signal.rows.reshape(len(self.signal.starts), -1)
            plain = plain._replace(x=whole[self.starts // self.steps])
        held, tainted = parted_windows(plain, ranks, self.steps, self.stride)
        held_alone = HeldOut(*(np.pad(each, (0, len(samples.x) - count)) for each in held))
        return Parts(held_alone, np.resize(held.chosen | tainted, len(samples.x)))


def _candidates(
    signal: Signal, steps: int, kind: str, rate: int | None, rng: np.random.Generator
) -> list[FrontEnd]:
    """Front ends of a `kind` that suit the window, with the most likely one first."""
    channels = signal.rows.shape[1]
    scaling = np.repeat([[0.0], [1.0]], channels, axis=1) if rate else scaling_for(signal.rows)
    plain = FrontEnd(Stats(1, np.zeros((0, channels), np.int16)), scaling, steps, 1, rate=rate)
    starts = rng.permutation(signal.starts)[: 1 + _TYPICAL_ROWS // steps]
    typical = plain.readings(signal.rows[starts[:, None] + np.arange(steps)])

    def stats() -> Iterator[FrontEnd]:
        for frames, marks in ((1, 11), (2, 3), (4, 0)):
            octaves = int(np.clip((steps // frames).bit_length() - 2, 1, 6))
            levels = np.quantile(typical, np.linspace(0, 1, marks + 2), axis=(0, 1))[1:-1]
            yield replace(plain, extractor=Stats(octaves, levels.astype(np.int16)), frames=frames)

    def banks() -> Iterator[FrontEnd]:
        even, widening = (Bank.spaced(16, widening=each) for each in (False, True))
        yield replace(plain, extractor=widening)
        yield replace(plain, extractor=even)
        for bands in (32, 64)[: steps // 128]:
            yield replace(plain, extractor=Bank.spaced(bands, widening=False))
        yield replace(plain, extractor=Bank.spaced(24, widening=True), frames=8, relative=True)

    def counts() -> Iterator[FrontEnd]:
        for frames in (1, 2)[: steps // _LEAST_ROWS["counts"]]:
            some = typical[:, : steps // frames]
            kernels = max(_LEAST_KERNELS, _COUNTS_FEATURES // (channels * frames))
            yield replace(plain, extractor=Counts.drawn(some, kernels, rng), frames=frames)

    makers = {"stats": stats, "bank": banks, "counts": counts}
    names = [kind] if kind != "auto" else ["bank", "stats"] if rate else list(makers)
    fitting = [each for name in names for each in makers[name]() if each.rows >= _LEAST_ROWS[name]]
    if not fitting:
        raise InputError(f"--front-end {kind} needs a window of at least {_LEAST_ROWS[kind]} rows")
    return [fitting[0], *(each for each in fitting[1:] if each.features <= _MOST_FEATURES)]


def _best(candidates: list[FrontEnd], windows: _Windows, recipe: Recipe) -> FrontEnd:
    """The one whose features tell most about held-out windows. With no labels, the first.

    Randomised trees judge that. Like a wired encoder they compare features with thresholds, and they
    are far quicker to train.
    """
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor  # Slow to import.

    if len(candidates) == 1 or recipe.heads.target not in ("class", "value"):
        return candidates[0]
    every = len(windows.placed.x) // _STUDIED + 1
    placed = windows.placed.only(rank_in_group(windows.placed.groups) % every == 0)
    windows = windows._replace(placed=placed, stride=windows.stride and windows.stride * every)
    rngs = (np.random.default_rng([recipe.seed, trial]) for trial in range(_TRIALS))
    partings = [windows.parted(placed, recipe._replace(rng=rng)) for rng in rngs]
    trials = [(~unseen, held.chosen) for held, unseen in partings if held.chosen.sum() > 1]
    trials = [(seen, held) for seen, held in trials if seen.any()]
    y = placed.groups if placed.values is None else placed.values
    kind = ExtraTreesClassifier if placed.values is None else ExtraTreesRegressor

    best, highest = candidates[0], -np.inf
    for candidate in candidates if trials else ():
        _log.info("Trying %s", candidate)
        x = np.column_stack([candidate(windows.signal.rows, windows.starts), placed.tasks])
        trees = kind(_TREES, max_features="sqrt", random_state=0)
        score = np.mean(
            [trees.fit(x[seen], y[seen]).score(x[held], y[held]) for seen, held in trials]
        )
        if candidate.rate and candidate.relative:
            score = 1 - (1 - score) * _GAIN_FREE_ERRORS
        if score > highest + _WORTHWHILE:
            best, highest = candidate, score
    return best
