"""The host's share of a model, as tables for the C driver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.searching_design import SearchingDesign
from hdloom.binary.sequence_model import Alphabet
from hdloom.design import Design
from hdloom.golden.bits import Integers


@dataclass(frozen=True)
class HostTables:
    """The core takes `inputs` numbers, `beat` to a word, with each `row_length` on a new word."""

    inputs: int
    row_length: int
    beat: int
    alphabet: Alphabet | None = None
    cuts: NDArray[np.float64] | None = None
    """Each different row of cut points, and"""
    which_cuts: Integers | None = None
    """the one that each input uses."""
    sources: Integers | None = None
    """The feature that each input is made from."""
    names: tuple[str, ...] = ()
    """Of the features, or of one row's, if they came from a table."""


def host_tables(design: Design[Any]) -> HostTables:
    """A Bridge core has no tables: its input is a symbol, a phase to a word."""
    if not isinstance(design, SearchingDesign):
        return HostTables(design.beats, design.beats, 1)
    sizes = design.model.core_inputs, design.row_length, design.folding.beat
    if isinstance(quantiser := design.model.quantiser, Alphabet):
        return HostTables(*sizes, alphabet=quantiser)
    cuts, which = np.unique(np.nan_to_num(quantiser.cuts), axis=0, return_inverse=True)
    table = design.model.schema.table
    names = tuple(table.feature_names if table else ())
    sources = np.arange(len(which)) if quantiser.kept is None else quantiser.kept
    return HostTables(*sizes, cuts=cuts, which_cuts=which, sources=sources, names=names)
