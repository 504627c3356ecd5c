"""A model laid out as hardware. Every verb that touches Verilog works through this interface."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from amaranth.lib import data, wiring

from hdloom.boards.toolchain import Resources
from hdloom.cache import digest
from hdloom.errors import InputError, as_input_error
from hdloom.golden.bits import Integers
from hdloom.model import Model
from hdloom.rtl.family import Family
from hdloom.rtl.ram import ADDRESS, Image, RamShape, to_columns
from hdloom.sim.words import Words, words

M = TypeVar("M", bound=Model)

_MAGIC = b"hd\x01"
"""The last byte is the version of the link's protocol."""


@dataclass(frozen=True)
class Design(ABC, Generic[M]):
    """A model and a folding, which changes cycles and area but never results."""

    Folding: ClassVar[type[Any]]
    """A dataclass of whole numbers."""
    stages: ClassVar[dict[str, str]]
    """The core's output streams in the order of its pipeline, and the stage that each shows."""

    training_memories: ClassVar[tuple[str, ...]] = ()
    usual_mhz: ClassVar[dict[str, float]]
    """The first clock to try, for each family."""
    usual_luts: ClassVar[int]
    """The most LUTs to spend unless the user asks for more."""

    model: M
    folding: Any
    spram: str | None = None
    """Which of `spram_choices` is in SPRAM."""

    @classmethod
    @abstractmethod
    def candidates(cls, model: M) -> Iterator[Self]:
        """The foldings worth considering for a board."""

    @classmethod
    @abstractmethod
    def default(cls, model: M) -> Self:
        """The folding to use when there is no board to fit."""

    @abstractmethod
    def shrunk(self, share: float) -> tuple[M, str] | None:
        """A stand-in for the model with `share` of its size, and the options that would train it."""

    @property
    @abstractmethod
    def shape(self) -> Any:
        """The dataclass from which the core is made."""

    @property
    @abstractmethod
    def sizes(self) -> dict[str, object]:
        """All that the logic depends on, apart from the folding."""

    @property
    @abstractmethod
    def cycles(self) -> int:
        """From one sample to the next, at full rate."""

    @property
    @abstractmethod
    def beats(self) -> int:
        """Words of the `i` stream in one sample."""

    @property
    @abstractmethod
    def beat_bits(self) -> int:
        """The width of the first field of `i`."""

    @property
    @abstractmethod
    def result(self) -> data.StructLayout:
        """The payload of `o`; it includes the winning `row`."""

    @property
    @abstractmethod
    def memories(self) -> dict[str, RamShape]: ...

    @property
    @abstractmethod
    def spram_choices(self) -> list[str]:
        """What is large enough to be worth moving to SPRAM."""

    @abstractmethod
    def images(self) -> dict[str, Image]: ...

    @abstractmethod
    def core(self, family: Family) -> wiring.Component: ...

    @abstractmethod
    def estimate(self, family: Family) -> Resources:
        """What the core will take."""

    def latency(self, family: Family) -> int | None:
        """The most cycles from a lone sample's last word to its result, if a formula gives it."""
        return None

    @abstractmethod
    def random_inputs(self, samples: int, rng: np.random.Generator) -> Integers:
        """Samples that each take `cycles`, as `Model.to_core` would give them."""

    @abstractmethod
    def stimulus(self, inputs: Integers, tasks: Integers) -> Words:
        """The words of `i`, with the data as the first field."""

    @abstractmethod
    def expected(self, inputs: Integers, tasks: Integers) -> dict[str, Words]:
        """What the golden model says that each of `stages` carries."""

    @classmethod
    def folded(cls, model: M, folding: str | Mapping[str, int]) -> Self:
        """The design with a folding given by name, such as `beat=4,lanes=784,…`."""
        names = [field.name for field in fields(cls.Folding)]
        try:
            if isinstance(folding, str):
                folding = {
                    k.strip(): int(v) for k, v in (pair.split("=") for pair in folding.split(","))
                }
            design = cls(model, cls.Folding(**folding))
        except (TypeError, ValueError) as error:
            raise InputError(f"a folding is {','.join(f'{name}=N' for name in names)}") from error
        with as_input_error():
            if not design.addressable or max(folding.values()) >> 16:
                raise ValueError("that folding makes a memory too wide or too deep to load")
        return design

    @classmethod
    def identified(cls, model: M, identity: bytes) -> "Design[M]":
        """The design that gave this `identity`, with `model` in it."""
        return cls.matching(model, identity)

    @classmethod
    def matching(cls, model: M, identity: bytes) -> Self:
        """The same, if it is of this very class."""
        if not identity.startswith(_MAGIC):
            raise InputError("the design on the board speaks another protocol; build it again")
        if identity[3:11] != cls.default(model).identity[3:11]:
            raise InputError(
                "the design on the board was built for a model of another shape or seed"
            )
        numbers = (number for (number,) in struct.iter_unpack("<H", identity[11:]))
        return cls(model, cls.Folding(*numbers))

    @property
    def identity(self) -> bytes:
        """The reply to IDENTIFY: enough for a host to check its model, and to lay it out."""
        fingerprint = bytes.fromhex(digest(self.model.kind, self.sizes))[:8]
        return _MAGIC + fingerprint + b"".join(struct.pack("<H", n) for n in astuple(self.folding))

    @property
    def addressable(self) -> bool:
        """Whether the `load` port reaches all of every memory."""
        return all(ram.addressable for ram in self.memories.values())

    @property
    def patience(self) -> int:
        """Cycles of silence after which the core has surely stopped."""
        return 8 * self.cycles + self.memory_bits()[1] + 10_000

    @property
    def folding_text(self) -> str:
        return ",".join(f"{name}={value}" for name, value in vars(self.folding).items())

    def memory_bits(self) -> tuple[int, int]:
        """The size of the deployed model, and of what is there only for learning."""
        sizes = {name: ram.width * ram.depth for name, ram in self.memories.items()}
        training = sum(sizes[name] for name in self.training_memories)
        return sum(sizes.values()) - training, training

    def columns(self, images: Mapping[str, Image]) -> Iterator[tuple[int, Integers]]:
        """The `load` address and the words of each column of each image."""
        for name, image in images.items():
            for column, content in enumerate(to_columns(image)):
                place = {"memory": self.memories[name].number, "column": column}
                yield ADDRESS.const(place).as_bits(), content

    def spram_images(self) -> dict[str, Image]:
        """What a bitstream cannot hold, and so must be loaded."""
        return {name: image for name, image in self.images().items() if self.memories[name].spram}

    def load_words(self, images: Mapping[str, Image] | None = None) -> Words:
        """Some `images`, or else the whole model, as words of the `load` port."""
        columns = list(self.columns(images or self.images()))
        return words(
            address=np.concatenate([first + np.arange(len(content)) for first, content in columns]),
            data=np.concatenate([content for _, content in columns]),
        )
