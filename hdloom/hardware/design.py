"""A model laid out as a chain of stages. Every verb that touches Verilog works through this."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from amaranth.lib import data, wiring

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.cache import digest
from hdloom.errors import InputError, as_input_error
from hdloom.golden.bits import Integers
from hdloom.hardware.lookup import stage_kinds
from hdloom.hardware.search import SearchStage
from hdloom.hardware.stage import Folding, Inlet, Stage
from hdloom.models.request import Request, Subject, as_request
from hdloom.rtl.family import Family
from hdloom.rtl.ram import Image, RamShape, to_columns
from hdloom.sim.words import Words, words

_MAGIC = b"hd\x02"
"""The last byte is the version of the link's protocol."""
_HEAD_BYTES = len(_MAGIC) + 8


class Ports(NamedTuple):
    """What goes into a core and comes out. Its link, registers, driver and bench follow from this."""

    inlet: Inlet
    command: data.StructLayout
    """The rest of each word of `i`: the task, or whatever else says what to do with the sample."""
    result: data.StructLayout


def _knobs(request: Request[Any]) -> list[str]:
    return [knob for kind in stage_kinds(request) for knob in kind.knobs]


@dataclass(frozen=True)
class Design:
    """The hardware for a request, at one folding."""

    request: Request[Any]
    folding: Folding
    spram: tuple[str, ...] = ()
    """Which of `spram_choices` are in SPRAM."""

    @classmethod
    def candidates(cls, subject: Subject, *, plain: bool = False) -> list[Self]:
        """The foldings worth considering for a board or, if `plain`, for none."""
        request = as_request(subject)
        chains: list[tuple[Folding, list[Stage[Any]]]] = [({}, [])]
        for kind in stage_kinds(request):
            chains = [
                (folding := {**so_far, **more}, [*before, kind(request, folding, (), before)])
                for so_far, before in chains
                for more in kind.foldings(request, before, plain=plain)
            ]
        return [cls(request, folding) for folding, _ in chains]

    @classmethod
    def default(cls, subject: Subject) -> Self:
        """The folding to use when there is no board to fit."""
        designs = cls.candidates(subject, plain=True)
        return min(designs, key=lambda d: (d.cycles, [stage.preference for stage in d.stages]))

    @classmethod
    def folded(cls, subject: Subject, folding: str | Folding) -> Self:
        """The design with a folding given by name, such as `beat=4,lanes=784,…`."""
        knobs = _knobs(request := as_request(subject))
        try:
            if isinstance(folding, str):
                pairs = (pair.split("=") for pair in folding.split(","))
                folding = {knob.strip(): int(number) for knob, number in pairs}
            if sorted(folding) != sorted(knobs):
                raise ValueError(folding)
        except ValueError as error:
            raise InputError(f"a folding is {','.join(f'{knob}=N' for knob in knobs)}") from error
        design = cls(request, {knob: folding[knob] for knob in knobs})
        with as_input_error():
            if not design.addressable or max(folding.values()) >> 16:
                raise ValueError("that folding makes a memory too wide or too deep to load")
        return design

    @classmethod
    def identified(cls, subject: Subject, identity: bytes) -> Self:
        """Rebuild a design from its reply to IDENTIFY; raise unless it can hold this model."""
        if not identity.startswith(_MAGIC):
            raise InputError(
                "the design on the board speaks another version of the link; build it again"
            )
        asked = as_request(subject)
        model, request = asked.model, replace(asked, capacity=None, learns=False)
        numbers, knobs = np.frombuffer(identity[_HEAD_BYTES:], "<u2").tolist(), _knobs(request)
        if len(capacity := numbers[len(knobs) :]) == 2 and SearchStage in stage_kinds(request):
            needs = asked.capacity or (len(model.schema.tasks), max(model.schema.row_counts))
            if needs[0] > capacity[0] or needs[1] > capacity[1]:
                raise InputError(
                    f"the board has room for {capacity[0]} tasks of {capacity[1]} classes, "
                    f"not {needs[0]} of {needs[1]}"
                )
            request = replace(request, capacity=(capacity[0], capacity[1]))
            learns = identity[:_HEAD_BYTES] != cls.default(request).identity[:_HEAD_BYTES]
            request = replace(request, learns=learns)
        if (
            len(numbers) < len(knobs)
            or identity[:_HEAD_BYTES] != cls.default(request).identity[:_HEAD_BYTES]
        ):
            raise InputError(
                "the design on the board was built for a model of another shape, seed or wiring, "
                f"or {'without' if asked.raw else 'with'} --raw"
            )
        return cls(request, dict(zip(knobs, numbers, strict=False)))

    @property
    def model(self) -> Any:
        return self.request.model

    @cached_property
    def stages(self) -> list[Stage[Any]]:
        stages: list[Stage[Any]] = []
        for kind in stage_kinds(self.request):
            stages.append(kind(self.request, self.folding, self.spram, tuple(stages)))
        return stages

    @cached_property
    def pipeline(self) -> list[Stage[Any]]:
        """The stages, in the order in which a sample passes them."""
        return sorted(self.stages, key=lambda stage: not stage.leads)

    @cached_property
    def ports(self) -> Ports:
        first, last = self.pipeline[0], self.pipeline[-1]
        return Ports(first.inlet, last.command, last.result)

    @property
    def shows(self) -> dict[str, str]:
        """The core's output streams in the order of its pipeline, and the step that gives each."""
        return {stream: step for stage in self.pipeline for stream, step in stage.shows.items()}

    @property
    def sizes(self) -> dict[str, object]:
        """The sizes that the logic depends on, apart from the folding."""
        return {name: size for stage in self.stages for name, size in stage.sizes.items()}

    @property
    def constants(self) -> dict[str, object]:
        """Anything else of the model that is built into the logic."""
        return {name: value for stage in self.stages for name, value in stage.constants.items()}

    @property
    def identity(self) -> bytes:
        """The reply to IDENTIFY: enough for a host to check its model, and to lay it out.

        Bitstreams in the field hold this, so the names and the order of what is hashed must stay.
        """
        fingerprint = bytes.fromhex(digest(self.model.kind, self.sizes | self.constants))
        numbers = *self.folding.values(), *(self.request.capacity or ())
        return (_MAGIC + fingerprint)[:_HEAD_BYTES] + struct.pack(f"<{len(numbers)}H", *numbers)

    @property
    def fingerprint(self) -> str:
        """A hash of the design and of the model in it."""
        images = (np.packbits(image).tobytes() for image in self.images().values())
        return digest(self.identity, self.spram, *images)

    @property
    def cycles(self) -> int:
        """From one sample to the next, at full rate."""
        return int(max(stage.shape.cycles for stage in self.stages))

    @property
    def memories(self) -> dict[str, RamShape]:
        return {name: ram for stage in self.stages for name, ram in stage.memories.items()}

    @property
    def spram_choices(self) -> list[str]:
        """What is large enough to be worth moving to SPRAM."""
        return [name for stage in self.stages for name in stage.spram_choices]

    def latency(self, family: Family) -> int | None:
        """The most cycles from a lone sample's last word to its result, if a formula gives it."""
        latencies = [stage.latency(family) for stage in self.stages]
        return None if None in latencies else sum(filter(None, latencies))

    def exact_timing(self, family: Family) -> tuple[int, int] | None:
        """Cycles per sample, and from a lone sample's first word to its result, if formulas give both."""
        if not all(stage.is_exact for stage in self.stages):
            return None
        return self.cycles, self.ports.inlet.words - 1 + (self.latency(family) or 0)

    def estimate(self, chip: Toolchain) -> Resources:
        """What the core will take."""
        return Resources().plus(*(stage.area(chip) for stage in self.stages))

    def images(self) -> dict[str, Image]:
        """The contents of each memory."""
        return {name: image for stage in self.stages for name, image in stage.images().items()}

    def core(self, family: Family) -> wiring.Component:
        return self.stages[-1].core(family)

    def random_inputs(self, samples: int, rng: np.random.Generator) -> Integers:
        """Samples that each take `cycles`, as `Model.to_core` would give them."""
        inlet = self.ports.inlet
        return rng.integers(inlet.values.start, inlet.values.stop, (samples, inlet.size))

    def stimulus(self, inputs: Integers, commands: Integers) -> Words:
        """The words of `i`. A task by itself is a command to classify."""
        inlet, layout, _ = self.ports
        each = np.repeat(commands, inlet.words)
        fields = {name: each >> field.offset & (1 << field.width) - 1 for name, field in layout}
        return words(**{inlet.field: inlet.packed(inputs)}, **fields)

    def commands(self, **fields: Integers | int) -> Integers:
        """Commands for `stimulus`, from some of their fields."""
        layout = self.ports.command
        return np.atleast_1d(
            sum(np.int64(each) << layout[name].offset for name, each in fields.items())
        )

    def expected(self, inputs: Integers, commands: Integers) -> dict[str, Words]:
        """What the golden model says that each stream that it `shows` must carry, after a reset."""
        trace, streams = {"inputs": inputs, "commands": commands}, dict[str, Words]()
        tasks = (
            commands % (1 << self.ports.command["task"].width) if self.request.learns else commands
        )
        for stage in self.pipeline:
            streams |= stage.golden(trace, tasks)
        return streams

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
        return ",".join(f"{name}={value}" for name, value in self.folding.items())

    def memory_bits(self) -> tuple[int, int]:
        """The size of the deployed model, and of what is there only for learning."""
        sizes = {name: ram.width * ram.depth for name, ram in self.memories.items()}
        training = sum(sizes[name] for stage in self.stages for name in stage.training_memories)
        return sum(sizes.values()) - training, training

    def columns(self, images: Mapping[str, Image]) -> Iterator[tuple[int, Integers]]:
        """The `load` address and the words of each column of each image."""
        for name, image in images.items():
            for column, content in enumerate(to_columns(image)):
                yield self.memories[name].address(column), content

    def spram_images(self) -> dict[str, Image]:
        """What a bitstream cannot hold, and so must be loaded."""
        return {name: image for name, image in self.images().items() if self.memories[name].spram}

    def load_words(self, images: Mapping[str, Image] | None = None) -> Words:
        """Some `images`, or else the whole model, as words of the `load` port."""
        columns = [(0, np.zeros(0, np.uint32)), *self.columns(images or self.images())]
        return words(
            address=np.concatenate([first + np.arange(len(content)) for first, content in columns]),
            data=np.concatenate([content for _, content in columns]),
        )
