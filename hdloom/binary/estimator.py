"""The binary classifier, for scikit-learn."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from hdloom.binary.heads import reweighted
from hdloom.binary.learning import learn
from hdloom.binary.training import train
from hdloom.data import names
from hdloom.data.dataset import Dataset, frame_table, per_sample
from hdloom.errors import InputError, listed
from hdloom.models.binary import BinaryModel

_MEAN_REPEATS = 4
"""Weights become repeats of samples. Any but small whole numbers are first scaled to this mean."""


class HDClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are those of `hdloom.train`. NaN is a missing value.

    `class_weight` is `"balanced"`, or a weight for each class. `transform` gives hypervectors.
    After `fit`, `model_` is an ordinary model to save or to build. It knows a DataFrame's column
    names, so the command line finds those columns in a table.
    """

    def __init__(
        self,
        *,
        rule: str = "margin",
        memory: str | None = None,
        dim: int | None = None,
        levels: int | None = None,
        epochs: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rule, self.memory, self.dim, self.levels = rule, memory, dim, levels
        self.epochs, self.class_weight, self.random_state = epochs, class_weight, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, []
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        return self._fit(X, y, sample_weight, [])

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, to_come: list[Any]
    ) -> Self:
        if isinstance(self.class_weight, str) and self.class_weight != "balanced":
            raise InputError(f"class_weight is 'balanced' or a mapping, not {self.class_weight!r}")
        data, self.classes_ = self._samples(X, y, sample_weight, first=True)
        options = {
            name: getattr(self, name) for name in ("rule", "memory", "dim", "levels", "epochs")
        }
        model = train(data, **options, balanced=self.class_weight == "balanced", seed=self._seed())
        self.model_: BinaryModel = self._weighted(model, to_come)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """`fit` on the first batch, which needs two classes and sets the cut points; then `learn`."""
        if not hasattr(self, "model_"):
            self._fit(X, y, sample_weight, [] if classes is None else np.unique(classes).tolist())
        else:
            data, found = self._samples(X, y, sample_weight, first=False)
            self.model_ = self._weighted(
                learn(self.model_, data, seed=self._seed()), self.classes_.tolist()
            )
            self.classes_ = np.union1d(self.classes_, found)
        if classes is not None:
            if len(strange := np.setdiff1d(self.classes_, classes)):
                raise InputError(f"the labels {listed(strange.tolist())} are not among `classes`")
            self.classes_ = np.unique(classes)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        scores = self._scores(X)
        return np.asarray(self.classes_[scores.argmax(axis=1)])

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Minus the distance from each class; or for two classes, the second one's lead."""
        scores: NDArray[np.float64] = np.maximum(self._scores(X), -self.model_.memory.absent)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        scores = self._scores(X)
        return self.model_.probabilities(scores)

    def transform(self, X: ArrayLike) -> NDArray[np.uint8]:
        x = self._checked(X)
        return self.model_.encode(x).view(np.uint8)

    def _checked(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, ensure_all_finite="allow-nan")

    def _scores(self, X: ArrayLike) -> NDArray[np.float64]:
        """The model's, for each of `classes_`; −∞ for a class that it has not met."""
        x = self._checked(X)
        scores = np.pad(self.model_.decision_function(x), [(0, 0), (0, 1)], constant_values=-np.inf)
        return scores[:, names.find(self.classes_, self.model_.classes)]

    def _weighted(self, model: BinaryModel, declared: list[Any]) -> BinaryModel:
        """The weight of a `declared` class waits until the model has met it."""
        if not isinstance(weights := self.class_weight, Mapping):
            return model
        waiting = set(declared) - set(model.classes)
        return reweighted(model, {each: weights[each] for each in weights.keys() - waiting})

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _samples(
        self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, *, first: bool
    ) -> tuple[Dataset, NDArray[Any]]:
        """The samples, each repeated by its weight, in an order that their values alone decide; and
        the classes. Copies of a sample count as one recording, so that they are held out together.
        """
        if (given := np.asarray(y)).ndim == 1 and given.dtype == object:
            per_sample("y", given, len(given))  # scikit-learn trips over pandas's missing value.
        x, labels = validate_data(self, X, y, reset=first, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        classes, rows = np.unique(labels, return_inverse=True)
        mixers = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64)
        bits = np.ascontiguousarray(x, np.float64).view(np.uint64)
        hashes = (bits ^ bits >> np.uint64(32)) @ (2 * mixers + 1)
        order = np.lexsort((rows, hashes))
        order = order.repeat(_repeats(weights, len(x))[order])
        copies = hashes[order] if len(np.unique(hashes[order])) < len(order) else None
        data = Dataset.from_arrays(x[order], labels[order], recording=copies)
        return replace(data, table=frame_table(X, y)), classes


def _repeats(given: ArrayLike | None, samples: int) -> NDArray[np.int64]:
    """How often to use each sample."""
    weights = np.ones(samples) if given is None else np.asarray(given, np.float64)
    if weights.shape != (samples,) or not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError(f"sample_weight must be {samples} numbers, none of them negative")
    if not weights.any():
        raise InputError("every sample_weight is zero")
    if (weights % 1).any() or weights.mean() > 4 * _MEAN_REPEATS:
        weights = weights * (_MEAN_REPEATS / weights.mean())
    return np.diff(np.floor(np.cumsum(weights) + 0.5), prepend=0).astype(np.int64)
