"""The experiments of Chang, Chuang and Wu, "Task-Projected Hyperdimensional Computing"."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hdloom.binary.fitting import learn_task, usual_levels
from hdloom.data.source import read_data
from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Bits, Integers, Packed, bipolar, pack, unpack
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.hamming import hamming_distance
from hdloom.golden.quantiser import Quantiser
from hdloom.papers.report import Report, percent

_log = logging.getLogger(__name__)

DIM, SAMPLES = 5000, 100
PAPER_LEVELS = 16
"""The paper does not give its number of levels."""
PAPER = {
    "baseline": ["88.1 ± 8.5", "83.6 ± 12.2", "79.9 ± 13.7", "79.2 ± 13.1"],
    "keys": ["94.0 ± 4.6", "94.1 ± 4.6", "92.1 ± 6.0", "91.9 ± 5.9"],
    "ideal": ["95.7 ± 2.7", "95.9 ± 3.1", "95.7 ± 3.0", "95.6 ± 3.2"],
}
"""Its Table 1, for 2 to 5 tasks."""


@dataclass(frozen=True)
class _Run:
    """Random tasks of MNIST digits, encoded. Each list has an entry for each task."""

    rule: str
    train: list[tuple[Packed, Integers]]
    test: list[tuple[Packed, Integers]]
    rng: np.random.Generator

    def votes(self, samples: int | None = None) -> list[Integers]:
        return [
            self._vote(queries[:samples], rows[:samples], rows.max() + 1, DIM)
            for queries, rows in self.train
        ]

    def _vote(self, queries: Packed, rows: Integers, classes: int, dim: int) -> Integers:
        counters = learn_task(self.rule, queries, rows, classes, dim, self.rng).counters
        if self.rule == "margin":
            return rules.scaled(counters)
        return bipolar(self._majority(counters))

    def _majority(self, sums: Integers) -> Bits:
        return np.asarray(sums + self.rng.integers(2, size=sums.shape[1]) > 0)

    def score(self, vectors: Iterable[Bits], dims: Sequence[slice] | None = None) -> list[float]:
        """Each task's accuracy with these class vectors, on all dimensions or on its own."""
        scores = []
        for task, (rows, (queries, wanted)) in enumerate(zip(vectors, self.test, strict=False)):
            queries = queries if dims is None else pack(unpack(queries, DIM)[:, dims[task]])
            scores.append(
                float(
                    np.mean(hamming_distance(queries[:, None], pack(rows)).argmin(axis=1) == wanted)
                )
            )
        return scores

    def memories(self, votes: list[Integers], flipped: float = 0) -> dict[str, list[float]]:
        """Each task's accuracy in each kind of memory."""

        def damaged(rows: Bits) -> Bits:
            return rows ^ (self.rng.random(rows.shape) < flipped) if flipped else rows

        keyed = AssociativeMemory.superpose(votes)
        keyed = AssociativeMemory(damaged(keyed.rows), keyed.row_counts)
        return {
            "baseline": self.score([damaged(self._majority(np.sum(votes, axis=0)))] * len(votes)),
            "keys": self.score(map(keyed.class_vectors, range(len(votes)))),
            "ideal": self.score(damaged(vote > 0) for vote in votes),
        }

    def divided(self, tasks: int) -> list[float]:
        """Each task's accuracy when it has `DIM / tasks` dimensions of the memory to itself."""
        dims = [slice(task, DIM // tasks * tasks, tasks) for task in range(tasks)]
        votes = (
            self._vote(pack(unpack(queries, DIM)[:, own]), rows, rows.max() + 1, DIM // tasks)
            for (queries, rows), own in zip(self.train, dims, strict=False)
        )
        return self.score((vote > 0 for vote in votes), dims)


class _Mnist:
    def __init__(self, test_samples: int | None) -> None:
        self._parts = read_data("mnist:train"), read_data("mnist:test")[:test_samples]

    def run(
        self,
        rule: str,
        seed: int,
        *,
        tasks: int = 5,
        classes: int = 2,
        samples: int | None = SAMPLES,
    ) -> _Run:
        """Tasks share no digit until all ten are used. Only the first task calibrates the encoder."""
        rng, (train, test) = np.random.default_rng(seed), self._parts
        per_deal = 10 // classes
        deals = [
            rng.permutation(10)[: per_deal * classes].reshape(-1, classes)
            for _ in range(-(-tasks // per_deal))
        ]
        groups = np.concatenate(deals)[:tasks]

        def members(labels: Any, group: Integers) -> tuple[Integers, Integers]:
            chosen = rng.permutation(np.flatnonzero(np.isin(labels, group)))
            return chosen, (labels[chosen, None] == group).argmax(axis=1)

        picks = [tuple(part[:samples] for part in members(train.labels, group)) for group in groups]
        first = train.x[picks[0][0][:4000]]
        if rule == "bundle":
            quantiser = Quantiser.even(first, PAPER_LEVELS)
            encoder = Encoder.random(784, even_segments(DIM, PAPER_LEVELS, flipping=DIM // 2), rng)
            encoder = replace(encoder, ids=rng.integers(2, size=(DIM, 784), dtype=bool))
        else:
            quantiser = Quantiser.quantiles(first, levels := usual_levels(first, rule))
            encoder = Encoder.random(784, even_segments(DIM, levels), rng).calibrated(
                quantiser(first)
            )
        questions = encoder(quantiser(test.x))
        return _Run(
            rule,
            [(encoder(quantiser(train.x[chosen])), rows) for chosen, rows in picks],
            [
                (questions[chosen], rows)
                for chosen, rows in (members(test.labels, group) for group in groups)
            ],
            rng,
        )


def _collect(what: str, runs: int, measure: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
    """Each thing that `measure` gives for a seed, as an array with a row for each run."""
    results = defaultdict(list)
    for seed in range(runs):
        _log.info("%s: run %d of %d", what, seed + 1, runs)
        for name, value in measure(seed).items():
            results[name].append(value)
    return {name: np.array(values) for name, values in results.items()}


def _means(series: Iterable[dict[str, list[float]]]) -> dict[str, list[float]]:
    """From each point's scores by memory and task, to each memory's mean score at each point."""
    points = list(series)
    return {name: [float(np.mean(point[name])) for point in points] for name in points[0]}


def reproduce(folder: Path, *, quick: bool) -> Report:
    runs, few, mnist = (2, 1, _Mnist(1000)) if quick else (100, 10, _Mnist(None))
    report = Report(
        f"# TP-HDC\n\nAccuracy in % on the MNIST test set, at D = {DIM}: mean ± standard deviation over "
        f"{runs} runs, each with its own digits, samples and IDs. A task has {SAMPLES} training samples "
        "unless it says otherwise. *Baseline* has no keys, *ideal* has a memory for each task, and "
        "*divided* gives each of s tasks D/s dimensions.\n"
    )

    def by_tasks(
        rule: str, counts: Sequence[int], samples: int | None = SAMPLES
    ) -> Callable[[int], dict[str, Any]]:
        def measure(seed: int) -> dict[str, Any]:
            run = mnist.run(rule, seed, tasks=max(counts), samples=samples)
            votes = run.votes()
            points = [
                run.memories(votes[:count]) | {"divided": run.divided(count)} for count in counts
            ]
            return _means(points) | {
                f"{name} by task": scores for name, scores in points[-1].items()
            }

        return measure

    def lines(
        name: str, x_label: str, x: Sequence[float], results: dict[str, Any], *, log: bool = False
    ) -> None:
        curves = {kind: runs for kind, runs in results.items() if "by task" not in kind}
        report.results[name] = {"x": list(x)} | {
            kind: runs.mean(axis=0).tolist() for kind, runs in curves.items()
        }
        with report.plot(name, x_label) as [axes]:
            for kind, values in curves.items():
                axes.plot(x, 100 * values.mean(axis=0), "o-", label=kind)
            if log:
                axes.set_xscale("log", base=2)
                axes.set_xticks(x, map(str, x))

    kinds, counts = ["baseline", "keys", "ideal", "divided"], [2, 3, 4, 5]
    report.section(
        "Table 1",
        f"The paper's method: random IDs, {PAPER_LEVELS} even levels, half of the "
        "dimensions flip, plain majority.",
    )
    table = _collect("The paper's method", runs, by_tasks("bundle", counts))
    rows = [[kind, *map(percent, table[kind].T)] for kind in kinds] + [
        [f"paper: {k}", *v] for k, v in PAPER.items()
    ]
    report.table(["Tasks", *counts], rows)
    report.results["table1"] = {kind: table[kind].mean(axis=0).tolist() for kind in kinds}
    with report.plot("five-tasks", "task") as [axes]:
        for n, kind in enumerate(PAPER):
            axes.bar(
                np.arange(1, 6) + (n - 1) / 4,
                100 * table[f"{kind} by task"].mean(axis=0),
                1 / 4,
                label=kind,
            )
        axes.set_ylim(50, 110)

    def curves(seed: int) -> dict[str, Any]:
        run = mnist.run("bundle", seed, tasks=3, classes=3)
        return _means(run.memories(run.votes(size)) for size in sizes)

    sizes = [10, 20, 40, 60, 80, 100]
    report.section(
        "Learning curves", f"The paper's method on three tasks of three digits, over {few} runs."
    )
    lines(
        "learning-curves",
        "training samples per task",
        sizes,
        _collect("Learning curves", few, curves),
    )

    report.section(
        "The margin rule",
        "Five tasks learned in turn, with no replay. Only the first calibrates the encoder.",
    )
    margin = {
        f"{SAMPLES} samples": _collect("The margin rule", runs, by_tasks("margin", [5])),
        "all the data": _collect(
            "The margin rule on all the data", runs, by_tasks("margin", [5], 500 if quick else None)
        ),
    }
    report.table(
        ["", *kinds],
        (
            [title, *(percent(result[kind][:, 0], 2) for kind in kinds)]
            for title, result in margin.items()
        ),
    )
    report.results["margin"] = {
        title: {kind: result[kind].mean() for kind in kinds} for title, result in margin.items()
    }

    many = [1, 2, 4, 8, 16, 32, 64]
    report.section(
        "More tasks", f"The margin rule, over {few} runs. Beyond five, tasks share digits."
    )
    lines(
        "tasks",
        "tasks in one memory",
        many,
        _collect("More tasks", few, by_tasks("margin", many)),
        log=True,
    )

    def faults(seed: int) -> dict[str, Any]:
        votes = (run := mnist.run("margin", seed)).votes()
        return _means(run.memories(votes, share) for share in shares)

    shares = [0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5]
    report.section("Flipped bits", f"The margin rule on five tasks, over {few} runs.")
    lines("faults", "share of memory bits flipped", shares, _collect("Flipped bits", few, faults))
    return report
