"""Taking a model out of a scikit-learn pipeline."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import preprocessing
from sklearn.pipeline import Pipeline

from hdloom.binary.estimator import HDClassifier
from hdloom.data.dataset import frame_table
from hdloom.errors import InputError
from hdloom.golden.quantiser import Quantiser
from hdloom.models.binary import BinaryModel

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_NEVER = np.finfo(np.float64).max


def from_sklearn(pipeline: Any) -> BinaryModel:
    """The model of a fitted pipeline of scalers and an `HDClassifier`, which takes unscaled readings.

    A scaler only stretches and shifts each feature, so it is undone on the cut points.
    """
    pipeline = getattr(pipeline, "best_estimator_", pipeline)
    *steps, (_, last) = pipeline.steps if isinstance(pipeline, Pipeline) else [("", pipeline)]
    if not isinstance(last, HDClassifier) or not hasattr(last, "model_"):
        raise InputError(
            f"the last step must be an HDClassifier that is fitted, not {type(last).__name__}"
        )
    scalers = [(name, step) for name, step in steps if step not in (None, "passthrough")]
    for name, step in scalers:
        if type(step) not in _SCALERS:
            known = ", ".join(kind.__name__ for kind in _SCALERS)
            raise InputError(
                f"the step {name!r} is a {type(step).__name__}, which cannot be folded into cut points; "
                f"only {known} can"
            )
    model: BinaryModel = last.model_
    assert isinstance(model.quantiser, Quantiser) and model.bounds is not None

    def unscaled(values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of `(rows, features)`. The cut point of a constant feature stays out of reach."""
        plain = np.where(np.abs(values) < _NEVER, values, 0)
        for _, scaler in reversed(scalers):
            plain = scaler.inverse_transform(plain)
        return np.where(np.abs(values) < _NEVER, plain, values)

    kept = slice(None) if model.quantiser.kept is None else model.quantiser.kept
    cuts = np.zeros((model.quantiser.levels - 1, model.features))
    cuts[:, kept] = model.quantiser.cuts.T
    columns = SimpleNamespace(columns=getattr(pipeline, "feature_names_in_", ()))
    schema = model.schema.model_copy(
        update={"table": model.schema.table or frame_table(columns, None)}
    )
    quantiser = replace(model.quantiser, cuts=unscaled(cuts)[:, kept].T)
    fill, bounds = unscaled(model.fill[None])[0], unscaled(model.bounds)
    return replace(model, schema=schema, quantiser=quantiser, fill=fill, bounds=bounds, trial=None)
