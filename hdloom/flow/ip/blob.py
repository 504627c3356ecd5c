"""A model as one run of bytes for the C driver: the core's memories, and the host's tables.

    magic, shape, length in bytes, where each of `SECTIONS` starts, the sections, CRC-32

All are little-endian 32-bit words, but for doubles and for the labels' UTF-8.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from hdloom.cache import digest
from hdloom.golden.front_ends import Bank, Stats
from hdloom.hardware.design import Design
from hdloom.models.alphabet import Alphabet
from hdloom.models.asking import raw_path
from hdloom.models.binary import BinaryModel
from hdloom.models.bridge import BridgeModel
from hdloom.models.front_end import FrontEnd
from hdloom.models.raw import RawPath

MAGIC = int.from_bytes(b"HDLM", "little")
SECTIONS = {
    "RUNS": "A load address, a count and so many words; and so on, up to a count of 0",
    "TASKS": "How many there are; then for each its classes, and where its first is in LABELS",
    "LABELS": "Where each label starts in TEXT",
    "TEXT": "The labels, each ending in a zero",
    "VALUE": "A regression's offset and scale",
    "CHARACTERS": "How many there are; then each code point and its symbol",
    "SCALING": "For each channel its offset, its scale and the value for a missing one",
    "GAIN": "For each channel the offset and the scale that come before the front end",
    "CONSTANTS": "The front end's, or the symbols of a Bridge network's labels",
    "INPUTS": "For each input its feature, its rows of CUTS and WHOLE_CUTS, and its level if missing",
    "CUTS": "For measurements",
    "WHOLE_CUTS": "For readings",
}
_HEAD_WORDS = 3


def _words(values: ArrayLike) -> bytes:
    return np.asarray(values, np.int64).astype("<u4").tobytes()


def _doubles(values: ArrayLike) -> bytes:
    return np.asarray(values, "<f8").tobytes()


@dataclass(frozen=True)
class Blob:
    """A driver takes any blob of its own `shape`."""

    design: Design

    @property
    def alphabet(self) -> Alphabet | None:
        quantiser = getattr(self.design.model, "quantiser", None)
        return quantiser if isinstance(quantiser, Alphabet) else None

    @cached_property
    def path(self) -> RawPath | None:
        """How readings become levels, if the model takes numbers and is binary."""
        model = self.design.model
        is_numeric = isinstance(model, BinaryModel) and not self.alphabet
        return self.design.request.raw or (raw_path(model) if is_numeric else None)

    @property
    def front_end(self) -> FrontEnd | None:
        """The one that the driver must work out, because the core does not."""
        return self.path.front_end if self.path and not self.design.request.raw else None

    @property
    def shape(self) -> int:
        """A hash of all that is compiled into the core and its driver."""
        path, front, schema = self.path, self.front_end, self.design.model.schema
        sizes = path and (path.steps, path.channels), schema.target == "value", bool(self.alphabet)
        steps = front and (str(front), front.relative, getattr(front.extractor, "octaves", 0))
        return int(digest(self.design.identity, sizes, steps)[:8], 16)

    def __bytes__(self) -> bytes:
        found = dict(self._sections())
        sections = [found.get(name, b"") for name in SECTIONS]
        sections = [each + bytes(-len(each) % 4) for each in sections]
        *starts, end = accumulate(map(len, sections), initial=4 * (_HEAD_WORDS + len(SECTIONS)))
        content = b"".join([_words([MAGIC, self.shape, end + 4, *starts]), *sections])
        return content + _words([zlib.crc32(content)])

    def _sections(self) -> Iterator[tuple[str, bytes]]:
        design, model = self.design, self.design.model
        runs = (
            _words([at, len(each)]) + _words(each) for at, each in design.columns(design.images())
        )
        yield "RUNS", b"".join(runs) + bytes(8)
        counts, texts = (
            model.schema.row_counts,
            [f"{each}\0".encode() for each in model.schema.labels],
        )
        tasks = np.column_stack([counts, [*accumulate(counts[:-1], initial=0)]])
        yield "TASKS", _words([model.core_tasks, *np.resize(tasks, 2 * model.core_tasks)])
        yield "LABELS", _words([*accumulate(map(len, texts[:-1]), initial=0)])
        yield "TEXT", b"".join(texts)
        if model.schema.target == "value":
            yield "VALUE", _doubles([model.value.offset, model.value.scale])
        if isinstance(model, BridgeModel) and not design.request.raw:
            yield "CONSTANTS", _words(model.golden.codebook.rows)
        if alphabet := self.alphabet:
            pairs = np.column_stack([alphabet.characters, alphabet.symbols])
            yield "CHARACTERS", _words([len(pairs)]) + _words(pairs)
        if path := self.path:
            yield "SCALING", _doubles(np.column_stack([*path.scaling, path.fill]))
        if path and not design.request.raw:
            yield from self._quantiser(model, path)

    def _quantiser(self, model: BinaryModel, path: RawPath) -> Iterator[tuple[str, bytes]]:
        count, quantiser = model.core_inputs, model.quantiser
        assert not isinstance(quantiser, Alphabet)
        cuts, which = np.unique(np.nan_to_num(quantiser.cuts), axis=0, return_inverse=True)
        whole_cuts = path.quantiser.cuts.clip(-(2**31), 2**31 - 1)
        whole_cuts, which_whole = np.unique(whole_cuts, axis=0, return_inverse=True)
        sources = np.arange(count) if quantiser.kept is None else quantiser.kept
        if_missing = model.to_core(model.fill[None])[0]
        yield (
            "INPUTS",
            _words(np.column_stack([sources, which, np.resize(which_whole, count), if_missing])),
        )
        yield "WHOLE_CUTS", _words(whole_cuts)
        if not (front := self.front_end):
            yield "CUTS", _doubles(cuts)
            return
        yield "GAIN", _words([[0, 1]] * path.channels if path.gain is None else path.gain.T)
        if isinstance(extractor := front.extractor, Stats):
            yield "CONSTANTS", _words(extractor.marks)
        elif isinstance(extractor, Bank):
            yield "CONSTANTS", _words(extractor.coefficients)
        else:
            doubled = extractor.doubled @ (1 << np.arange(extractor.doubled.shape[1]))
            yield (
                "CONSTANTS",
                _words(np.column_stack([doubled, extractor.dilations, extractor.biases])),
            )
