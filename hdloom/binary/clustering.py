"""Finding classes in samples that have no labels."""

import logging
import warnings

import numpy as np
from numpy.typing import NDArray

from hdloom.data.missing import filled, medians
from hdloom.data.schema import Task
from hdloom.data.tasks import TaskSamples
from hdloom.errors import InputError
from hdloom.golden.bits import Floats, Numbers, batches

_log = logging.getLogger(__name__)

_GRAPH_SAMPLES, _NEIGHBOURS = 4000, 15


def comparable(x: Numbers) -> Floats:
    """Samples whose features each run from 0 to 1, but for outliers, so that their units do not matter."""
    fill = medians(some := x[:: len(x) // _GRAPH_SAMPLES + 1])
    some = filled(some, fill).astype(np.float64)
    least, low, high, most = np.quantile(some, [0, 0.01, 0.99, 1], axis=0)
    low, high = np.where(low < high, [low, high], [least, most])
    span = np.where(low < high, high - low, np.inf)
    scaled = (((filled(x[each], fill) - low) / span).clip(0, 1) for each in batches(*x.shape))
    return np.concatenate([each.astype(np.float32) for each in scaled])


def clustered(
    samples: TaskSamples, points: NDArray[np.generic], count: int, rng: np.random.Generator
) -> TaskSamples:
    """The samples in `count` classes, by spectral clustering of their `points`. 0 is the largest.

    That follows a graph of near neighbours, so a cluster need not be round, as for k-means.
    """
    from sklearn.cluster import KMeans, SpectralClustering  # Slow to import.
    from sklearn.neighbors import KNeighborsClassifier

    _log.info("Clustering")
    chosen = np.unique(points[rng.permutation(len(points))[:_GRAPH_SAMPLES]], axis=0).astype(
        np.float32
    )
    if len(chosen) < count:
        raise InputError(
            f"there are only {len(chosen):,} different samples, for {count:,} clusters"
        )
    seed, neighbours = int(rng.integers(2**31)), min(_NEIGHBOURS, len(chosen) // count // 2)
    method = KMeans(count, n_init=4, random_state=seed)
    if neighbours >= 5:  # Fewer samples make too sparse a graph.
        method = SpectralClustering(
            count,
            affinity="nearest_neighbors",
            n_neighbors=neighbours,
            assign_labels="cluster_qr",
            random_state=seed,
        )
    with warnings.catch_warnings(action="ignore"):  # A graph in several pieces is no fault here.
        nearest = KNeighborsClassifier(1, algorithm="brute").fit(chosen, method.fit_predict(chosen))
    some = batches(len(points), points.shape[1])
    found = np.concatenate([nearest.predict(points[each].astype(np.float32)) for each in some])
    _, found, sizes = np.unique(found, return_inverse=True, return_counts=True)
    task = Task(name=0, labels=tuple(range(len(sizes))))
    schema = samples.schema.model_copy(update={"tasks": (task,)})
    return samples._replace(
        schema=schema, rows=np.argsort(np.argsort(-sizes, kind="stable"))[found]
    )
