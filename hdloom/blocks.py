"""Single blocks as Verilog, for use in other designs."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from amaranth.lib import wiring

from hdloom.boards.table import FAMILIES
from hdloom.boards.verilog import Verilog
from hdloom.errors import InputError, as_input_error
from hdloom.files import StrPath, write_files
from hdloom.generating import check_module_name, emit
from hdloom.golden.encoder import even_segments
from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.classifier import Classifier, ClassifierShape
from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.hamming import HammingDistance
from hdloom.rtl.task_key import TaskKey

MAX_SIZE, MAX_LANES = 1 << 17, 1 << 14


@dataclass(frozen=True)
class Block:
    verilog: list[Path]
    top: str
    latency_cycles: int
    """From the last word in to the last word out, when nothing else is in the block."""


def _hamming(family: Family, *, width: int = 512, dim: int = 0) -> HammingDistance:
    return HammingDistance(dim=dim or width, lanes=width, family=family)


def _task_key(family: Family, *, width: int = 64, dim: int = 2048, tasks: int = 16) -> TaskKey:
    return TaskKey(dim=dim, lanes=width, tasks=tasks)


def _memory(
    family: Family,
    *,
    width: int = 64,
    dim: int = 2048,
    classes: int = 10,
    tasks: int = 1,
    rows: int = 0,
) -> AssociativeMemory:
    width = min(width, dim)
    shape = SearchShape(
        dim=dim,
        rows=classes,
        tasks=tasks,
        ragged=tasks > 1,
        beat=width,
        lanes=width,
        parallel=rows or min(classes, 16),
    )
    _check_lanes(shape.lanes * shape.parallel)
    return AssociativeMemory(shape, images={}, family=family)


def _encoder_shape(
    features: int, levels: int, dim: int, width: int, dims: int, seed: int, tasks: int
) -> EncoderShape:
    if not 2 <= levels <= 256 or dim < 1:
        raise ValueError("levels must be from 2 to 256, and dim at least 1")
    width = min(width or features, features)
    _check_lanes(width * dims)
    segments = even_segments(dim, levels)
    return EncoderShape(
        features=features,
        segments=segments,
        id_seed=seed or None,
        tasks=tasks,
        beat=width,
        lanes=width,
        dims=dims,
    )


def _encoder(
    family: Family,
    *,
    features: int = 64,
    levels: int = 4,
    dim: int = 2048,
    width: int = 0,
    dims: int = 1,
    seed: int = 0x2F6E2B1,
) -> Encoder:
    shape = _encoder_shape(features, levels, dim, width, dims, seed, 1)
    images = shape.images(np.full(dim, features // 2), None)
    return Encoder(shape, images=images, family=family)


def _classifier(
    family: Family,
    *,
    features: int = 64,
    levels: int = 4,
    dim: int = 2048,
    classes: int = 10,
    tasks: int = 1,
    width: int = 0,
    dims: int = 1,
    rows: int = 0,
    seed: int = 0x2F6E2B1,
) -> Classifier:
    encoder = _encoder_shape(features, levels, dim, width, dims, seed, tasks)
    search = SearchShape(
        dim=dim,
        rows=classes,
        tasks=tasks,
        ragged=tasks > 1,
        beat=dims,
        lanes=dims,
        parallel=rows or min(classes, 16),
    )
    images = encoder.images(np.full(dim, features // 2), None)
    return Classifier(ClassifierShape(encoder, search), images=images, family=family)


def _check_lanes(lanes: int) -> None:
    if lanes > MAX_LANES:
        raise ValueError(f"that is {lanes:,} lanes in all; the limit is {MAX_LANES:,}")


BLOCKS: dict[str, Callable[..., wiring.Component]] = {
    "hamming": _hamming,
    "task-key": _task_key,
    "memory": _memory,
    "encoder": _encoder,
    "classifier": _classifier,
}


def block(
    name: str, path: StrPath, *, family: str = "generic", top: str | None = None, **sizes: int
) -> Block:
    """Write one of `BLOCKS` to `path`. Its memories start empty, and are written through `load`."""
    verilog, latency = block_verilog(name, family=family, top=top, **sizes)
    write_files({Path(path): verilog.text.encode()})
    return Block([Path(path)], verilog.top, latency)


def block_verilog(
    name: str, *, family: str = "generic", top: str | None = None, **sizes: int
) -> tuple[Verilog, int]:
    """The Verilog, and the latency."""
    if name not in BLOCKS:
        raise InputError(f"unknown block {name!r}; use {', '.join(BLOCKS)}")
    if family not in FAMILIES:
        raise InputError(f"unknown family {family!r}; use {', '.join(FAMILIES)}")
    defaults = dict(inspect.getfullargspec(BLOCKS[name]).kwonlydefaults or {})
    for size, value in sizes.items():
        if size not in defaults:
            raise InputError(
                f"the {name} block takes {', '.join(f'--{s}' for s in defaults)}, not --{size}".replace(
                    "_", "-"
                )
            )
        most = MAX_LANES if size == "width" else MAX_SIZE
        if size != "seed" and not 1 <= value <= most:
            raise InputError(f"--{size} must be from 1 to {most:,}, not {value}")
    check_module_name(top := top or f"hdloom_{name.replace('-', '_')}")

    sizes = defaults | sizes
    with as_input_error():
        component = BLOCKS[name](FAMILIES[family], **sizes)
    header = [
        f"Generated by hdloom: the {name} block.",
        "",
        inspect.cleandoc(component.__doc__ or "").encode("ascii", "replace").decode(),
        "",
        f"Sizes:   {', '.join(f'{size} {value}' for size, value in sizes.items() if value)}",
        f"Family:  {family}",
        f"Latency: {component.latency} cycles from the last word in to the last word out",
    ]
    return emit(lambda: component, top, "\n".join(header), sizes), component.latency
