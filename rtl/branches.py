"""Blocks side by side, each of which works on its own part of every sample."""

from collections.abc import Sequence

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import Counter
from hdloom.rtl.ram import ADDRESS, LOAD, RamShape

FIRST_MEMORY = 5
_OWN_COLUMN_BITS = ADDRESS["column"].width - ADDRESS["memory"].width


def branch_memory(branch: int, ram: RamShape) -> RamShape:
    """Where a branch's memory is found: the branch has a number, and the memory some columns of it."""
    column = ram.number << _OWN_COLUMN_BITS | ram.first_column
    return ram._replace(number=FIRST_MEMORY + branch, first_column=column)


def _turns(m: Module, sizes: Sequence[int], step: Value, *, name: str) -> Signal:
    """A bit for each of `sizes`. They take turns to be high, each for so many steps."""
    turn = Signal(len(sizes), init=1, name=name)
    counters = [
        Counter(m, n, step & bit, name=f"{name}_word") for n, bit in zip(sizes, turn, strict=True)
    ]
    with m.If(step & (turn & Cat(each.last for each in counters)).any()):
        m.d.sync += turn.eq(turn.rotate_left(1))
    return turn


class Branches(wiring.Component):
    """Gives each branch its run of a sample's words, and joins their results in the same order.

    Parameters: branch n takes `takes[n]` words and then `gives` so many, with no need of any others.
    Their payloads are laid out as `inward` and `outward` are.
    Ports: `load` reaches each one's memories at their `branch_memory`.
    """

    def __init__(
        self,
        branches: Sequence[wiring.Component],
        *,
        takes: Sequence[int],
        gives: int,
        inward: data.Layout,
        outward: data.Layout,
    ) -> None:
        self._branches, self._takes, self._gives = branches, takes, gives
        streams = {"i": In(stream.Signature(inward)), "o": Out(stream.Signature(outward))}
        super().__init__({**streams, "load": In(LOAD)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fed = _turns(m, self._takes, self.i.valid & self.i.ready, name="fed")
        heard = _turns(m, [self._gives] * len(fed), self.o.valid & self.o.ready, name="heard")
        address = self.load.p.address
        for n, branch in enumerate(self._branches):
            m.submodules[f"branch{n}"] = branch
            m.d.comb += [
                branch.i.valid.eq(self.i.valid & fed[n]),
                branch.i.p.eq(self.i.p.as_value()),
                branch.o.ready.eq(self.o.ready & heard[n]),
                branch.load.valid.eq(self.load.valid & (address.memory == FIRST_MEMORY + n)),
                branch.load.p.address.word.eq(address.word),
                branch.load.p.address.column.eq(address.column[:_OWN_COLUMN_BITS]),
                branch.load.p.address.memory.eq(address.column[_OWN_COLUMN_BITS:]),
                branch.load.p.data.eq(self.load.p.data),
            ]
            with m.If(fed[n]):
                m.d.comb += self.i.ready.eq(branch.i.ready)
            with m.If(heard[n]):
                m.d.comb += [self.o.valid.eq(branch.o.valid), self.o.p.eq(branch.o.p.as_value())]
        return m
