"""The experiments of Chang, Chuang and Wu, "Task-Projected Hyperdimensional Computing"."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hdloom.studies.papers.report import Report, percent
from hdloom.studies.papers.tphdc_runs import DIM, PAPER_LEVELS, SAMPLES, Mnist

_log = logging.getLogger(__name__)

PAPER = {
    "baseline": ["88.1 ± 8.5", "83.6 ± 12.2", "79.9 ± 13.7", "79.2 ± 13.1"],
    "keys": ["94.0 ± 4.6", "94.1 ± 4.6", "92.1 ± 6.0", "91.9 ± 5.9"],
    "ideal": ["95.7 ± 2.7", "95.9 ± 3.1", "95.7 ± 3.0", "95.6 ± 3.2"],
}
"""Its Table 1, for 2 to 5 tasks."""
_KINDS = "baseline", "keys", "ideal", "divided"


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
    runs, few, mnist = (2, 1, Mnist(1000)) if quick else (100, 10, Mnist(None))
    report = Report(
        f"# TP-HDC\n\nAccuracy in % on the MNIST test set, at D = {DIM}: mean ± standard deviation over "
        f"{runs} runs, each with its own digits, samples and IDs. A task has {SAMPLES} training samples "
        "unless it says otherwise. *Baseline* has no keys, *ideal* has a memory for each task, and "
        "*divided* gives each of s tasks D/s dimensions.\n"
    )
    _table_1(report, mnist, runs)
    _learning_curves(report, mnist, few)
    _margin_rule(report, mnist, runs, most_samples=500 if quick else None)
    _more_tasks(report, mnist, few)
    _flipped_bits(report, mnist, few)
    return report


def _by_tasks(
    mnist: Mnist, rule: str, counts: Sequence[int], seed: int, **options: Any
) -> dict[str, Any]:
    """The mean score with each number of tasks, and each task's own with the most."""
    run = mnist.run(rule, seed, tasks=max(counts), **options)
    votes = run.votes()
    points = [run.memories(votes[:count]) | {"divided": run.divided(count)} for count in counts]
    return _means(points) | {f"{name} by task": scores for name, scores in points[-1].items()}


def _lines(
    report: Report,
    name: str,
    x_label: str,
    x: Sequence[float],
    results: dict[str, Any],
    *,
    log: bool = False,
) -> None:
    curves = {kind: results[kind].mean(axis=0) for kind in _KINDS if kind in results}
    report.results[name] = {"x": list(x)} | {kind: y.tolist() for kind, y in curves.items()}
    with report.plot(name, x_label) as [axes]:
        for kind, y in curves.items():
            axes.plot(x, 100 * y, "o-", label=kind)
        if log:
            axes.set_xscale("log", base=2)
            axes.set_xticks(x, map(str, x))


def _table_1(report: Report, mnist: Mnist, runs: int) -> None:
    report.section(
        "Table 1",
        f"The paper's method: random IDs, {PAPER_LEVELS} even levels, half of the "
        "dimensions flip, plain majority. The other half are the same in every sample, so they tell "
        "nothing, and leave D/2 to bear the other tasks' noise. *All flip* departs from the paper there.",
    )
    counts = [2, 3, 4, 5]
    table = _collect("The paper's method", runs, partial(_by_tasks, mnist, "bundle", counts))
    ours = [[kind, *map(percent, table[kind].T)] for kind in _KINDS]
    measure = partial(_by_tasks, mnist, "bundle", counts, flipping=DIM)
    whole = _collect("With every dimension flipping", runs, measure)
    ours += [[f"all flip: {kind}", *map(percent, whole[kind].T)] for kind in _KINDS]
    report.results["all_flip"] = {kind: whole[kind].mean(axis=0).tolist() for kind in _KINDS}
    theirs = [[f"paper: {kind}", *figures] for kind, figures in PAPER.items()]
    report.table(["Tasks", *counts], ours + theirs)
    report.results["table1"] = {kind: table[kind].mean(axis=0).tolist() for kind in _KINDS}
    with report.plot("five-tasks", "task") as [axes]:
        for n, kind in enumerate(PAPER):
            heights = 100 * table[f"{kind} by task"].mean(axis=0)
            axes.bar(np.arange(1, 6) + (n - 1) / 4, heights, 1 / 4, label=kind)
        axes.set_ylim(50, 110)


def _learning_curves(report: Report, mnist: Mnist, runs: int) -> None:
    report.section(
        "Learning curves", f"The paper's method on three tasks of three digits, over {runs} runs."
    )
    sizes = [10, 20, 40, 60, 80, 100]

    def measure(seed: int) -> dict[str, Any]:
        run = mnist.run("bundle", seed, tasks=3, classes=3)
        return _means(run.memories(run.votes(size)) for size in sizes)

    results = _collect("Learning curves", runs, measure)
    _lines(report, "learning-curves", "training samples per task", sizes, results)


def _margin_rule(report: Report, mnist: Mnist, runs: int, *, most_samples: int | None) -> None:
    report.section(
        "The margin rule",
        "Five tasks learned in turn, with no replay. Only the first calibrates the encoder.",
    )
    rows, means = [], report.results.setdefault("margin", {})
    for title, samples in ((f"{SAMPLES} samples", SAMPLES), ("all the data", most_samples)):
        measure = partial(_by_tasks, mnist, "margin", [5], samples=samples)
        results = _collect(f"The margin rule on {title}", runs, measure)
        rows.append([title, *(percent(results[kind][:, 0], 2) for kind in _KINDS)])
        means[title] = {kind: results[kind].mean() for kind in _KINDS}
    report.table(["", *_KINDS], rows)


def _more_tasks(report: Report, mnist: Mnist, runs: int) -> None:
    report.section(
        "More tasks", f"The margin rule, over {runs} runs. Beyond five, tasks share digits."
    )
    counts = [1, 2, 4, 8, 16, 32, 64]
    results = _collect("More tasks", runs, partial(_by_tasks, mnist, "margin", counts))
    _lines(report, "tasks", "tasks in one memory", counts, results, log=True)


def _flipped_bits(report: Report, mnist: Mnist, runs: int) -> None:
    report.section("Flipped bits", f"The margin rule on five tasks, over {runs} runs.")
    shares = [0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5]

    def measure(seed: int) -> dict[str, Any]:
        votes = (run := mnist.run("margin", seed)).votes()
        return _means(run.memories(votes, share) for share in shares)

    results = _collect("Flipped bits", runs, measure)
    _lines(report, "faults", "share of memory bits flipped", shares, results)
