"""Phase arithmetic that works on each element alone. Twin: `golden.phasor`."""

import math
from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import require_positive, wire


def check_phase_bits(bits: int) -> None:
    if not 2 <= bits <= 12:
        raise ValueError(f"a phase has 2 to 12 bits, not {bits}")


def elements(word: Value, bits: int) -> list[Value]:
    return [word[start : start + bits] for start in range(0, len(word), bits)]


def planes(m: Module, numbers: Sequence[Value], *, name: str) -> list[Value]:
    """Transpose: bit `n` of plane `k` is bit `k` of number `n`."""
    return [
        wire(m, Cat(bits), name=f"{name}_bit{k}")
        for k, bits in enumerate(zip(*numbers, strict=True))
    ]


def cosines(bits: int, table_bits: int, *, lag: float = 0) -> list[int]:
    """For each phase. A lag of a quarter turn gives the sines."""
    amplitude = 2 ** (table_bits - 1) - 1
    return [round(amplitude * math.cos(math.tau * (k / 2**bits - lag))) for k in range(2**bits)]


def look_up(m: Module, phase: Value, table: Sequence[int], bits: int) -> Value:
    """The low `bits` of `table[phase]`, a cycle later."""
    attrs = {"ram_style": "logic"} if len(phase) <= 6 else {}
    rom = memory.Memory(
        shape=bits, depth=len(table), init=[n % 2**bits for n in table], attrs=attrs
    )
    m.submodules += rom
    reader = rom.read_port()
    m.d.comb += reader.addr.eq(phase)
    return reader.data


def midpoint(m: Module, a: Value, b: Value) -> tuple[Value, Value]:
    """The middle of the shorter arc from `a` to `b`, and whether they are opposite."""
    ahead, behind = (wire(m, arc[: len(a)], name="arc") for arc in (b - a, a - b))
    start, length = Mux(ahead[-1], b, a), wire(m, Mux(ahead[-1], behind, ahead), name="length")
    opposite = length[-1]
    return Mux(opposite, 0, (start + length[1:] + length[:2].all())[: len(a)]), opposite


class _Elementwise(wiring.Component):
    latency = 1

    def __init__(self, *, bits: int, lanes: int, flags: Sequence[str] = ()) -> None:
        check_phase_bits(bits)
        require_positive(lanes=lanes)
        self._bits = bits
        pair = data.StructLayout({"a": bits * lanes, "b": bits * lanes})
        result = data.StructLayout({"phases": bits * lanes} | dict.fromkeys(flags, lanes))
        super().__init__({"i": In(stream.Signature(pair)), "o": Out(stream.Signature(result))})

    def combine(self, m: Module, a: Value, b: Value) -> Sequence[Value]:
        """One lane of each field of the result."""
        raise NotImplementedError

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pairs = zip(elements(self.i.p.a, self._bits), elements(self.i.p.b, self._bits), strict=True)
        lanes = [self.combine(m, a, b) for a, b in pairs]
        result = Signal.like(self.o.p, reset_less=True)
        m.d.comb += [self.i.ready.eq(self.o.ready | ~self.o.valid), self.o.p.eq(result)]
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid), result.eq(Cat(zip(*lanes, strict=True)))]
        return m


class Bind(_Elementwise):
    """Adds the phases of `b` to those of `a`, or subtracts them to `unbind`.

    Ports: `i` takes `lanes` phases of each symbol per word, and `o` gives as many.
    Latency: 1 cycle. Throughput: 1 word per cycle.
    """

    def __init__(self, *, bits: int, lanes: int, unbind: bool = False) -> None:
        self._unbind = unbind
        super().__init__(bits=bits, lanes=lanes)

    def combine(self, m: Module, a: Value, b: Value) -> Sequence[Value]:
        return [(a - b if self._unbind else a + b)[: self._bits]]


class Midpoint(_Elementwise):
    """Bundles two symbols, with no trigonometry.

    Ports: `i` takes `lanes` phases of each symbol per word. `o` gives as many, and a bit for each
    that is high where the two were opposite, and so `cancelled` to the phase 0.
    Latency: 1 cycle. Throughput: 1 word per cycle.
    """

    def __init__(self, *, bits: int, lanes: int) -> None:
        super().__init__(bits=bits, lanes=lanes, flags=["cancelled"])

    def combine(self, m: Module, a: Value, b: Value) -> Sequence[Value]:
        return midpoint(m, a, b)
