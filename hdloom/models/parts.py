"""The parts that a binary model can be made of, and how each is kept in a model file."""

import operator
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from hdloom.errors import check_range
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import pack, packed_words, unpack
from hdloom.golden.encoder import Encoder
from hdloom.golden.heads import Unknown, Value
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.models.alphabet import Alphabet
from hdloom.models.file import Stored, require_shapes
from hdloom.models.front_end import KINDS, FrontEnd

MAX_STEPS, MAX_NGRAM = 4096, 16


def check_lengths(steps: int, n: int) -> None:
    """Refuse a window or an n-gram that is too long."""
    check_range("window", steps, 1, MAX_STEPS)
    check_range("ngram", n, 1, min(steps, MAX_NGRAM))


def _dump_cuts(quantiser: Quantiser) -> Stored:
    return {"cuts": quantiser.cuts} | ({} if quantiser.kept is None else {"kept": quantiser.kept})


def _dump_record(encoder: Encoder) -> Stored:
    ids = {"id_seed": encoder.ids} if isinstance(encoder.ids, int) else {"ids": pack(encoder.ids)}
    order = {} if encoder.order is None else {"order": encoder.order.astype(np.int32)}
    thresholds = encoder.thresholds.astype(np.int32)
    return {"segments": list(encoder.segments), "thresholds": thresholds, **ids, **order}


def _restore_record(stored: Stored, steps: int = 1) -> Encoder:
    segments = tuple(map(operator.index, stored["segments"]))
    dim, features = sum(map(abs, segments)), len(stored["cuts"]) // steps
    require_shapes(
        stored,
        thresholds=(dim,),
        order=(dim,),
        ids=(dim, packed_words(features)),
        cuts=(len(stored["cuts"]), len(segments) - 1),
    )
    ids = unpack(stored["ids"], features) if "ids" in stored else stored["id_seed"]
    return Encoder(features, segments, ids, stored["thresholds"], stored.get("order"))


def _dump_grams(grams: NGramEncoder) -> Stored:
    sizes = {"dim": grams.dim, "n": grams.n, "steps": grams.steps}
    return {"grams": sizes} | (_dump_record(grams.step) if grams.step else {})


def _restore_grams(stored: Stored) -> NGramEncoder:
    grams = NGramEncoder(**stored["grams"])
    check_lengths(grams.steps, grams.n)
    return replace(grams, step=_restore_record(stored, grams.steps)) if "cuts" in stored else grams


def _dump_offsets(memory: AssociativeMemory | WiredMemory) -> Stored:
    return {} if memory.offsets is None else {"offsets": memory.offsets}


def _restore_offsets(stored: Stored) -> Any:
    require_shapes(stored, offsets=(len(stored["row_counts"]), max(stored["row_counts"])))
    return stored.get("offsets")


def _restore_rows(stored: Stored) -> AssociativeMemory:
    dim, row_counts = stored["dim"], stored["row_counts"]
    require_shapes(stored, rows=(len(stored["rows"]), max(row_counts), packed_words(dim)))
    rows, *finer = unpack(stored["rows"], dim)
    return AssociativeMemory(rows, row_counts, tuple(finer), _restore_offsets(stored))


class _Codec(NamedTuple):
    kind: type
    mark: str
    """A name that a file has if it holds this kind. In each slot, the first that is found wins."""
    dump: Callable[[Any], Stored]
    restore: Callable[[Stored], Any]


def _typed(value: Any, kind: object) -> Any:
    """A stored value, if it is of a field's type: a plain number, or else an array."""
    if not isinstance(value, kind if kind in (bool, int, float) else np.ndarray):
        raise TypeError(f"{value!r} is not of the type {kind}")
    return value


def _fields(kind: type, prefix: str) -> _Codec:
    """For a dataclass of arrays and plain values, each kept as `prefix.field`."""
    keys = {f"{prefix}.{field.name}": field for field in fields(kind)}
    return _Codec(
        kind,
        next(iter(keys)),
        lambda part: {key: getattr(part, field.name) for key, field in keys.items()},
        lambda stored: kind(
            **{field.name: _typed(stored[key], field.type) for key, field in keys.items()}
        ),
    )


def _front_end(name: str) -> _Codec:
    """For a front end whose extractor is of the kind with this name."""
    extractor = _fields(KINDS[name], name)

    def dump(part: FrontEnd) -> Stored:
        if part.kind != name:
            return {}
        sizes = {field.name: getattr(part, field.name) for field in fields(part)[2:]}
        return {"front_end": sizes, "scaling": part.scaling} | extractor.dump(part.extractor)

    def restore(stored: Stored) -> FrontEnd:
        part = FrontEnd(extractor.restore(stored), stored["scaling"], **stored["front_end"])
        require_shapes(stored, scaling=(2, part.channels), fill=(part.features,))
        return part

    return _Codec(FrontEnd, extractor.mark, dump, restore)


_SLOTS = {
    "front_end": [*map(_front_end, KINDS)],
    "quantiser": [
        _Codec(Quantiser, "cuts", _dump_cuts, lambda s: Quantiser(s["cuts"], s.get("kept"))),
        _Codec(
            Alphabet,
            "characters",
            lambda alphabet: {"characters": alphabet.characters, "symbols": alphabet.symbols},
            lambda s: Alphabet(s["characters"], s["symbols"], s["grams"]["steps"]),
        ),
    ],
    "encoder": [
        _Codec(NGramEncoder, "grams", _dump_grams, _restore_grams),
        _Codec(Encoder, "segments", _dump_record, _restore_record),
        _fields(WiredEncoder, "wired"),
    ],
    "memory": [
        _Codec(
            AssociativeMemory,
            "rows",
            lambda memory: (
                {"rows": pack(np.stack([memory.rows, *memory.finer]))} | _dump_offsets(memory)
            ),
            _restore_rows,
        ),
        _Codec(
            WiredMemory,
            "dim",
            _dump_offsets,
            lambda s: WiredMemory(s["dim"], s["row_counts"], _restore_offsets(s)),
        ),
    ],
    "unknown": [_fields(Unknown, "unknown")],
    "value": [_fields(Value, "value")],
}
"""A model's fields, in the order in which a sample passes them, and the parts that can fill each."""


def dump_parts(model: object) -> Stored:
    stored: Stored = {}
    for slot, codecs in _SLOTS.items():
        for codec in codecs:
            if isinstance(part := getattr(model, slot), codec.kind):
                stored |= codec.dump(part)
    return stored


def restore_parts(stored: Stored, row_counts: tuple[int, ...]) -> dict[str, Any]:
    """The part in each slot that the file fills. Those after the encoder are told its `dim`."""
    stored, parts = stored | {"row_counts": row_counts}, {}
    for slot, codecs in _SLOTS.items():
        if codec := next((each for each in codecs if each.mark in stored), None):
            parts[slot] = codec.restore(stored)
        if slot == "encoder":
            stored["dim"] = parts[slot].dim
    return parts
