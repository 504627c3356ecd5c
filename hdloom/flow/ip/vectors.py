"""What the exported test bench sends, and what the golden model says that it must get back."""

from collections.abc import Iterator, Sequence

import numpy as np
from amaranth.lib.data import StructLayout

from hdloom.golden.bits import Integers
from hdloom.hardware.design import Design
from hdloom.hardware.protocol import frame, process_requests, write_requests
from hdloom.rtl.learner import REPORT, Operation
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.link import Status
from hdloom.rtl.ram import Image, to_bits
from hdloom.sim.words import Octets, Words, resize

_CYCLES = 10_000
"""About what Icarus simulates in a few seconds."""
_LESSON = "OPEN", "BUNDLE", "CORRECT", "REVISE", "CLASSIFY", "COMMIT", "CLASSIFY"


def hex_lines(image: Image) -> str:
    """For `$readmemh`."""
    words, digits = np.packbits(image, axis=1, bitorder="little"), ceil_div(image.shape[1], 4)
    return "".join(f"{word[::-1].tobytes().hex()[-digits:]}\n" for word in words)


def _bits(octets: Octets, width: int) -> Image:
    padded = resize(octets, ceil_div(width, 8))
    return np.unpackbits(padded, axis=1, count=width, bitorder="little").view(bool)


def _frames(frames: Sequence[bytes]) -> Image:
    """Bytes, with a bit above each that is high on the last of a frame."""
    last = np.concatenate([np.arange(len(each))[::-1] == 0 for each in frames])
    return np.column_stack([to_bits(np.frombuffer(b"".join(frames), np.uint8), 8), last])


def _commands(design: Design, samples: int) -> Integers:
    """Each task in turn. A learning core then adapts a task and commits one, and is asked after each."""
    tasks: Integers = np.arange(samples) % design.model.core_tasks
    if not design.request.learns:
        return tasks
    operations = np.array([Operation[name] for name in _LESSON])
    writes = np.cumsum(operations != Operation.CLASSIFY)
    lesson = design.commands(
        task=np.where(writes > _LESSON.index("REVISE") + 1, design.request.tasks - 1, 0),
        operation=operations,
        label=np.arange(len(operations)) % 2,
        last_row=design.model.schema.row_counts[0] - 1,
        ticket=np.append(0, writes[:-1]),
    )
    return np.append(tasks, lesson)


def _body(answers: Words, layout: StructLayout) -> Iterator[bytes]:
    """Each word of a stream, as the link sends it."""
    packed = np.hstack([_bits(answers[name], field.width) for name, field in layout])
    return map(bytes, np.packbits(packed, axis=1, bitorder="little"))


def bench_vectors(design: Design, *, serial: bool) -> dict[str, Image]:
    """Words of the form `{last, command, data}`, and results in 32 bits a field, first lowest.

    On a `serial` link both are instead the bytes of frames.
    """
    rng, (inlet, layout, result) = np.random.default_rng(0), design.ports
    cycles = design.cycles + serial * 200 * (inlet.words + 20)
    commands = _commands(design, int(np.clip(_CYCLES // cycles, 2, 32)))
    inputs = design.random_inputs(len(commands), rng)
    expected = design.expected(inputs, commands)
    if serial:
        writes = list(write_requests(design, design.spram_images()))
        results, reports = (
            _body(expected["o"], result),
            design.request.learns and _body(expected["report"], REPORT),
        )
        bodies = [b""] * len(writes) + [
            next(reports if reports and layout.from_bits(command).operation else results)
            for command in commands.tolist()
        ]
        requests = [*writes, *process_requests(design, inputs, commands)]
        return {
            "input": _frames([request.framed(0) for request in requests]),
            "output": _frames([frame(bytes(2) + body + bytes([Status.RESET])) for body in bodies]),
        }
    data, *_ = design.stimulus(inputs, commands).values()
    last, load = np.arange(len(data)) % inlet.words == inlet.words - 1, design.load_words()
    vectors = {
        "input": np.column_stack(
            [_bits(data, inlet.word_bits), to_bits(commands.repeat(inlet.words), 32), last]
        ),
        "output": np.hstack([_bits(field, 32) for field in expected["o"].values()]),
        "load": np.hstack([_bits(load[field], 32) for field in ("data", "address")]),
    }
    return {name: image for name, image in vectors.items() if len(image)}
