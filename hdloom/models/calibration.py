"""Fitting probabilities and offsets to the distances that a model gives."""

import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Integers
from hdloom.models.scoring import softmax

_MOST_DISTANCES = 400_000


def _logits(
    distances: Integers, rows: Integers, absent: int
) -> tuple[NDArray[np.float64], Integers]:
    """Minus the distances of enough of the samples, with −∞ for absent rows; and their right rows."""
    some = slice(None, None, distances.size // _MOST_DISTANCES + 1)
    return np.where(distances[some] < absent, -distances[some], -np.inf), rows[some]


def fit_temperature(distances: Integers, rows: Integers, absent: int) -> float:
    """The temperature at which the right `rows` are likeliest.

    As in Platt's scaling, one sample's worth of doubt is spread over the rest, so that a few samples
    that are all right cannot make a model certain.
    """
    logits, rows = _logits(distances, rows, absent)
    finite, doubt = np.where(np.isinf(logits), 0, logits), 1 / (len(rows) + 2)
    own, others = finite[np.arange(len(rows)), rows], logits.copy()
    others[np.arange(len(rows)), rows] = -np.inf
    rival = np.where(np.isinf(best := others.max(axis=1)), own, best)
    wanted, low, high = np.mean(own + doubt * (rival - own)), 0.01, 10.0 * absent
    for _ in range(24):  # The likelihood is greatest where the expected logit is the one observed.
        middle = np.sqrt(low * high)
        expected = np.mean((softmax(logits / middle) * finite).sum(axis=1))
        low, high = (middle, high) if expected > wanted else (low, middle)
    return float(f"{middle:.4g}")


def fit_offsets(distances: Integers, rows: Integers) -> NDArray[np.float64]:
    """For each row of one task, what to add to its distances so that all classes weigh the same.

    It is the bias of a logistic regression with one slope, on samples weighted by their rarity.
    """
    from scipy.optimize import minimize  # Slow to import, and only for training.

    classes = distances.shape[1]
    spread = float(np.std(distances - distances.mean(axis=1, keepdims=True))) or 1.0
    weights, each = 1 / np.bincount(rows, minlength=classes)[rows], np.arange(len(rows))

    def loss(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slope, biases = np.exp(point[0]), point[1:]
        logits = -slope * (distances / spread + biases)
        errors = softmax(logits)
        total = -weights @ np.log(errors[each, rows].clip(min=1e-300))
        errors[each, rows] -= 1
        errors *= weights[:, None]
        gradient = np.append((errors * logits).sum(), -slope * errors.sum(axis=0))
        return float(total + 0.003 * point @ point), gradient + 0.006 * point

    biases = minimize(loss, np.zeros(1 + classes), jac=True, method="L-BFGS-B").x[1:]
    return np.asarray(spread * (biases - biases.min()))
