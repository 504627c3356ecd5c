"""Training a binary HDC model."""

import math
import operator
from dataclasses import replace

import numpy as np

from hdloom.binary.heads import Heads
from hdloom.binary.recipe import Recipe
from hdloom.binary.sample_training import train_on_samples
from hdloom.binary.sequence_training import train_on_sequences
from hdloom.binary.signal_training import front_end_kind, train_on_signals
from hdloom.data.dataset import Dataset
from hdloom.data.matching import rearranged
from hdloom.data.pictures import is_image
from hdloom.data.ranges import follows_rows
from hdloom.data.source import Data, read_data
from hdloom.data.tasks import Split, TaskSamples, sort_into_tasks
from hdloom.errors import InputError, check_range, check_seed, listed, require_torch
from hdloom.models.binary import BinaryModel
from hdloom.models.front_end import are_readings
from hdloom.models.rules import RULES, SIGNAL_RULE

MAX_DIM = 1 << 17


def train(
    data: Data,
    *,
    split: Split | None = None,
    validation: Data | None = None,
    rule: str | None = None,
    memory: str | None = None,
    dim: int | None = None,
    levels: int | None = None,
    features: int | None = None,
    shift: int | None = None,
    epochs: int | None = None,
    front_end: str | None = None,
    ngram: int | None = None,
    window: int | None = None,
    stride: int | None = None,
    reject: float | None = None,
    balanced: bool = False,
    one_class: bool = False,
    clusters: int | None = None,
    regress: bool = False,
    seed: int = 0,
) -> BinaryModel:
    """Train on a `Dataset`, or on anything that `read_data` reads.

    `split` makes a task of each group of labels. `dim` defaults to 2048, to 512 for the `learned`
    rule, and for `wired` to what does best on held-out samples. Those two rules alone take `epochs`,
    and `shift`: pixels by which to move images about. The `memory` after a wired encoder is `wired`
    or `ram`. `features` keeps only that many, the most telling ones, which makes the core smaller.

    A sample of text is `window` characters, and one of a signal is `window` rows from every `stride`.
    Sounds, and rows with a `window`, go through the `front_end` that does best on held-out samples,
    unless one is named: `stats`, `bank` or `counts`. With `ngram` they are sequences, as texts are.
    Samples of the shape `(steps, channels)` are windows if they are given one of those options.

    `reject` is the share of samples like these that the model may call `unknown`. `balanced` makes
    rare classes count as much as common ones. `one_class` and `clusters` need no labels, and
    `regress` takes numbers for them. `validation` is data to score on, in place of held-out samples.
    The `rule` is usually `margin`, but `bundle` for one class and `wired` for regression. Behind a
    front end it is usually `wired`, with 1536 dimensions and a memory in RAM.
    """
    (heads := Heads(reject, bool(balanced), bool(one_class), clusters, bool(regress))).check()
    needed = {"normal": ("bundle", "ram"), "value": ("wired", "wired")}.get(heads.target)
    if needed and (rule or needed[0], memory or needed[1]) != needed:
        option = "--regress" if regress else "--one-class"
        raise InputError(f"{option} needs --rule {needed[0]}, and its usual memory")
    rule = rule or (needed[0] if needed else None)
    check_range("dim", 1 if dim is None else operator.index(dim), 1, MAX_DIM)
    check_seed(seed)
    check_range("epochs", 1 if epochs is None else epochs, 1, 10_000)
    if rule:
        check_rule(rule, shift, epochs, memory)
    signal = bool(window or ngram)
    labelled = heads.target in ("class", "value")
    data = data if isinstance(data, Dataset) else read_data(data, signal=signal, labelled=labelled)
    if validation is not None:
        data = _with_validation(data, validation, signal=signal)
    data = data.checked()
    kind = front_end_kind(data, front_end, ngram, window)
    if rule is None and kind != "none":
        rule, memory, dim = SIGNAL_RULE[0], memory or SIGNAL_RULE[1], dim or SIGNAL_RULE[2]
    check_rule(rule := rule or "margin", shift, epochs, memory)
    usual = RULES[rule]
    size, memory = int(dim or usual.dim or 0), memory or usual.memories[0]
    recipe = Recipe(rule, size, levels, seed, np.random.default_rng(seed), 0, epochs, memory, heads)
    if kind != "none":
        if shift:
            raise InputError("--shift is for images, and not for a signal")
        model = train_on_signals(
            data, split, recipe, kind, window=window, stride=stride, features=features
        )
        return _knowing_inputs(model, data)
    if data.is_text or (ngram, window, stride) != (None, None, None):
        if features is not None:
            raise InputError("--features does not apply to sequences")
        model = train_on_sequences(data, split, recipe, ngram=ngram, window=window, stride=stride)
        return model if data.is_text else _knowing_inputs(model, data)

    samples = sort_into_tasks(data, split, target=heads.target)
    shape = samples.schema.sample_shape
    if shift and len(shape) < 2:
        raise InputError(f"--shift needs images, and these samples have the shape {shape}")
    shift = usual.image_shift * is_image(shape) if shift is None else shift
    check_range("shift", shift, 0, min(shape[:2]) // 2)
    model = train_on_samples(samples, recipe._replace(shift=shift), features)
    remarks = *model.remarks, *_about_counters(samples)
    return replace(model, remarks=remarks, whole=are_readings(data.x))


def _knowing_inputs(model: BinaryModel, signal: Dataset) -> BinaryModel:
    """The model of a signal, with a note of the channels that a chip can take as they are."""
    channels = math.prod(model.schema.sample_shape[1:])
    whole = np.ones(channels, bool) if signal.rate else are_readings(signal.x.reshape(-1, channels))
    return replace(model, whole=whole)


def _with_validation(data: Dataset, source: Data, *, signal: bool) -> Dataset:
    if not isinstance(source, Dataset):
        like, labelled = data.table or data.x.shape[1], data.labels is not None
        source = read_data(source, like=like, signal=signal, labelled=labelled, part="test")
    return data.with_validation(rearranged(source, data.table) if data.table else source)


def _about_counters(samples: TaskSamples) -> list[str]:
    """A remark if an array has features that follow its rows. A table's reader refuses those."""
    if samples.schema.table and not samples.schema.table.signal:
        return []
    if not (counters := samples.schema.feature_names(np.array([*map(follows_rows, samples.x.T)]))):
        return []
    return [
        f"The features {listed(counters)} only rise or only fall. If they count rows or keep time, "
        "drop them: the accuracy is then too high"
    ]


def check_rule(rule: str, shift: int | None, epochs: int | None, memory: str | None = None) -> None:
    """Refuse an unknown rule, or options that it does not take."""
    if rule not in RULES:
        raise InputError(f"unknown rule {rule!r}; use {', '.join(RULES)}")
    if memory not in (None, *RULES[rule].memories):
        raise InputError(f"with --rule {rule}, --memory is {' or '.join(RULES[rule].memories)}")
    if RULES[rule].needs_torch:
        require_torch(f"the {rule} rule")
    if (shift or epochs is not None) and not RULES[rule].trains_encoder:
        others = " or ".join(name for name, each in RULES.items() if each.trains_encoder)
        raise InputError(f"--shift and --epochs need --rule {others}")
