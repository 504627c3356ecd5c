"""A Bridge network's channels in fixed point. Twin: `rtl.bridge`.

layer(x)[j] = bundle over i of x[i], with weights[j][i]
network(x)  = bind(x, layer2(layer1(x)))
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdloom.golden import phasor
from hdloom.golden.argmin import Match
from hdloom.golden.bits import Bits, Integers
from hdloom.golden.codebook import Codebook


class Precision(NamedTuple):
    """Bits in a phase, in an entry of the sine table, and in a weight."""

    phase: int = 4
    table: int = 4
    weight: int = 4


Network = tuple[Integers, Integers]
"""The weights of its two layers: `(hidden, dim)` and `(dim, hidden)`."""


def layer(symbols: Integers, weights: Integers, bits: Precision) -> Integers:
    """`phasor.weighted_bundle` for every symbol and neuron, as two exact matrix products."""
    largest = weights.shape[1] << bits.table + bits.weight - 2
    exact = np.float32 if largest < 1 << 24 else np.float64
    x, y = (
        part.astype(exact).take(symbols) @ weights.T.astype(exact)
        for part in phasor.table(bits.phase, bits.table)
    )
    sums = x.astype(np.int64), y.astype(np.int64)
    return phasor.angle_of_sum(
        *sums, bits=bits.phase, table_bits=bits.table, weight_bits=bits.weight
    ).phase


def network(symbols: Integers, weights: Network, bits: Precision) -> Integers:
    return phasor.bind(
        symbols, layer(layer(symbols, weights[0], bits), weights[1], bits), bits.phase
    )


def fuse(symbols: Integers, bits: int) -> phasor.Bundled:
    """Bundle the symbols of all blocks, along axis 0. Two need no trigonometry."""
    if len(symbols) == 2:
        return phasor.midpoint(symbols[0], symbols[1], bits)
    return phasor.weighted_bundle(symbols, 1, bits, weight_bits=2)


def present_blocks(absent: Integers | int, blocks: int, samples: int) -> Bits:
    """`(blocks, samples)`, from a bit for each block that is high where it is absent."""
    return np.asarray(np.broadcast_to(absent, samples) >> np.arange(blocks)[:, None] & 1 == 0)


def fuse_present(symbols: Integers, present: Bits, bits: int) -> Integers:
    """Bundle `(blocks, samples, dim)` phases. A lone block's are unchanged, and with none they are 0."""
    weights = present[..., None].astype(np.int8)
    return phasor.weighted_bundle(symbols, weights, bits, weight_bits=2).phase


class Trace(NamedTuple):
    """What each stage makes of each symbol."""

    fused: Integers
    decoded: Integers
    distances: Integers
    match: Match


@dataclass(frozen=True)
class Bridge:
    """The forward networks of some blocks, the reverse network of another, and the label codebook.

    A sample is a symbol from each of those blocks, end to end. Bit n of its `absent` leaves block n out.
    """

    forwards: tuple[Network, ...]
    reverse: Network
    codebook: Codebook
    bits: Precision

    def fused(self, symbols: Integers, absent: Integers | int = 0) -> Integers:
        """The bundle of what the forward networks make of the blocks that are present."""
        if len(self.forwards) == 1:
            return network(symbols, self.forwards[0], self.bits)
        each = np.stack(np.split(symbols, len(self.forwards), axis=1))
        present = present_blocks(absent, *each.shape[:2])
        for own, chosen, weights in zip(each, present, self.forwards, strict=True):
            own[chosen] = network(own[chosen], weights, self.bits)
        return fuse_present(each, present, self.bits.phase)

    def translate(self, symbols: Integers, absent: Integers | int = 0) -> tuple[Integers, Integers]:
        """The predicted fused symbols, and from them the other block's symbols."""
        fused = self.fused(symbols, absent)
        return fused, network(fused, self.reverse, self.bits)

    def classify(self, symbols: Integers, absent: Integers | int = 0) -> Trace:
        fused, decoded = self.translate(symbols, absent)
        distances = self.codebook.distances(decoded)
        return Trace(fused, decoded, distances, self.codebook.match(distances))
