"""The nearest row and its runner-up, from distances that arrive a few rows at a time.

Twin: `golden.argmin`.
"""

from typing import NamedTuple

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import delay, index


class _Leader(NamedTuple):
    row: Value
    distance: Value
    runner_up: Value | None


def _least(a: Value, b: Value | None) -> Value:
    return a if b is None else Mux(b < a, b, a)


def _merge(low: _Leader, high: _Leader) -> _Leader:
    """The better of two leaders. The one with the lower rows wins a tie."""
    upset = high.distance < low.distance
    return _Leader(
        Mux(upset, high.row, low.row),
        Mux(upset, high.distance, low.distance),
        Mux(upset, _least(low.distance, high.runner_up), _least(high.distance, low.runner_up)),
    )


def match_layout(rows: int, absent: int) -> data.StructLayout:
    """The result of a search."""
    distance = range(absent + 1)
    return data.StructLayout({"row": index(rows), "distance": distance, "runner_up": distance})


def argmin_latency(rows: int, lanes: int) -> int:
    """The latency of an `ArgMin`, without building one."""
    return (lanes - 1).bit_length() + (lanes < rows)


class ArgMin(wiring.Component):
    """A knock-out tournament among `lanes` rows, then a running best over the groups.

    Ports: `i` takes the distances of the rows from `first_row` up; `first` and `last` mark a
    search's first and last group. A row that must not win has the distance `absent`, which is
    also the runner-up of a single row. `o` follows the last group by `latency` cycles.
    """

    def __init__(self, *, rows: int, lanes: int, absent: int) -> None:
        self._rows, self._lanes, self._absent = rows, lanes, absent
        self.latency = argmin_latency(rows, lanes)
        group = {
            "distances": data.ArrayLayout(range(absent + 1), lanes),
            "first_row": index(rows),
            "first": 1,
            "last": 1,
        }
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(group), always_ready=True)),
                "o": Out(stream.Signature(match_layout(rows, absent), always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        leaders = [_Leader(Const(n), self.i.p.distances[n], None) for n in range(self._lanes)]
        rounds = (self._lanes - 1).bit_length()
        for _ in range(rounds):
            winners = [
                *map(_merge, leaders[::2], leaders[1::2], strict=False),
                *leaders[len(leaders) & ~1 :],
            ]
            leaders = [
                _Leader(*(v if v is None else delay(m, v, name=k) for k, v in w._asdict().items()))
                for w in winners
            ]
        [leader] = leaders
        valid = delay(m, self.i.valid, rounds, name="valid", reset=True)
        alone = Const(self._absent)

        if self._lanes < self._rows:
            first_row, first, last = (
                delay(m, self.i.p[name], rounds, name=name)
                for name in ("first_row", "first", "last")
            )
            best = Signal.like(self.o.p, reset_less=True)
            leader = leader._replace(row=first_row + leader.row)
            merged = _merge(_Leader(best.row, best.distance, best.runner_up), leader)
            with m.If(valid):
                for name, so_far in merged._asdict().items():
                    fresh = getattr(leader, name)
                    m.d.sync += best[name].eq(Mux(first, alone if fresh is None else fresh, so_far))
            leader = _Leader(best.row, best.distance, best.runner_up)
            valid = delay(m, valid & last, name="done", reset=True)

        m.d.comb += self.o.valid.eq(valid)
        for name, value in leader._asdict().items():
            m.d.comb += self.o.p[name].eq(alone if value is None else value)
        return m
