"""What the exported test bench sends, and what the golden model says that it must get back."""

from collections.abc import Sequence

import numpy as np

from hdloom.hardware.design import Design
from hdloom.hardware.protocol import frame, process_requests, write_requests
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.link import Status
from hdloom.rtl.ram import Image, to_bits
from hdloom.sim.words import Octets, resize

_CYCLES = 10_000
"""About what Icarus simulates in a few seconds."""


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


def bench_vectors(design: Design, *, serial: bool) -> dict[str, Image]:
    """Words of the form `{last, task, data}`, and results in 32 bits a field, first lowest.

    On a `serial` link both are instead the bytes of frames.
    """
    rng = np.random.default_rng(0)
    cycles = design.cycles + serial * 200 * (design.ports.inlet.words + 20)
    inputs = design.random_inputs(int(np.clip(_CYCLES // cycles, 2, 32)), rng)
    tasks = np.arange(len(inputs)) % len(design.model.schema.tasks)
    results = design.expected(inputs, tasks)["o"]
    if serial:
        writes = list(write_requests(design, design.spram_images()))
        packed = np.hstack(
            [_bits(results[name], field.width) for name, field in design.ports.result]
        )
        bodies = [b""] * len(writes) + [*map(bytes, np.packbits(packed, axis=1, bitorder="little"))]
        requests = [*writes, *process_requests(design, inputs, tasks)]
        return {
            "input": _frames([request.framed(0) for request in requests]),
            "output": _frames([frame(bytes(2) + body + bytes([Status.RESET])) for body in bodies]),
        }

    data, *_ = design.stimulus(inputs, tasks).values()
    last = np.arange(len(data)) % design.ports.inlet.words == design.ports.inlet.words - 1
    load = design.load_words()
    vectors = {
        "input": np.column_stack(
            [
                _bits(data, design.ports.inlet.word_bits),
                to_bits(tasks.repeat(design.ports.inlet.words), 16),
                last,
            ]
        ),
        "output": np.hstack([_bits(field, 32) for field in results.values()]),
        "load": np.hstack([_bits(load[field], 32) for field in ("data", "address")]),
    }
    return {name: image for name, image in vectors.items() if len(image)}
