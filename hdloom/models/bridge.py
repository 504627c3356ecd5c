"""A trained Bridge network. Everything here runs on NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset
from hdloom.data.schema import Schema
from hdloom.data.source import Data
from hdloom.errors import InputError, as_input_error, check_range, listed
from hdloom.golden import bridge, phasor
from hdloom.golden.bits import Bits, Floats, Integers, Numbers, batches
from hdloom.golden.bridge import Precision
from hdloom.golden.codebook import Codebook
from hdloom.models.bit_projection import BitProjection
from hdloom.models.block import Block, about_block, check_paired, in_step
from hdloom.models.file import Stored, require_shapes
from hdloom.models.model import Model
from hdloom.models.reader import Input
from hdloom.models.weights import quantise

LABEL = "label"
"""The name of the last block."""


def check_precision(bits: Sequence[int]) -> Precision:
    if len(bits) != 3:
        raise InputError("bits are for phases, the table and weights, such as 4/4/4")
    for name, value, most in zip(Precision._fields, bits, (12, 12, 8), strict=True):
        check_range(f"{name} bits", value, 2, most)
    return Precision(*map(int, bits))


def _is_absent(samples: Numbers) -> Bits:
    return np.asarray(np.isnan(samples).all(axis=1))


@dataclass(frozen=True)
class BridgeModel(Model):
    """It classifies from any of its `sources`, or from the fusion of those that are present.

    Data is the first block's, or a mapping from the names of blocks. Once it is read, a sample is that
    of every source, end to end, and all NaN where one is absent. Bit n of the core's task is high if
    source n is absent. Networks are all the forward ones, then the reverse.
    """

    sources: dict[str, Block]
    """Every block but the label's."""
    codes: Floats
    """The symbol of each label, in radians."""
    weights: tuple[Floats, Floats]
    """The first and the second layer of every network, as local losses left them."""
    bits: Precision
    fixed: tuple[Integers, Integers]
    """The same in fixed point, after any fine-tuning. These are what is deployed."""
    seed: int
    route: tuple[int, int] = (0, -1)
    """The blocks from and to which a chip goes. It has every source's forward network, but if it
    goes from the label, that one's takes the first's place."""

    @property
    def kind(self) -> str:
        return "bridge"

    @property
    def dim(self) -> int:
        return int(self.codes.shape[1])

    @property
    def hidden(self) -> int:
        return int(self.fixed[0].shape[1])

    @property
    def blocks(self) -> list[str]:
        return [*self.sources, LABEL]

    @property
    def width(self) -> int:
        return max(self._ends[-1], len(self.sources) * self.dim)

    @property
    def example(self) -> NDArray[Any]:
        return np.hstack([block.fill for block in self.sources.values()])[None]

    @property
    def core_tasks(self) -> int:
        return (1 << len(self.sources)) - 1

    @property
    def _ends(self) -> list[int]:
        return [*accumulate(block.features for block in self.sources.values())]

    @cached_property
    def golden(self) -> bridge.Bridge:
        """The networks of the `route`. Those that were fine-tuned are only for classifying."""
        label = len(self.sources)
        source, target = (end % (label + 1) for end in self.route)

        def network(number: int) -> bridge.Network:
            first, second = (
                fixed[number] if target == label else quantise(real[number], self.bits.weight)
                for fixed, real in zip(self.fixed, self.weights, strict=True)
            )
            return first, second

        forwards = label if source == label else 0, *range(1, label)
        rows = phasor.from_radians(self.codes, self.bits.phase)
        codebook = Codebook(rows, self.bits.phase, self.bits.table)
        return bridge.Bridge(
            tuple(map(network, forwards)), network(label + 1 + target), codebook, self.bits
        )

    def bit_projections(self) -> list[BitProjection]:
        """Each source's. Raises `InputError` unless a chip can make every symbol."""
        found = []
        for name, block in self.sources.items():
            if not isinstance(projection := block.projection, BitProjection):
                cause = "a convolutional extractor" if projection.extractor else "real features"
                raise InputError(
                    f"the block {name!r} has {cause}, which cannot go on the chip; for --raw, train "
                    "with --extractor wired or thermometer"
                )
            found.append(projection)
        return found

    def block(self, name: str) -> Block:
        """A source, by name."""
        if self._position(name) == len(self.sources):
            raise InputError(f"the block {LABEL!r} takes no data; use {listed([*self.sources])}")
        return self.sources[name]

    def arranged(self, x: Input, *, labelled: bool, part: str) -> Dataset:
        if isinstance(x, Dataset) and x.framed and x.x.shape[1] == self._ends[-1]:
            return x
        if not (given := x if isinstance(x, Mapping) else {self.blocks[0]: x}):
            raise InputError(f"no block is present; give one or more of {listed([*self.sources])}")
        found: dict[str, Dataset] = {}
        for name, each in given.items():
            block = self.block(name)
            with about_block(name, among=len(self.sources)):
                found[name] = block.arranged(each, labelled=labelled, part=part)
        for name, each in in_step(found).items():
            with about_block(name, among=len(self.sources)):
                found[name] = self.sources[name].samples(each, labelled=labelled, part=part)
                self.sources[name].check_values(found[name])
        data = check_paired(found)
        if len(self.sources) > 1:
            kind = np.result_type(np.float32, *(each.x for each in found.values()))
            joined = np.full((len(data), self._ends[-1]), np.nan, kind)
            for name, own in zip(self.sources, self._parts(joined), strict=True):
                if name in found:
                    np.copyto(own, found[name].x, where=~found[name].blank()[:, None])
            data = replace(data, x=joined, sample_shape=joined.shape[1:], table=None)
        return replace(data, framed=True)

    def samples(self, x: Input, *, labelled: bool, part: str) -> Dataset:
        return self.arranged(x, labelled=labelled, part=part)

    def check_values(self, data: Dataset) -> None:
        """Each block has checked its own."""

    def _parts(self, x: Numbers) -> list[Numbers]:
        return np.split(x, self._ends[:-1], axis=1)

    def tasks_for_core(self, x: Numbers, tasks: Integers) -> Integers:
        absent = [*map(_is_absent, self._parts(x))]
        return np.asarray((1 << np.arange(len(absent))) @ absent)

    def routed(self, source: str, target: str) -> Self:
        """The same model, set to take symbols of the block `source` to those of `target`."""
        return replace(self, route=(self._position(source), self._position(target)))

    def at(self, bits: Sequence[int]) -> Self:
        """The same model in another precision, without any fine-tuning."""
        bits = check_precision(bits)
        first, second = (quantise(layers, bits.weight) for layers in self.weights)
        return replace(self, bits=bits, fixed=(first, second))

    def encode(self, block: str, values: ArrayLike | Data) -> Integers:
        """A block's symbols, `(samples, dim)` phases, from its inputs or labels."""
        if self._position(block) < len(self.sources):
            with about_block(block, among=len(self.sources)):
                data, _ = self.sources[block].read(values, None, labelled=False)
            return self.sources[block].encode(data.x, self.bits.phase)
        known, wanted = self.schema.tasks[0].labels, np.atleast_1d(np.asarray(values))
        if ((rows := names.find(wanted, known)) < 0).any():
            raise InputError(
                f"unknown label {listed(wanted[rows < 0].tolist())}; the model has {listed(known)}"
            )
        return self.golden.codebook.rows[rows]

    def decode(self, block: str, symbols: ArrayLike) -> NDArray[Any]:
        """The inputs or labels that a block's symbols stand for."""
        phases = self.check_symbols(symbols)
        if self._position(block) < len(self.sources):
            return self.sources[block].decode(phasor.to_radians(phases, self.bits.phase))
        rows = self.golden.codebook.distances(phases).argmin(axis=1)
        return self.labels(rows, np.zeros_like(rows))

    def alone(self, block: str, symbols: Integers) -> tuple[Integers, Integers]:
        """The core's inputs and tasks, for one block's symbols with every other source absent."""
        place, count = self._position(block) % len(self.sources), len(self.sources)
        around = place * self.dim, (count - 1 - place) * self.dim
        return np.pad(symbols, [(0, 0), around]), np.full(
            len(symbols), self.core_tasks ^ 1 << place
        )

    def translate(self, values: ArrayLike | Data, source: str, target: str) -> NDArray[Any]:
        """From one block's inputs, through the fused symbol, to another's."""
        inputs = self.alone(source, self.encode(source, values))
        return self.decode(target, self.routed(source, target).golden.translate(*inputs)[1])

    def check_symbols(self, symbols: ArrayLike) -> Integers:
        with as_input_error():
            phases = phasor.as_phases(symbols, self.bits.phase)
        if phases.ndim != 2 or phases.shape[1] != self.dim:
            raise InputError(
                f"symbols must have the shape (samples, {self.dim}), not {phases.shape}"
            )
        return phases

    def _position(self, block: str) -> int:
        if block not in self.blocks:
            raise InputError(f"unknown block {block!r}; the model has {listed(self.blocks)}")
        return self.blocks.index(block)

    def to_core(self, x: Numbers) -> Integers:
        symbols = np.zeros((len(x), len(self.sources), self.dim), np.int16)
        for n, (block, own) in enumerate(zip(self.sources.values(), self._parts(x), strict=True)):
            if (present := ~_is_absent(own)).any():
                symbols[present, n] = block.encode(own[present], self.bits.phase)
        return symbols.reshape(len(x), -1)

    def distances(self, inputs: Integers, tasks: Integers) -> Integers:
        small = batches(len(inputs), 64 * self.dim)  # The CORDIC makes many passes over each.
        found = (self.golden.classify(inputs[batch], tasks[batch]) for batch in small)
        return np.concatenate([each.distances for each in found])

    def dump(self) -> Stored:
        stored: Stored = {"blocks": [], "bits": list(self.bits), "seed": self.seed}
        for layer in range(2):
            stored |= {f"weights{layer}": self.weights[layer], f"fixed{layer}": self.fixed[layer]}
        for number, (name, block) in enumerate(self.sources.items()):
            entry, own = block.dump(number)
            stored["blocks"].append({"name": name} | entry)
            stored |= own
        return stored | {"codes": self.codes}

    @classmethod
    def restore(cls, schema: Schema, stored: Stored) -> Self:
        """The model that `dump` gave."""
        require_shapes(stored, codes=(schema.row_counts[0], stored["codes"].shape[-1]))
        entries = enumerate(stored["blocks"])
        return cls(
            schema,
            stored["fill"],
            {entry["name"]: Block.restore(schema, stored, number) for number, entry in entries},
            stored["codes"],
            (stored["weights0"], stored["weights1"]),
            check_precision(stored["bits"]),
            (stored["fixed0"], stored["fixed1"]),
            stored["seed"],
        )
