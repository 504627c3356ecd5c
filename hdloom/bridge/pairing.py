"""Which symbols of a Bridge network's blocks go together in training."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

import numpy as np

from hdloom.bridge.extractors import Fitted
from hdloom.data import names
from hdloom.data.dataset import Dataset
from hdloom.errors import InputError, listed
from hdloom.golden.bits import Floats, Integers
from hdloom.models.block import about_block, check_paired

_log = logging.getLogger(__name__)


def usable(blocks: Mapping[str, Dataset], *, by_label: bool) -> dict[str, Dataset]:
    """Each block's samples with their labels, without those that lack a measurement.

    Unless they are paired `by_label`, they must be as many, and share labels and recordings.
    """
    blanks = [data.blank() for data in blocks.values()]
    if by_label:
        _check_same_labels(blocks)
    else:
        blocks = _sharing_labels(blocks)
        blanks = [np.logical_or.reduce(blanks)] * len(blanks)
    if not (count := max(each.sum() for each in blanks)):
        return dict(blocks)
    _log.warning("Leaving out %d samples that have no measurement", count)
    return {
        name: blocks[name][~blank].checked() for name, blank in zip(blocks, blanks, strict=True)
    }


def _check_same_labels(blocks: Mapping[str, Dataset]) -> None:
    labels = {}
    for name, data in blocks.items():
        with about_block(name, among=len(blocks)):
            labels[name] = np.unique(data.require_labels())
    for one, other in permutations(labels, 2):
        if len(lacking := labels[other][names.find(labels[other], labels[one].tolist()) < 0]):
            raise InputError(
                f"the block {one!r} lacks the labels {listed(lacking.tolist())} of {other!r}"
            )


def _sharing_labels(blocks: Mapping[str, Dataset]) -> dict[str, Dataset]:
    try:
        lead = check_paired(blocks)
    except InputError as error:
        raise InputError(f"{error}; if they were not taken together, give --by-label") from None
    labels, recordings = lead.require_labels(), lead.recordings
    return {
        name: replace(data, labels=labels, recordings=recordings) for name, data in blocks.items()
    }


def paired(
    blocks: Mapping[str, Fitted], rng: np.random.Generator, *, by_label: bool
) -> tuple[list[Floats], Integers]:
    """As many symbols of each block, and the row of the label that goes with them.

    Each of the first block's gets a random one of every other's, of the same sample or label.
    """
    first, *others = blocks.values()
    if not by_label:
        check_paired({name: each.samples for name, each in blocks.items()})

    def rows(block: Fitted) -> Integers:
        found = names.find(block.samples.require_labels(), first.block.schema.labels)
        return np.resize(found, len(block.symbols))

    def keys(block: Fitted) -> Integers:
        return rows(block) if by_label else np.arange(len(block.symbols)) % len(block.samples)

    chosen = np.arange(max(len(each.symbols) for each in blocks.values())) % len(first.symbols)
    symbols = [first.symbols[chosen] if others else first.symbols]
    for name, other in zip([*blocks][1:], others, strict=True):
        order = np.argsort(own := keys(other), kind="stable")
        start, end = (
            own[order].searchsorted(keys(first)[chosen], side) for side in ("left", "right")
        )
        if (start == end).any():
            raise InputError(f"the block {name!r} has too few rows of some label for a window")
        symbols.append(other.symbols[order[rng.integers(start, end)]])
    return symbols, rows(first)[chosen]
