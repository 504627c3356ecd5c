"""The host's share of a model, as tables for the C driver."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers
from hdloom.models.alphabet import Alphabet
from hdloom.models.binary import BinaryModel
from hdloom.models.front_end import FrontEnd
from hdloom.models.model import Model


@dataclass(frozen=True)
class HostTables:
    """What turns a sample into a core's inputs: an alphabet, or cut points."""

    alphabet: Alphabet | None = None
    cuts: NDArray[np.float64] | None = None
    """Each different row of cut points."""
    which_cuts: Integers | None = None
    """The row of `cuts` that each input uses."""
    sources: Integers | None = None
    """The feature that each input is made from."""
    names: tuple[str, ...] = ()
    """The names of the features, or of one row's, if they came from a table."""
    front_end: FrontEnd | None = None
    """What makes the features, if they are not the measurements themselves."""


def host_tables(model: Model) -> HostTables:
    """A Bridge model has none: its core's input is a symbol."""
    if not isinstance(model, BinaryModel):
        return HostTables()
    if isinstance(quantiser := model.quantiser, Alphabet):
        return HostTables(alphabet=quantiser)
    cuts, which = np.unique(np.nan_to_num(quantiser.cuts), axis=0, return_inverse=True)
    names = tuple(model.schema.table.feature_names if model.schema.table else ())
    sources = np.arange(len(which)) if quantiser.kept is None else quantiser.kept
    return HostTables(
        cuts=cuts, which_cuts=which, sources=sources, names=names, front_end=model.front_end
    )
