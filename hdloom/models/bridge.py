"""A trained Bridge network. Everything here runs on NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset
from hdloom.data.matching import rearranged
from hdloom.data.missing import filled
from hdloom.data.schema import Schema
from hdloom.errors import InputError, as_input_error, check_range, listed
from hdloom.golden import bridge, phasor
from hdloom.golden.bits import Floats, Integers, Numbers, batches
from hdloom.golden.bridge import Precision
from hdloom.golden.codebook import Codebook
from hdloom.models.extractor import Extractor
from hdloom.models.file import Stored, require_shapes
from hdloom.models.model import Model
from hdloom.models.projection import Projection
from hdloom.models.weights import quantise

LABEL = "label"
"""The name of the last block."""


def check_precision(bits: Sequence[int]) -> Precision:
    if len(bits) != 3:
        raise InputError("bits are for phases, the table and weights, such as 4/4/4")
    for name, value, most in zip(Precision._fields, bits, (12, 12, 8), strict=True):
        check_range(f"{name} bits", value, 2, most)
    return Precision(*map(int, bits))


@dataclass(frozen=True)
class BridgeModel(Model):
    """It classifies the first block's input. Networks are all the forward ones, then the reverse."""

    projections: dict[str, Projection]
    """For each block but the label's."""
    codes: Floats
    """The symbol of each label, in radians."""
    weights: tuple[Floats, Floats]
    """The first and the second layer of every network, as local losses left them."""
    bits: Precision
    fixed: tuple[Integers, Integers]
    """The same in fixed point, after any fine-tuning. These are what is deployed."""
    seed: int
    route: tuple[int, int] = (0, -1)
    """The blocks whose forward and reverse networks go on a chip."""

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
        return [*self.projections, LABEL]

    @cached_property
    def golden(self) -> bridge.Bridge:
        """The networks of the `route`."""
        count, (first, second) = len(self.blocks), self.fixed
        forward, reverse = self.route[0] % count, count + self.route[1] % count
        codebook = Codebook(
            phasor.from_radians(self.codes, self.bits.phase), self.bits.phase, self.bits.table
        )
        return bridge.Bridge(
            (first[forward], second[forward]),
            (first[reverse], second[reverse]),
            codebook,
            self.bits,
        )

    def routed(self, source: str, target: str) -> Self:
        """The same model, set to take symbols of the block `source` to those of `target`."""
        return replace(self, route=(self._position(source), self._position(target)))

    def at(self, bits: Sequence[int]) -> Self:
        """The same model in another precision, without any fine-tuning."""
        bits = check_precision(bits)
        first, second = (quantise(layers, bits.weight) for layers in self.weights)
        return replace(self, bits=bits, fixed=(first, second))

    def encode(self, block: str, values: ArrayLike) -> Integers:
        """A block's symbols, `(samples, dim)` phases, from its inputs or labels."""
        if self._position(block) == len(self.projections):
            known, wanted = self.schema.tasks[0].labels, np.atleast_1d(values)
            if ((rows := names.find(wanted, known)) < 0).any():
                raise InputError(
                    f"unknown label {listed(wanted[rows < 0].tolist())}; the model has {listed(known)}"
                )
            return self.golden.codebook.rows[rows]
        data, projection = Dataset.from_arrays(values), self.projections[block]
        table = self.schema.table if block == self.blocks[0] else None
        x = (rearranged(data, table) if table else data).x
        if x.shape[1] != projection.features:
            raise InputError(
                f"the block {block!r} takes {projection.features} features, not {x.shape[1]}"
            )
        x = filled(x, self.fill) if block == self.blocks[0] else finite(block, x)
        return phasor.from_radians(projection.encode(x), self.bits.phase)

    def decode(self, block: str, symbols: ArrayLike) -> NDArray[Any]:
        """The inputs or labels that a block's symbols stand for."""
        phases = self.check_symbols(symbols)
        if self._position(block) == len(self.projections):
            rows = self.golden.codebook.distances(phases).argmin(axis=1)
            return self.labels(rows, np.zeros_like(rows))
        projection = self.projections[block]
        values = projection.decode(phasor.to_radians(phases, self.bits.phase))
        return values.reshape(
            len(values), *(projection.extractor.shape if projection.extractor else [-1])
        )

    def translate(self, values: ArrayLike, source: str, target: str) -> NDArray[Any]:
        """From one block's inputs, through the fused symbol, to another's."""
        _, symbols = self.routed(source, target).golden.translate(self.encode(source, values))
        return self.decode(target, symbols)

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
        return self.encode(self.blocks[0], x)

    def distances(self, inputs: Integers, tasks: Integers) -> Integers:
        small = batches(len(inputs), 64 * self.dim)  # The CORDIC makes many passes over each.
        return np.concatenate([self.golden.classify(inputs[batch]).distances for batch in small])

    def dump(self) -> Stored:
        arrays: dict[str, Any] = {"codes": self.codes}
        for layer in range(2):
            arrays |= {f"weights{layer}": self.weights[layer], f"fixed{layer}": self.fixed[layer]}
        blocks = []
        for number, (name, projection) in enumerate(self.projections.items()):
            extractor = projection.extractor
            image = extractor and list(extractor.shape)
            blocks.append({"name": name, "seed": projection.seed, "image": image})
            for part in ("centre", "scale", "sigma", "components"):
                arrays[f"block{number}.{part}"] = getattr(projection, part)
            for part, array in extractor.weights.items() if extractor else ():
                arrays[f"extractor{number}.{part}"] = array
        return {"blocks": blocks, "bits": list(self.bits), "seed": self.seed} | arrays

    @classmethod
    def restore(cls, schema: Schema, stored: Stored) -> Self:
        """The model that `dump` gave."""

        def under(prefix: str) -> dict[str, Any]:
            return {
                name.removeprefix(prefix): a
                for name, a in stored.items()
                if name.startswith(prefix)
            }

        require_shapes(stored, codes=(schema.row_counts[0], stored["codes"].shape[-1]))
        projections = {}
        for number, block in enumerate(stored["blocks"]):
            image, parts = block["image"], under(f"block{number}.")
            extractor = image and Extractor(tuple(image), under(f"extractor{number}."))
            projections[block["name"]] = Projection(block["seed"], **parts, extractor=extractor)
        return cls(
            schema,
            stored["fill"],
            projections,
            stored["codes"],
            (stored["weights0"], stored["weights1"]),
            check_precision(stored["bits"]),
            (stored["fixed0"], stored["fixed1"]),
            stored["seed"],
        )


def finite(block: str, x: Numbers) -> Numbers:
    if x.dtype.kind == "f":
        for sample, feature in np.argwhere(~np.isfinite(x))[:1]:
            raise InputError(
                f"the block {block!r} has a value that is not finite, at [{sample}, {feature}]"
            )
    return x
