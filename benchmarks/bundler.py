"""The bundler of 8 phases of 8 bits on ECP5, beside a plain design with a CORDIC for each input.

Both take a new bundle on every cycle. The error is the worst, in steps of the phase, over the
random bundles whose exact sum is 1/4 or longer.
"""

import math
from collections.abc import Callable

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from routing import HEADINGS, route

from hdloom.boards.table import FAMILIES
from hdloom.flow.emit import emit
from hdloom.flow.simulators import open_harness
from hdloom.golden.phasor import exact_table_bits
from hdloom.rtl.bundler import Bundler, BundlerShape
from hdloom.rtl.cordic import Cordic
from hdloom.rtl.phasor import elements
from hdloom.rtl.pipeline import delay
from hdloom.rtl.ram import to_bits
from hdloom.sim.words import numbers, words

INPUTS, BITS, BUNDLES = 8, 8, 100_000
WIDTH = exact_table_bits(BITS, INPUTS)
STEPS, ANGLE_BITS = 11, 14


def plus_or_minus(m: Module, a: Value, b: Value, minus: Value, width: int) -> Signal:
    """One adder and its register."""
    total, wide = Signal(signed(width), reset_less=True), Signal(width)
    m.d.comb += wide.eq(b)
    m.d.sync += total.eq((Cat(1, a) + Cat(minus, wide ^ minus.replicate(width)))[1:])
    return total


def phasor(m: Module, phase: Value) -> tuple[Value, Value]:
    """The cosine and the sine, by rotation. The angle that is left narrows by a bit at each step."""
    length = int(0.99 * 2 ** (WIDTH - 1) / 1.6468)
    x, y = Signal(signed(WIDTH)), Signal(signed(WIDTH))
    m.d.comb += x.eq(Mux(phase[-1] ^ phase[-2], -length, length))
    z = phase[:-1].as_signed().shift_left(ANGLE_BITS - BITS)
    for step in range(STEPS):
        back, turn = z[-1], round(math.atan(2**-step) / math.tau * 2**ANGLE_BITS)
        x, y = (
            plus_or_minus(m, x, y.shift_right(step), ~back, WIDTH),
            plus_or_minus(m, y, x.shift_right(step), back, WIDTH),
        )
        z = delay(m, (z + Mux(back, turn, -turn))[: ANGLE_BITS - 1 - step].as_signed(), name="z")
    return x, y


class PlainBundler(wiring.Component):
    """The baseline: those, two adder trees, and the same last CORDIC as ours. It cannot stall."""

    i: wiring.In(stream.Signature(data.StructLayout({"phases": INPUTS * BITS}), always_ready=True))
    o: wiring.Out(stream.Signature(data.StructLayout({"phase": BITS}), always_ready=True))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.angle = angle = Cordic(
            largest=(INPUTS << WIDTH - 1) - 1, bits=BITS, guard_bits=0
        )
        parts = zip(*(phasor(m, phase) for phase in elements(self.i.p.phases, BITS)), strict=True)
        for total, terms in zip((angle.x, angle.y), parts, strict=True):
            while len(terms) > 1:
                terms = [
                    delay(m, a + b, name="sum")
                    for a, b in zip(terms[::2], terms[1::2], strict=True)
                ]
            m.d.comb += total.eq(terms[0])
        self.latency = STEPS + int(math.log2(INPUTS)) + angle.latency
        valid = delay(m, self.i.valid, self.latency, name="valid")
        m.d.comb += [self.o.p.phase.eq(angle.phase), self.o.valid.eq(valid)]
        return m


def ours() -> Bundler:
    shape = BundlerShape(inputs=INPUTS, lanes=INPUTS, bits=BITS, table_bits=WIDTH)
    return Bundler(shape, family=FAMILIES["ecp5"])


def worst_error(make: Callable[[], wiring.Component]) -> float:
    phases = np.random.default_rng(0).integers(2**BITS, size=(BUNDLES, INPUTS))
    exact = np.exp(2j * np.pi * phases / 2**BITS).sum(axis=1)
    with open_harness(emit(make, make.__name__, "", (WIDTH, STEPS, ANGLE_BITS))) as harness:
        like = {"o": words(phase=phases[:, 0])}
        run = harness.run({"i": words(phases=to_bits(phases, BITS))}, like, patience=100)
    assert (np.diff(run.cycles.get("o", [0, 1])) == 1).all()
    got = np.exp(2j * np.pi * numbers(run.outputs["o"]["phase"]) / 2**BITS)
    return float(
        np.abs(np.angle(got * exact.conj()))[np.abs(exact) >= 0.25].max() / math.tau * 2**BITS
    )


if __name__ == "__main__":
    print(f"| Design | {HEADINGS} | Latency, cycles | Error | Results/s per LUT |")
    for name, make in (("hdloom", ours), ("A CORDIC per input", PlainBundler)):
        error, figures = worst_error(make), route(block := make(), "ecp5")
        rate = 1e6 * figures.mhz / figures.luts
        print(f"| {name} | {figures} | {block.latency} | {error:.2f} | {rate:,.0f} |", flush=True)
