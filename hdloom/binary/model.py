"""A trained binary HDC model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hdloom.data.dataset import Numbers
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Integers, pack, unpack
from hdloom.golden.classifier import Classifier
from hdloom.golden.encoder import Encoder
from hdloom.golden.quantiser import Quantiser
from hdloom.model import Model, Schema
from hdloom.model_file import Arrays

if TYPE_CHECKING:
    from hdloom.binary.design import BinaryDesign


@dataclass(frozen=True)
class BinaryModel(Model):
    kind = "binary"
    rule: str
    quantiser: Quantiser
    classifier: Classifier
    counters: tuple[Integers, ...]
    """For each task, `(classes, dim)`. They let learning go on, and are not deployed."""

    @property
    def dim(self) -> int:
        return self.classifier.encoder.dim

    def to_core(self, x: Numbers) -> Integers:
        return self.quantiser(x)

    def winning_rows(self, inputs: Integers, tasks: Integers) -> Integers:
        return self.classifier(inputs, tasks).match.row

    def design_type(self) -> "type[BinaryDesign]":
        from hdloom.binary.design import BinaryDesign  # Amaranth is slow to import.

        return BinaryDesign

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        encoder = self.classifier.encoder
        description: dict[str, Any] = {"rule": self.rule, "segments": list(encoder.segments)}
        arrays: dict[str, Any] = {
            "cuts": self.quantiser.cuts,
            "thresholds": encoder.thresholds.astype(np.int32),
            "rows": pack(self.classifier.memory.rows),
            "counters": np.concatenate(self.counters).astype(np.int32),
        }
        if isinstance(encoder.ids, int):
            description["id_seed"] = encoder.ids
        else:
            arrays["ids"] = pack(encoder.ids)
        return description, arrays

    @classmethod
    def restore(cls, schema: Schema, description: dict[str, Any], arrays: Arrays) -> Self:
        features, segments = len(arrays["fill"]), tuple(description["segments"])
        ids = unpack(arrays["ids"], features) if "ids" in arrays else description["id_seed"]
        encoder = Encoder(features, segments, ids, arrays["thresholds"])
        row_counts = tuple(len(task.labels) for task in schema.tasks)
        memory = AssociativeMemory(unpack(arrays["rows"], encoder.dim), row_counts)
        return cls(
            schema,
            arrays["fill"],
            description["rule"],
            Quantiser(arrays["cuts"]),
            Classifier(encoder, memory),
            tuple(np.split(arrays["counters"], np.cumsum(row_counts)[:-1])),
        )
