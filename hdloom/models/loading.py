"""Opening a model file of any kind."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hdloom.data.schema import Schema
from hdloom.errors import InputError
from hdloom.files import StrPath
from hdloom.models.binary import BinaryModel
from hdloom.models.bridge import BridgeModel
from hdloom.models.file import Stored, read, require_shapes
from hdloom.models.model import Model

_KINDS: dict[str, Callable[[Schema, Stored], Model]] = {
    "binary": BinaryModel.restore,
    "sequence": BinaryModel.restore,
    "bridge": BridgeModel.restore,
}


def load(path: StrPath) -> Model:
    """Open a model file."""
    kind, stored = read(path)
    try:
        model = _KINDS[kind](Schema.model_validate(stored["schema"]), stored)
        require_shapes(stored, bounds=(2, model.features))
        model = replace(
            model,
            bounds=stored.get("bounds"),
            temperature=float(stored.get("temperature", 0)) or None,
        )
        # One sample shows whether the parts of it fit together.
        last = np.array([len(model.schema.tasks) - 1])
        model.labels(model.outcomes(model.to_core(model.example), last), last)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not hold a model that this hdloom knows") from error
    return model
