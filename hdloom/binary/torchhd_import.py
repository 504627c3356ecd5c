"""Importing from Torchhd, in which MAP's −1 is BSC's `True`, and so a 1 here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
import torchhd
from numpy.typing import ArrayLike, NDArray

from hdloom.data.dataset import Dataset, Label
from hdloom.data.schema import Schema, Task
from hdloom.data.source import Data
from hdloom.errors import InputError, as_input_error, check_range
from hdloom.golden import phasor
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Bits, Integers
from hdloom.golden.encoder import Encoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.task_key import task_key
from hdloom.models.binary import BinaryModel
from hdloom.models.counters import TaskState

_log = logging.getLogger(__name__)

MAX_LEVELS = 4096


@dataclass(frozen=True)
class ImportedModel(BinaryModel):
    """It is saved as an ordinary model, without these two fields."""

    order: Integers = field(kw_only=True)
    """Torchhd's number for each dimension."""
    changed: int | None = field(default=None, kw_only=True)
    """How many of the import's `samples` Torchhd classifies differently."""

    def encode(self, x: ArrayLike | Data) -> Bits:
        """Hypervectors in Torchhd's order, `True` for −1."""
        return super().encode(x)[:, np.argsort(self.order)]


def from_torchhd(
    keys: Any,
    levels: Any,
    centroid: Any,
    *,
    bits: int = 4,
    samples: ArrayLike | None = None,
    labels: Sequence[Label] | None = None,
) -> ImportedModel:
    """The model `centroid(normalize(multiset(bind(keys.weight, levels(x)))))`.

    The encoding is exact. Real-valued class weights are rounded to `bits` bits; give `samples` to
    learn how many predictions that changes.
    """
    _require(keys, "keys", torchhd.embeddings.Random)
    _require(levels, "levels", torchhd.embeddings.Level, torchhd.embeddings.Thermometer)
    _require(centroid, "centroid", torchhd.models.Centroid)
    check_range("bits", bits, 1, 4)
    check_range("the number of levels", levels.num_embeddings, 2, MAX_LEVELS)
    weights = centroid.weight.detach().cpu().double().numpy()
    if keys.vsa != levels.vsa or not keys.embedding_dim == levels.embedding_dim == weights.shape[1]:
        raise InputError(
            "the keys, the levels and the centroid must agree in VSA model and dimensions"
        )
    labels = tuple(range(len(weights)) if labels is None else np.asarray(labels).tolist())
    if len(set(labels)) != len(weights) or len(labels) != len(weights):
        raise InputError(
            f"the centroid has {len(weights)} classes, so it needs as many different labels"
        )

    encoder, order = _encoder(_bits(keys, "keys"), _bits(levels, "levels"))
    if keys.vsa == "BSC" and weights.min() >= 0:  # These weights are BSC vectors themselves.
        weights = np.where(weights != 0, -1.0, 1.0)
    planes = _planes(-weights[:, order], bits) ^ task_key(0, encoder.dim)
    unknown = np.zeros((len(labels), encoder.dim), np.int64)
    model = ImportedModel(
        Schema(sample_shape=(encoder.features,), tasks=(Task(name=0, labels=labels),)),
        np.full(encoder.features, (levels.low + levels.high) / 2),
        "imported",
        Quantiser(np.tile(_cuts(levels), (encoder.features, 1))),
        encoder,
        AssociativeMemory(planes[0], (len(labels),), tuple(planes[1:])),
        (TaskState(unknown, unknown, unknown[:, 0]),),
        order=order,
    )
    if samples is None:
        return model

    data = Dataset.from_arrays(samples)
    ours = model.predict(data)
    cosines, theirs = _unit(weights), []
    for x in torch.tensor(data.x, device=keys.weight.device):
        bundled = torchhd.multiset(torchhd.bind(keys.weight, levels(x)))
        vector = torchhd.normalize(bundled).detach().cpu().numpy()
        signs = 1 - 2.0 * vector if keys.vsa == "BSC" else vector
        theirs.append(labels[np.argmax(cosines @ signs)])
    changed = int(np.sum(ours != np.array(theirs)))
    _log.warning("The import changes %d of %d predictions", changed, len(data))
    return replace(model, changed=changed)


def _require(module: object, role: str, *kinds: type) -> None:
    if not isinstance(module, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(
            f"{type(module).__name__} has no exact XOR form; the {role} must be a live {wanted}"
        )


def _bits(embedding: Any, role: str) -> Bits:
    if embedding.vsa not in ("MAP", "BSC"):
        raise InputError(f"{embedding.vsa} has no exact XOR form; the {role} must be MAP or BSC")
    values = embedding.weight.detach().cpu().numpy()
    one, zero = (-1, 1) if embedding.vsa == "MAP" else (1, 0)
    if not np.isin(values, (one, zero)).all():
        raise InputError(
            f"the {role} hold values other than {one} and {zero}, so they have no exact XOR form"
        )
    return np.asarray(values == one)


def _encoder(keys: Bits, levels: Bits) -> tuple[Encoder, Integers]:
    """Sort the dimensions by the level at which they flip, and fold the first level into the IDs."""
    steps = levels[1:] != levels[:-1]
    if steps.sum(axis=0).max() > 1:
        raise InputError(
            "levels that flip a dimension twice, as with randomness > 0, have no exact form"
        )
    flips = np.where(steps.any(axis=0), steps.argmax(axis=0), len(steps))
    order, features = np.argsort(flips, kind="stable"), len(keys)
    segments = tuple(np.bincount(flips, minlength=len(levels)).tolist())
    thresholds = np.full(len(order), (features - 1) // 2)  # MAP sends a zero sum to −1.
    return Encoder(features, segments, (keys ^ levels[0]).T[order], thresholds), order


def _cuts(levels: Any) -> NDArray[np.float64]:
    """The last float64 of each level, found by bisection, since Torchhd rounds in float32."""
    if not levels.low < levels.high:
        raise InputError(f"the levels' low ({levels.low}) must be below their high ({levels.high})")
    wanted = torch.arange(levels.num_embeddings - 1)
    below, above = (
        torch.full(wanted.shape, float(end), dtype=torch.float64)
        for end in (levels.low, levels.high)
    )
    for _ in range(1100):  # Enough halvings to reach the smallest float.
        middle = below / 2 + above / 2
        level = torchhd.functional.value_to_index(middle, levels.low, levels.high, len(wanted) + 1)
        within = level <= wanted
        below, above = torch.where(within, middle, below), torch.where(within, above, middle)
    return below.numpy()


def _unit(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True).clip(min=1e-30))


def _planes(weights: NDArray[np.float64], bits: int) -> Bits:
    """Bit planes, highest first, whose weighted Hamming distance ranks classes as the cosine does."""
    if not np.isfinite(weights).all():
        raise InputError("the centroid has weights that are not finite")
    if bits == 1 or np.isin(weights, (-1, 1)).all():
        return (weights > 0)[None]
    # What all classes share cannot change the ranking, so the bits are spent on the rest.
    unit = _unit(weights)
    apart, half = unit - (unit.max(axis=0) + unit.min(axis=0)) / 2, 1 << bits - 1

    def nearest(steps: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.floor(steps).clip(-half, half - 1) + 0.5)

    sizes = (np.abs(apart).max() or 1) / half * np.linspace(0.2, 1, 17)
    apart /= min(sizes, key=lambda size: np.square(nearest(apart / size) * size - apart).sum())
    # Queries lie mostly along the classes' directions, so rounding errors along those would add
    # up, and are steered out. A dither keeps equal weights from all rounding the same way.
    basis, _ = np.linalg.qr(unit.T)
    aims = apart + np.random.default_rng(0).uniform(-0.25, 0.25, apart.shape)
    for attempt in range(60):
        aims -= (nearest(aims) - apart) @ basis @ basis.T / (2 + attempt / 10)
    whole = (nearest(aims) + half - 0.5).astype(np.int64)
    return np.array([whole >> bit & 1 for bit in reversed(range(bits))], bool)


def from_fhrr(vectors: torch.Tensor, bits: int = 8) -> Integers:
    """The nearest fixed-point phases of a complex tensor."""
    if not (vectors.is_complex() and vectors.isfinite().all()):
        raise InputError("an FHRR tensor holds finite complex numbers")
    check_range("bits", bits, phasor.MIN_BITS, phasor.MAX_BITS)
    return phasor.from_radians(np.angle(vectors.detach().cpu().resolve_conj().numpy()), bits)


def to_fhrr(phases: ArrayLike, bits: int = 8) -> Any:
    """An `FHRRTensor` of unit phasors."""
    with as_input_error():
        angles = torch.tensor(phasor.to_radians(phasor.as_phases(phases, bits), bits))
    return torchhd.FHRRTensor(torch.polar(torch.ones_like(angles), angles))
