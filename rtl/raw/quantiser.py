"""From a feature to its level, by a binary search among its cut points. Twin: `golden.quantiser`."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from amaranth import Cat, Const, Module, Shape, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, delay
from hdloom.rtl.ram import LOAD, Image, Ram, RamBank, RamShape, to_bits
from hdloom.rtl.skid import SkidQueue

_MEMORY_NUMBER, _STEP_CYCLES = 9, Ram.latency + 1


@dataclass(frozen=True, kw_only=True)
class QuantiserShape:
    """Features take turns, one for each of `kept`, and those that are kept each become a level."""

    values: range
    kept: tuple[bool, ...]
    levels: int
    lanes: int = 1
    """Features in a word. With more than one, all are kept."""

    def __post_init__(self) -> None:
        if self.lanes > 1 and (len(self.kept) % self.lanes or not all(self.kept)):
            raise ValueError(f"these features cannot be taken {self.lanes} at a time")

    @property
    def steps(self) -> int:
        """Of the search: one for each bit of a level, from the highest."""
        return (self.levels - 1).bit_length()

    @property
    def cut(self) -> Shape:
        return Shape.cast(self.values)

    @property
    def words(self) -> int:
        """Of levels, for a sample."""
        return sum(self.kept) // self.lanes

    @property
    def word(self) -> Shape:
        return self.cut if self.lanes == 1 else Shape(self.lanes * self.cut.width)

    @property
    def memories(self) -> dict[str, RamShape]:
        """Each lane's in turn. Step n chooses among 2ⁿ cut points, by the bits that are known so far."""
        places = enumerate(product(range(self.lanes), range(self.steps)))
        return {
            f"cuts{number}": RamShape(
                _MEMORY_NUMBER, self.cut.width, self.words << n, first_column=number
            )
            for number, (_, n) in places
        }

    @property
    def pipeline(self) -> int:
        return 1 + _STEP_CYCLES * self.steps

    def images(self, cuts: NDArray[np.integer]) -> dict[str, Image]:
        """From `(features, levels − 1)` ascending cut points. No value exceeds those that it adds."""
        spare = [(0, 0), (0, (1 << self.steps) - self.levels)]
        full = np.pad(cuts, spare, constant_values=self.values[-1])
        gaps = [1 << self.steps - n for n in range(self.steps)]
        return {
            name: to_bits(full[lane :: self.lanes, gap // 2 - 1 :: gap].ravel(), self.cut.width)
            for name, (lane, gap) in zip(
                self.memories, product(range(self.lanes), gaps), strict=True
            )
        }


class Quantiser(wiring.Component):
    """Takes `lanes` numbers in every cycle, and gives how many of its feature's cut points each exceeds.

    Ports: `i` takes a sample's numbers in turn, and `o` gives the levels of those that are kept.
    `load` writes the cut points.
    """

    def __init__(
        self, shape: QuantiserShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._images, self._family = shape, images, family
        super().__init__(
            {
                "i": In(stream.Signature(shape.word)),
                "o": Out(stream.Signature(shape.lanes * shape.steps)),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, taken = self._shape, self.i.valid & self.i.ready
        rams = RamBank(m, shape.memories, self._images, self.load, self._family)
        m.submodules.queue = queue = SkidQueue(
            len(self.o.p), pipeline=shape.pipeline, interval=1, family=self._family
        )
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += self.i.ready.eq(queue.go)

        if not all(shape.kept):
            place = Counter(m, len(shape.kept), taken, name="place").value
            taken &= Cat(map(Const, shape.kept)).bit_select(place, 1)
        valid, word = delay(m, taken, name="valid", reset=True), delay(m, self.i.p, name="value")
        places = []
        for _ in range(shape.steps):
            places.append(Counter(m, shape.words, valid, name="feature").value)
            valid = delay(m, valid, _STEP_CYCLES, name="valid", reset=True)

        levels, names = [], iter(shape.memories)
        for lane in range(shape.lanes):
            value, level = Signal(shape.cut, name="number"), Cat()
            m.d.comb += value.eq(word.word_select(lane, shape.cut.width))
            for place in places:
                cut = Signal(shape.cut, name="cut")
                m.d.comb += cut.eq(rams.read(next(names), Cat(level, place)))
                value, known = (
                    delay(m, each, Ram.latency, name="waiting") for each in (value, level)
                )
                level = delay(m, Cat(value > cut, known), name="level")
                value = delay(m, value, name="value")
            levels.append(level)
        m.d.comb += [queue.i.valid.eq(valid), queue.i.p.eq(Cat(levels))]
        return m
