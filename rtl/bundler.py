"""The weighted bundler, which is also a phasor layer's datapath. Twin: `golden.phasor`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Cat, Const, Module, Value
from amaranth.lib import data

from hdloom.rtl.compressor import Heights, compress, compress_latency
from hdloom.rtl.cordic import Cordic, cordic_latency
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.phasor import check_phase_bits, cosines, elements, look_up, planes
from hdloom.rtl.pipeline import Timeline, ceil_div, delay, require_positive, wire
from hdloom.rtl.reducer import Reducer, accumulate, without_padding


class _Term(NamedTuple):
    """One bit from each lane's product, of the value ±2^column."""

    column: int
    negative: bool
    bits: Value


@dataclass(frozen=True, kw_only=True)
class BundlerShape:
    """`inputs` phases of `bits` bits make one result, `lanes` of them per cycle."""

    inputs: int
    lanes: int
    bits: int
    table_bits: int
    weight_bits: int | None = None
    """Weights are signed, and symmetric: two bits are ternary. `None` makes them all 1."""

    def __post_init__(self) -> None:
        require_positive(inputs=self.inputs, lanes=self.lanes)
        check_phase_bits(self.bits)
        if not 2 <= self.table_bits <= 32 or self.weight_bits not in (None, *range(2, 9)):
            raise ValueError("a table has 2 to 32 bits, and a weight 2 to 8")

    @property
    def largest(self) -> int:
        """The size that a sum can reach, which its accumulator is made to hold."""
        entry, weight = ((1 << bits - 1) - 1 for bits in (self.table_bits, self.weight_bits or 2))
        return self.inputs * entry * weight

    @property
    def guard_bits(self) -> int:
        return max(0, self.bits + 5 - self.table_bits - (self.weight_bits or 2))

    @property
    def heights(self) -> Heights:
        values, weights = ([Const(0)] * bits for bits in (self.table_bits, self.weight_bits or 1))
        columns = [term.column for term in _products(values, weights)]
        return tuple(self.lanes * columns.count(column) for column in range(max(columns) + 1))

    def pipeline(self, family: Family) -> int:
        """Cycles from the last phases to the result."""
        summed = 1 + family.product_latency + compress_latency(self.heights, family) + 1
        return summed + cordic_latency(self.bits)


def _products(values: Sequence[Value], weights: Sequence[Value]) -> list[_Term]:
    """The partial products of two's complement numbers, given as bit planes."""
    top = len(values) - 1
    if len(weights) == 1:  # Present or not.
        return [_Term(k, k == top, value & weights[0]) for k, value in enumerate(values)]
    if len(weights) == 2:  # Ternary, and −v = ~v + 1.
        present, minus = weights
        return [
            _Term(0, False, minus),
            *(_Term(k, k == top, v & present ^ minus) for k, v in enumerate(values)),
        ]
    return [
        _Term(j + k, (k == top) != (j == len(weights) - 1), value & weight)
        for j, weight in enumerate(weights)
        for k, value in enumerate(values)
    ]


def bundle(
    m: Module,
    shape: BundlerShape,
    at: Timeline,
    phases: Value,
    weights: Value | None,
    family: Family,
) -> Cordic:
    """Table, products, sums and angle. `at[0]` describes `phases`; `weights` are a cycle later."""
    if weights is None:
        ones = Const(1).replicate(shape.lanes)
        weight_planes = [without_padding(m, ones, shape.inputs, at[1].last_word)]
    else:
        weight_planes = planes(m, elements(weights, len(weights) // shape.lanes), name="weights")
    m.submodules.cordic = cordic = Cordic(
        largest=shape.largest, bits=shape.bits, guard_bits=shape.guard_bits
    )

    for total, name, lag in ((cordic.x, "cos", 0), (cordic.y, "sin", 1 / 4)):
        table = cosines(shape.bits, shape.table_bits, lag=lag)
        values = [
            look_up(m, phase, table, shape.table_bits) for phase in elements(phases, shape.bits)
        ]
        # A negative bit is added as its complement, and the excess is taken off at the start.
        columns, excess = [Cat() for _ in shape.heights], 0
        for column, negative, bits in _products(planes(m, values, name=name), weight_planes):
            product = wire(m, ~bits if negative else bits, name="product")
            held = delay(m, product, family.product_latency, name="held")
            columns[column] = Cat(columns[column], held)
            excess += negative * shape.lanes << column
        start = -excess * ceil_div(shape.inputs, shape.lanes) % 2 ** len(total)
        step = at[1 + family.product_latency + compress_latency(shape.heights, family)]
        term = compress(m, columns, family)
        m.d.comb += total.eq(accumulate(m, term, step=step, start=start, bits=len(total)))
    return cordic


class Bundler(Reducer):
    """The angle of a sum of unit phasors, each times its weight.

    Ports: `i` takes `lanes` phases per word, and as many `weights` if the shape has them. `o` gives
    one `phase` per `inputs` of them, which is 0 with `cancelled` high if the sum is zero.
    Latency: `latency` cycles after the last word. Throughput: 1 word per cycle.
    """

    def __init__(self, shape: BundlerShape, *, family: Family = GENERIC) -> None:
        self._shape = shape
        super().__init__(
            size=shape.inputs,
            lanes=shape.lanes,
            fields={"phases": shape.bits}
            | ({"weights": shape.weight_bits} if shape.weight_bits else {}),
            result=data.StructLayout({"phase": shape.bits, "cancelled": 1}),
            pipeline=shape.pipeline(family),
            family=family,
        )

    def reduce(self, m: Module, at: Timeline, **fields: Value) -> Value:
        weights = delay(m, fields["weights"], name="weights") if "weights" in fields else None
        cordic = bundle(m, self._shape, at, fields["phases"], weights, self._family)
        return Cat(cordic.phase, cordic.cancelled)
