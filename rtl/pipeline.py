"""Pieces of a free-running pipeline.

Inside a block nothing stalls: data registers have neither an enable nor a reset, and only the
flags that say which cycles carry data are reset. Handshakes exist at a block's edges.
"""

import copy
from collections.abc import Callable, Sequence

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data


def index(count: int) -> range:
    """The shape of a number below `count`; never zero bits wide, which Verilog cannot say."""
    return range(max(2, count))


def delay(
    m: Module, value: ValueLike, cycles: int = 1, *, name: str, reset: bool = False
) -> Signal:
    """`value` as it was `cycles` ago."""
    if isinstance(value, Const):
        return value
    for _ in range(cycles):
        register = Signal.like(value, name=name, reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def wire(m: Module, value: Value, *, name: str) -> Signal:
    """Name an expression. Amaranth would otherwise emit it again at every use."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


Cut = Callable[..., Signal]
"""What follows a step of logic: `delay` for a register, or `wire` for none."""


class Cuts:
    """Puts a register after every `depth`-th step of some logic. `cycles` counts those so far."""

    def __init__(self, depth: int) -> None:
        self._depth, self._steps = depth, 0

    @property
    def cycles(self) -> int:
        return self._steps // self._depth

    def __next__(self) -> Cut:
        """What follows the next step. Every signal that crosses it must go through this."""
        self._steps += 1
        return wire if self._steps % self._depth else delay


class Counter:
    """Counts the cycles with `step` high, modulo `count`. `first` and `last` are registers.

    A step with `restart` high goes back to the first.
    """

    def __init__(
        self, m: Module, count: int, step: Value | int, *, restart: Value | int = 0, name: str
    ) -> None:
        self.value, self.first, self.last = Const(0, 1), Const(1), Const(1)
        if count > 1:
            self.value = Signal(range(count), name=name)
            self.first = Signal(init=1, name=f"{name}_first")
            self.last = Signal(name=f"{name}_last")
            to_zero = restart if count == 1 << len(self.value) else restart | self.last
            with m.If(step):
                m.d.sync += [
                    self.value.eq(Mux(to_zero, 0, self.value + 1)),
                    self.first.eq(self.last | restart),
                    self.last.eq(Mux(restart, 0, self.value == count - 2)),
                ]


class Timeline:
    """A control word on its way down the pipeline: `timeline[n]` is the word `n` cycles on.

    The word has a `valid` field, and that alone is reset.
    """

    def __init__(self, m: Module, word: data.View, *, name: str) -> None:
        self._m, self._name, self._stages, self._origin = m, name, [word], 0

    def __getitem__(self, cycles: int) -> data.View:
        m = self._m
        while len(self._stages) <= self._origin + cycles:
            name, before = f"{self._name}{len(self._stages)}", self._stages[-1]
            after = Signal.like(before, name=name)
            m.d.comb += after.eq(delay(m, before, name=f"{name}_held"))
            m.d.comb += after.valid.eq(delay(m, before.valid, name=f"{name}_valid", reset=True))
            self._stages.append(after)
        return self._stages[self._origin + cycles]

    def later(self, cycles: int) -> Timeline:
        """The same registers, counted from `cycles` on."""
        later = copy.copy(self)
        later._origin += cycles
        return later


def require_positive(**sizes: int) -> None:
    """Refuse a size below one, by name."""
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be at least 1, not {size}")


def ceil_div(size: int, part: int) -> int:
    """The quotient, rounded up: how many of `part` it takes to cover `size`."""
    return -(-size // part)


def select(selector: Value, choices: Sequence[Value]) -> Value:
    """`choices[selector]`, as a tree of multiplexers. A selector past the end gives any of them."""
    for bit in selector:
        pairs = zip(choices[::2], choices[1::2], strict=False)
        choices = [*(Mux(bit, odd, even) for even, odd in pairs), *choices[len(choices) & ~1 :]]
    return choices[0]
