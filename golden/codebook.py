"""Nearest-codebook search. Twin: `rtl.codebook`."""

from dataclasses import dataclass

import numpy as np

from hdloom.golden import argmin, phasor
from hdloom.golden.bits import Integers


@dataclass(frozen=True)
class Codebook:
    """A distance is how far the similarity falls short of that of equal symbols."""

    rows: Integers
    """`(rows, dim)` phases."""
    bits: int
    table_bits: int

    @property
    def _perfect(self) -> int:
        return int(self.rows.shape[1]) * ((1 << self.table_bits - 1) - 1)

    def distances(self, symbols: Integers) -> Integers:
        """`(symbols, rows)`."""
        each = [
            phasor.similarity(symbols, row, self.bits, table_bits=self.table_bits)
            for row in self.rows
        ]
        return self._perfect - np.stack(each, axis=1)

    def match(self, distances: Integers) -> argmin.Match:
        return argmin.match(distances, absent=2 * self._perfect + 1)
