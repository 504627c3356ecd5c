"""What the user wants of a design, and which points give it."""

from collections.abc import Iterable
from dataclasses import dataclass

from hdloom.studies.explorer.points import Point

_NEARLY = 0.005
"""Without a least accuracy, this far below the best is good enough."""


@dataclass(frozen=True)
class Goal:
    least_accuracy: float | None = None
    least_rate: float | None = None

    def fast_enough(self, point: Point) -> bool:
        return (point.samples_per_second or 0) >= (self.least_rate or 0)

    def settled(self, points: Iterable[Point]) -> Goal:
        """With a least accuracy, whether or not one was given."""
        best = max((point.accuracy or 0 for point in points if self.fast_enough(point)), default=0)
        least = max(0, best - _NEARLY) if self.least_accuracy is None else self.least_accuracy
        return Goal(least, self.least_rate)

    def ranked(self, points: Iterable[Point]) -> list[Point]:
        """Those that meet it: the smallest first if it has a rate, or else the fastest per LUT."""

        def cost(point: Point) -> tuple[float, float]:
            speed = 1 if self.least_rate else point.samples_per_second or 1
            return (point.luts or 0) / speed, -(point.accuracy or 0)

        least = self.least_accuracy or 0
        accurate = (p for p in points if p.accuracy is not None and p.accuracy >= least)
        return sorted(filter(self.fast_enough, accurate), key=cost)

    def __str__(self) -> str:
        accuracy = [] if self.least_accuracy is None else [f"{self.least_accuracy:.2%}"]
        rate = [f"{self.least_rate:,.0f} samples/s"] if self.least_rate else []
        return "at least " + " and ".join(accuracy + rate)


def front(points: Iterable[Point]) -> list[Point]:
    """The points that no other beats in accuracy, LUTs and speed all at once."""
    merits = {
        point: (point.accuracy, -point.luts, point.samples_per_second)
        for point in points
        if point.accuracy is not None and point.luts and point.samples_per_second
    }
    return [
        point
        for point, ours in merits.items()
        if not any(
            theirs != ours and all(a >= b for a, b in zip(theirs, ours, strict=True))
            for theirs in merits.values()
        )
    ]
