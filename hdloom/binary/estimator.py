"""The binary classifier, for scikit-learn."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from hdloom.binary.training import train
from hdloom.data.dataset import Dataset, frame_table, per_sample


class HDClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are those of `hdloom.train`. NaN is a missing value.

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
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rule, self.memory, self.dim, self.levels = rule, memory, dim, levels
        self.epochs, self.random_state = epochs, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if (given := np.asarray(y)).ndim == 1 and given.dtype == object:
            per_sample("y", given, len(given))  # scikit-learn trips over pandas's missing value.
        x, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        data = replace(Dataset.from_arrays(x, labels), table=frame_table(X, y))
        self.model_ = train(
            data,
            rule=self.rule,
            memory=self.memory,
            dim=self.dim,
            levels=self.levels,
            epochs=self.epochs,
            seed=self._seed(),
        )
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        return self.model_.predict(x).astype(self.classes_.dtype)
