"""From a decision for every window to a report for every event. Twin: `rtl.listening`.

A signal is taken a hop at a time, and a window is its last few hops.
"""

from dataclasses import dataclass

import numpy as np

from hdloom.golden.bits import Bits, Integers

NOTHING = -1
"""What a hop reports if it has no event."""

FLOOR_RISE_BITS, STUCK_ROWS = 5, 64


def swings(readings: Integers, hop: int) -> Integers:
    """How loud each hop of `(rows, channels)` is: the widest range of a channel since the hop before."""
    rows = np.pad(readings.astype(np.int32), [(1, 0), (0, 0)])
    hops = np.lib.stride_tricks.sliding_window_view(rows, hop + 1, axis=0)[::hop]
    return np.asarray(np.ptp(hops, axis=2).max(axis=1))


@dataclass(frozen=True)
class Listener:
    """Which windows to report, of a signal that has `hops` hops of `hop` rows in a window.

    A hop is loud if its swing is at least `quiet`. For `bursts`, such as words, it must also be
    twice the background's, and the one window that has the burst in its middle is reported.
    Otherwise a label is reported once it has held for `hold` loud windows.
    """

    hop: int
    hops: int
    quiet: int = 0
    bursts: bool = False

    @property
    def pause(self) -> int:
        """The quiet hops that end an event."""
        return max(1, 2 * self.hops // 5)

    @property
    def hold(self) -> int:
        return self.hops // 2 + 1

    @property
    def stuck(self) -> int:
        """The hops without any change after which a sensor is taken to be stuck."""
        return max(2 * self.hops, -(-STUCK_ROWS // self.hop))

    @property
    def settling(self) -> int:
        """The hops after a start or a fault whose windows may still hold bad readings."""
        return self.hops + 1

    def reports(
        self, swings: Integers, rows: Integers, unknown: int | None = None
    ) -> tuple[Integers, Bits]:
        """After each hop: the row that it reports, and whether the sensor is at fault.

        `rows` are a classifier's answers for the hops' windows. It never reports `unknown`.
        """
        padded = np.pad(swings, (self.hops - 1, 0))
        windows = np.lib.stride_tricks.sliding_window_view(padded, self.hops)
        older, newer = windows[:, : (self.hops + 1) // 2], windows[:, self.hops // 2 + 1 :]
        centred = older.sum(axis=1) >= newer.sum(axis=1)

        reports, faults = np.full(len(rows), NOTHING), np.zeros(len(rows), bool)
        still, silent, held, floor, settling, fault = 0, 0, 0, 0, self.settling, False
        reported, before = None, 0
        for n, (middle, row) in enumerate(zip(older[:, -1].tolist(), rows.tolist(), strict=True)):
            still = 0 if swings[n] else still + 1
            if still >= self.stuck:
                settling, fault = self.settling, True
            floor = middle if settling else min(middle, floor + (floor >> FLOOR_RISE_BITS) + 1)
            loud = middle >= self.quiet and (not self.bursts or middle > 2 * floor)
            silent = 0 if loud else silent + 1
            held = 0 if settling or not loud else held + 1 if row == before else 1
            if settling or silent >= self.pause:
                reported = None
            elif (held and centred[n] and reported is None) if self.bursts else held >= self.hold:
                reports[n] = NOTHING if row in (reported, unknown) else row
                reported = row
            faults[n] = fault = fault and settling > 0
            settling, before = max(0, settling - 1), row
        return reports, faults
