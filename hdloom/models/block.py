"""One input of a Bridge network: how its data is read, and how it becomes a symbol."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hdloom.data import names
from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled
from hdloom.data.pictures import is_image
from hdloom.data.schema import Schema
from hdloom.data.windows import with_rows
from hdloom.errors import InputError
from hdloom.golden.bits import Floats, Integers, Numbers
from hdloom.models.bit_projection import BitProjection
from hdloom.models.extractor import Extractor
from hdloom.models.file import Stored, under, with_prefix
from hdloom.models.front_end import FrontEnd
from hdloom.models.projection import Projection
from hdloom.models.reader import Reader

_ARRAYS = "centre", "scale", "sigma", "components"


@dataclass(frozen=True)
class Block(Reader):
    """A sample of a signal is a whole window, so that each stands by itself."""

    projection: Projection | BitProjection

    @property
    def front_end(self) -> FrontEnd | None:
        projection = self.projection
        return projection.extractor.front_end if isinstance(projection, BitProjection) else None

    def __str__(self) -> str:
        if not isinstance(self.projection, BitProjection):
            return f"{len(self.projection.centre):,} features, made on the host"
        front = f", after the front end {self.front_end}" if self.front_end else ""
        return f"{self.projection.extractor.dim:,} bits{front}"

    def shaped(self, data: Dataset, *, training: bool) -> Dataset:
        if not (front := self.front_end):
            return super().shaped(data, training=training)
        signal = front.signal(data, self.schema.stride or 1, training=training)
        return with_rows(signal.windows, signal.rows, signal.starts, front.steps)

    def encode(self, x: Numbers, bits: int) -> Integers:
        return self.projection.phases(filled(x, self.fill), bits)

    def decode(self, symbols: Floats) -> NDArray[Any]:
        """Samples, or for a signal, its front end's features."""
        values, shape = self.projection.decode(symbols), self.schema.sample_shape
        if self.bounds is not None:
            least, most = self.bounds.astype(values.dtype)
            values = np.fmin(np.fmax(values, least), most)
        return values.reshape(-1, *shape) if is_image(shape) and not self.front_end else values

    def dump(self, number: int) -> tuple[Stored, Stored]:
        """Its entry in a file's list of blocks, and the rest. The first's reader is the model's own."""
        projection, own = self.projection, dict[str, Any]()
        if number:
            own = {"schema": self.schema.model_dump(mode="json"), "fill": self.fill}
            own |= {} if self.bounds is None else {"bounds": self.bounds}
        if isinstance(projection, BitProjection):
            entry: Stored = {"seed": projection.projector.seed, "image": None}
            return entry, with_prefix(f"block{number}.", own | projection.dump())
        extractor, own = projection.extractor, own | {a: getattr(projection, a) for a in _ARRAYS}
        learned = with_prefix(f"extractor{number}.", extractor.weights if extractor else {})
        entry = {"seed": projection.seed, "image": extractor and list(extractor.shape)}
        return entry, with_prefix(f"block{number}.", own) | learned

    @classmethod
    def restore(cls, first: Schema, stored: Stored, number: int) -> Self:
        """The block that `dump` gave. Before format 3, only the first had a schema."""
        entry, own = stored["blocks"][number], under(f"block{number}.", stored)
        reading, image = own if number else stored, entry["image"] and tuple(entry["image"])
        if "schema" not in reading:
            fill = np.zeros(image).ravel() if image else own["centre"].astype(np.float64)
            schema = Schema(sample_shape=image or fill.shape, tasks=first.tasks)
            reading = {"schema": schema, "fill": fill}
        schema, bounds = Schema.model_validate(reading["schema"]), reading.get("bounds")
        projection: Projection | BitProjection
        if "readout" in own:
            projection = BitProjection.restore(schema, entry["seed"], own)
        else:
            extractor = Extractor(image, under(f"extractor{number}.", stored)) if image else None
            arrays = {name: own[name] for name in _ARRAYS}
            projection = Projection(entry["seed"], **arrays, extractor=extractor)
        return cls(schema, reading["fill"], projection, bounds=bounds)


@contextmanager
def about_block(name: str, *, among: int) -> Iterator[None]:
    """If there are several blocks, bad input is said to be this one's."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in the block {name!r}, {error}") if among > 1 else error from None


def in_step(blocks: Mapping[str, Dataset]) -> dict[str, Dataset]:
    """Blocks with as many rows share the recordings that any of them names, and so are cut alike."""
    named = [data.recordings for data in blocks.values() if data.recordings is not None]
    if not named or len({len(data) for data in blocks.values()}) > 1:
        return dict(blocks)
    return {name: replace(data, recordings=named[0]) for name, data in blocks.items()}


def check_paired(blocks: Mapping[str, Dataset]) -> Dataset:
    """Refuse blocks whose samples do not go together. Returns the first that has labels, if any has."""
    ranked = sorted(blocks, key=lambda name: blocks[name].labels is None)
    lead = blocks[ranked[0]]
    for name in ranked[1:]:
        own, both = blocks[name], f"the blocks {ranked[0]!r} and {name!r}"
        if len(own) != len(lead):
            raise InputError(f"{both} have {len(lead):,} and {len(own):,} samples")
        if own.labels is not None and lead.labels is not None:
            known = names.distinct(lead.labels)
            if (differ := names.find(own.labels, known) != names.find(lead.labels, known)).any():
                raise InputError(f"{both} have different labels at sample {differ.argmax() + 1:,}")
    return lead
