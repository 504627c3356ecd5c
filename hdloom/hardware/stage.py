"""One link in a design's chain: a part of a model, folded into a block of hardware."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from amaranth import Shape
from amaranth.lib import data, wiring

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden.bits import Integers
from hdloom.models.model import Model
from hdloom.models.request import Request
from hdloom.rtl.chain import Chain
from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import ceil_div, index
from hdloom.rtl.ports.registers import Operations
from hdloom.rtl.ram import Image, RamShape, fold, to_bits
from hdloom.sim.words import Words

Folding = Mapping[str, int]
"""How much of its work each stage does at once. It changes cycles and area, but never results."""

Trace = dict[str, Any]
"""What the golden model has made of some samples so far: `inputs`, `queries`, and then `match`."""


class Inlet(NamedTuple):
    """How a sample enters a core: `size` numbers, `beat` to a word, in the first field of `i`."""

    field: str
    values: range
    """What each number can be."""
    size: int
    beat: int
    row_length: int
    """Each run of this many numbers starts on a new word."""

    @property
    def bits(self) -> int:
        """The width of one number."""
        return int(Shape.cast(self.values).width)

    @property
    def word_bits(self) -> int:
        return self.beat * self.bits

    @property
    def word(self) -> Shape:
        """The shape of a word: that of a number if it has only one, and otherwise unsigned."""
        return Shape.cast(self.values if self.beat == 1 else self.word_bits)

    @property
    def words(self) -> int:
        """How many words a sample takes."""
        return self.size // self.row_length * ceil_div(self.row_length, self.beat)

    def packed(self, inputs: Integers) -> Image:
        """The words of these samples."""
        return to_bits(fold(inputs.reshape(-1, self.row_length), 1, self.beat), self.bits)


def byte_beat(levels: int) -> int:
    """The fewest numbers below `levels` that fill whole bytes, so that a serial link wastes no bits."""
    return 8 // math.gcd(8, (levels - 1).bit_length())


@dataclass(frozen=True)
class Stage[M: Model](ABC):
    """A chain's first stage also gives its `inlet`, and its last its `command` and `result`."""

    name: ClassVar[str]
    """Of its block in the Verilog."""
    knobs: ClassVar[tuple[str, ...]]
    """The numbers of the folding that it chooses."""
    shows: ClassVar[dict[str, str]]
    """The core's streams that show its work, in order, and the step that gives each."""
    leads: ClassVar[bool] = False
    """Whether samples pass it first, though it is made last, around the stages `before` it."""
    tap: ClassVar[str | None] = None
    """Which of those is its own output, if another stage takes that."""
    is_exact: ClassVar[bool] = False
    """Whether its `cycles` and its `latency` are what a simulation shows, and not just bounds."""
    pace: ClassVar[int] = 0
    """Its place in a toolchain's `usual_mhz`, from the fastest."""
    usual_luts: ClassVar[int] = 6000
    """The most LUTs to spend on a core that has it, unless the user asks for more."""
    training_memories: ClassVar[tuple[str, ...]] = ()
    """Those that are there only for learning."""
    operations: ClassVar[Operations | None] = None
    """What a core that ends with it can do on a bus, apart from classifying."""

    request: Request[M]
    folding: Folding
    spram: tuple[str, ...] = ()
    """Which of the design's `spram_choices` are in SPRAM."""
    before: Sequence[Stage[M]] = ()
    """The stages that come before it."""

    @property
    def model(self) -> M:
        return self.request.model

    @classmethod
    @abstractmethod
    def foldings(
        cls, request: Request[M], before: Sequence[Any], *, plain: bool
    ) -> Iterator[Folding]:
        """The values of its knobs that are worth trying after the stages `before` it.

        `plain` asks for only those of a modest size, for when there is no board to fit.
        """

    @classmethod
    def shrunk(cls, model: M, share: float) -> tuple[M, str] | None:
        """A stand-in for the model with `share` of its size, and the options that would train it."""
        return None

    @property
    @abstractmethod
    def shape(self) -> Any:
        """The dataclass from which its block is made. It has `cycles`, and `memories` by name."""

    @property
    @abstractmethod
    def sizes(self) -> dict[str, object]:
        """The sizes that its logic depends on, apart from the folding."""

    @property
    def constants(self) -> dict[str, object]:
        """Anything else of the model that is built into its logic."""
        return {}

    @property
    def preference(self) -> tuple[int, ...]:
        """Among plain foldings of equal speed, the least is the default."""
        return ()

    @property
    def inlet(self) -> Inlet:
        raise NotImplementedError(f"the {self.name} cannot start a core")

    @property
    def command(self) -> data.StructLayout:
        """The fields of `i` that follow the sample's."""
        return data.StructLayout({"task": index(self.request.tasks)})

    @property
    def result(self) -> data.StructLayout:
        """The payload of `o`."""
        raise NotImplementedError(f"the {self.name} cannot end a core")

    @property
    def memories(self) -> dict[str, RamShape]:
        """What the `load` port can write in it, by name."""
        return dict(self.shape.memories)

    @property
    def spram_choices(self) -> list[str]:
        """What it has that is large enough to be worth moving to SPRAM."""
        return [name for name, ram in self.memories.items() if ram.width * ram.depth > 16384]

    def latency(self, family: Family) -> int | None:
        """The most cycles from a lone sample's last word in to its last out, if a formula gives it."""
        return int(self.shape.latency(family))

    @abstractmethod
    def images(self) -> dict[str, Image]:
        """The contents of its memories."""

    @abstractmethod
    def block(self, family: Family) -> wiring.Component:
        """Its hardware, which has the ports `i`, `o` and `load`."""

    def core(self, family: Family) -> wiring.Component:
        """The whole core that ends with this stage."""
        if not self.before:
            return self.block(family)
        return Chain(*blocks_and_taps([*self.before, self], family))

    @abstractmethod
    def area(self, chip: Toolchain) -> Resources:
        """An estimate of what its block takes."""

    @abstractmethod
    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        """The words of each stream that it `shows`. It adds to the `trace` what later stages need."""


def blocks_and_taps(
    stages: Sequence[Stage[Any]], family: Family
) -> tuple[dict[str, wiring.Component], dict[str, str]]:
    """The arguments of a `Chain` of these stages."""
    taps = {stage.name: stage.tap for stage in stages[:-1] if stage.tap}
    return {stage.name: stage.block(family) for stage in stages}, taps
