"""The angle of a vector, by pipelined CORDIC. Twin: `golden.cordic`."""

import math

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import delay

_FRACTION_BITS = 6


def _add_or_subtract(m: Module, a: Value, b: Value, subtract: Value, *, into: Signal) -> Signal:
    """One adder does both, since `a − b = a + ~b + 1`."""
    width = len(into)
    wide_a, wide_b = Signal(width, name="a"), Signal(width, name="b")
    m.d.comb += [wide_a.eq(a), wide_b.eq(b)]
    m.d.sync += into.eq((Cat(1, wide_a) + Cat(subtract, wide_b ^ subtract.replicate(width)))[1:])
    return into


def cordic_latency(bits: int) -> int:
    return bits + 3


class Cordic(wiring.Component):
    """`phase` is the angle of `x + iy`, `latency` cycles later, for a new vector on every cycle.

    `largest` bounds the size of `x` and of `y`. When both are zero, `cancelled` is high and the
    phase is 0. Each step halves what is left of `y`, and so its register narrows by a bit.
    """

    def __init__(self, *, largest: int, bits: int, guard_bits: int) -> None:
        self._largest, self._guard_bits = largest, guard_bits
        self.latency = cordic_latency(bits)
        part = In(range(-largest, largest + 1))
        super().__init__({"x": part, "y": part, "phase": Out(bits), "cancelled": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps, angle_bits = len(self.phase) + 2, len(self.phase) + _FRACTION_BITS
        longest = math.ceil(1.65 * math.sqrt(2) * (self._largest << self._guard_bits)) + steps

        def register(name: str, most: int) -> Signal:
            return Signal(range(-most if name == "y" else 0, most + 1), name=name, reset_less=True)

        left, start = self.x[-1], self._largest << self._guard_bits
        x, y = (
            _add_or_subtract(
                m, Const(0), part.shift_left(self._guard_bits), left, into=register(name, start)
            )
            for name, part in (("x", self.x), ("y", self.y))
        )
        # The angle starts half a step up, so that dropping its fraction rounds it.
        z = delay(m, Cat(Const(1 << _FRACTION_BITS - 1, angle_bits - 1), left), name="z")
        cancelled = delay(m, ~Cat(x, y).any(), steps, name="cancelled")

        for step in range(steps):
            below = y[-1]
            turn = round(math.atan(2**-step) / math.tau * 2**angle_bits)
            next_x, next_y = register("x", longest), register("y", (longest >> step) + 2 * steps)
            x, y = (
                _add_or_subtract(m, x, y.shift_right(step), below, into=next_x),
                _add_or_subtract(m, y, x.shift_right(step), ~below, into=next_y),
            )
            z = delay(m, (z + Mux(below, -turn % 2**angle_bits, turn))[:angle_bits], name="z")

        m.d.comb += [
            self.phase.eq(Mux(cancelled, 0, z[_FRACTION_BITS:])),
            self.cancelled.eq(cancelled),
        ]
        return m
