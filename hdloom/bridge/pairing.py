"""Which samples of a Bridge network's blocks go together in training."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdloom.bridge.extractors import Fitted
from hdloom.data import names
from hdloom.data.dataset import Dataset
from hdloom.data.source import Data, read_data
from hdloom.errors import InputError, listed
from hdloom.golden.bits import Bits, Floats, Integers
from hdloom.models.block import about_block, check_paired, in_step

_log = logging.getLogger(__name__)


def read_block(given: ArrayLike | Data, first: Dataset | None, *, signal: bool) -> Dataset:
    """A block's data. A later block's table may lack labels, and its columns have the `first`'s roles."""
    if not isinstance(given, str | os.PathLike):
        return given.checked() if isinstance(given, Dataset) else Dataset.from_arrays(given)
    plain = read_data(given, signal=signal, labelled=first is None)
    if first is None or not plain.table:
        return plain
    roles: dict[str, Any] = {}
    if like := first.table:
        own = {column.name for column in plain.table.features}
        columns = {"label": like.label, "task": like.task, "recording": like.recording}
        roles = {
            role: each.name
            for role, each in columns.items()
            if each and like.named and each.name in own
        }
        roles["ignore"] = [name for name, _ in like.dropped if like.named and name in own]
    with suppress(InputError):
        data = read_data(given, signal=signal, **roles)
        known = names.distinct(first.require_labels())
        if "label" in roles or (names.find(data.require_labels(), known) >= 0).all():
            return data
    return read_data(given, signal=signal, labelled=False, **roles)


def usable(blocks: Mapping[str, Dataset], *, by_label: bool) -> dict[str, Dataset]:
    """Each block's samples with their labels, without those that lack a measurement.

    Unless they are paired `by_label`, they must be as many, and share labels and recordings.
    """
    blanks = {name: data.blank() for name, data in blocks.items()}
    for name, blank in blanks.items():
        if blank.any():
            _log.warning("Leaving out %d samples in which %r has no measurement", blank.sum(), name)
    if not by_label:
        blocks = _sharing_labels(blocks)
        blanks = dict(zip(blanks, repeat(np.logical_or.reduce([*blanks.values()]))))
    kept = {
        name: _without(data, blanks[name]) if blanks[name].any() else data
        for name, data in blocks.items()
    }
    if len(blocks) > 1:
        _check_labels(kept, among=blocks)
    return kept


def _without(data: Dataset, blank: Bits) -> Dataset:
    """If its rows are steps in time, a new recording starts after each gap, so that no window spans one."""
    own = np.zeros(len(data)) if data.recordings is None else data.recordings
    return replace(data, recordings=np.cumsum(blank | (own != np.roll(own, 1))))[~blank].checked()


def _check_labels(blocks: Mapping[str, Dataset], *, among: Mapping[str, Dataset]) -> None:
    """Every block must have every label that is found `among` them."""
    labels = {}
    for name, data in among.items():
        with about_block(name, among=len(blocks)):
            labels[name] = np.unique(data.require_labels())
    for (name, data), wanted in product(blocks.items(), labels.values()):
        if len(lacking := wanted[names.find(wanted, names.distinct(data.require_labels())) < 0]):
            raise InputError(
                f"the block {name!r} has no whole sample of {listed(lacking.tolist())}"
            )


def _sharing_labels(blocks: Mapping[str, Dataset]) -> dict[str, Dataset]:
    try:
        lead = check_paired(blocks)
    except InputError as error:
        raise InputError(f"{error}; if they were not taken together, give --by-label") from None
    labels = lead.require_labels()
    return {name: replace(data, labels=labels) for name, data in in_step(blocks).items()}


@dataclass(frozen=True)
class Draws:
    """A block's symbol for each pairing: any of those from `start` up to `end` in `order`."""

    symbols: Floats
    order: Integers
    start: Integers
    end: Integers
    rng: np.random.Generator

    def __getitem__(self, pairings: Any) -> Floats:
        places = self.rng.integers(self.start[pairings], self.end[pairings])
        return np.asarray(self.symbols[self.order[places]])


def paired(
    blocks: Mapping[str, Fitted], rng: np.random.Generator, *, by_label: bool
) -> tuple[list[Draws], Integers]:
    """Each block's symbols, and the row of the label, for as many pairings as any block has symbols.

    Each of the first block's goes with a random one of every other's, of the same sample or label.
    """
    first = next(iter(blocks.values()))
    if not by_label:
        check_paired({name: each.samples for name, each in blocks.items()})

    def rows(block: Fitted) -> Integers:
        found = names.find(block.samples.require_labels(), first.block.schema.labels)
        return np.resize(found, len(block.symbols))

    def keys(block: Fitted) -> Integers:
        return rows(block) if by_label else np.arange(len(block.symbols)) % len(block.samples)

    chosen = np.arange(max(len(each.symbols) for each in blocks.values())) % len(first.symbols)
    draws = [Draws(first.symbols, np.arange(len(first.symbols)), chosen, chosen + 1, rng)]
    for name, other in [*blocks.items()][1:]:
        order, wanted = np.argsort(own := keys(other), kind="stable"), keys(first)[chosen]
        start, end = own[order].searchsorted(wanted), own[order].searchsorted(wanted, "right")
        if (start == end).any():
            raise InputError(f"the block {name!r} has too few rows of some label for a window")
        draws.append(Draws(other.symbols, order, start, end, rng))
    return draws, rows(first)[chosen]
