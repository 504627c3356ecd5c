"""One run of the TP-HDC experiments: random tasks of MNIST digits, in each kind of memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hdloom.binary.counting import learn_task
from hdloom.binary.encoding import usual_levels
from hdloom.data.source import read_data
from hdloom.golden import rules
from hdloom.golden.associative_memory import AssociativeMemory
from hdloom.golden.bits import Bits, Integers, Packed, bipolar, pack, unpack
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.hamming import hamming_distance
from hdloom.golden.quantiser import Quantiser
from hdloom.models.rules import RULES

DIM, SAMPLES, PIXELS = 5000, 100, 784
PAPER_LEVELS = 16
"""The paper does not give its number of levels."""


@dataclass(frozen=True)
class Run:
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
        counters = learn_task(
            RULES[self.rule], queries, rows, classes, dim, self.rng, PIXELS
        ).counters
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
            answers = hamming_distance(queries[:, None], pack(rows)).argmin(axis=1)
            scores.append(float(np.mean(answers == wanted)))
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


class Mnist:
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
        flipping: int = DIM // 2,
    ) -> Run:
        """Tasks share no digit until all ten are used. Only the first task calibrates the encoder.

        With the rule `bundle`, the first and the last level differ in `flipping` dimensions.
        """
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
            encoder = Encoder.random(
                PIXELS, even_segments(DIM, PAPER_LEVELS, flipping=flipping), rng
            )
            encoder = replace(encoder, ids=rng.integers(2, size=(DIM, PIXELS), dtype=bool))
        else:
            quantiser = Quantiser.quantiles(first, levels := usual_levels(first, RULES[rule]))
            encoder = Encoder.random(PIXELS, even_segments(DIM, levels), rng)
            encoder = encoder.calibrated(quantiser(first), rng)
        lessons = [(encoder(quantiser(train.x[chosen])), rows) for chosen, rows in picks]
        questions, asked = encoder(quantiser(test.x)), [members(test.labels, g) for g in groups]
        return Run(rule, lessons, [(questions[chosen], rows) for chosen, rows in asked], rng)
