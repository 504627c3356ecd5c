"""Single blocks as Verilog, for use in other designs."""

import inspect
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from amaranth.lib import wiring

from hdloom.boards.table import FAMILIES
from hdloom.boards.verilog import emit
from hdloom.errors import InputError, as_input_error, check_range
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.emit import check_module_name, netlist_of
from hdloom.golden.encoder import even_segments
from hdloom.golden.front_ends import TAPS, Bank, Counts, Extractor, Stats
from hdloom.golden.phasor import exact_table_bits
from hdloom.hardware.front_ends import front_end_block
from hdloom.hardware.planner import find_family
from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.bundler import Bundler, BundlerShape
from hdloom.rtl.chain import Chain
from hdloom.rtl.codebook import Codebook, CodebookShape, Similarity, SymbolShape
from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.front_end import FrontEnd
from hdloom.rtl.hamming import HammingDistance
from hdloom.rtl.ngram import NGramBundler, NGramShape
from hdloom.rtl.phasor import Bind, Midpoint
from hdloom.rtl.task_key import TaskKey

MAX_SIZE, MAX_LANES, _MOST_CHANNELS = 1 << 17, 1 << 14, 64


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
) -> Chain:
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
    blocks = {
        "encoder": Encoder(encoder, images=images, family=family),
        "search": AssociativeMemory(search, images={}, family=family),
    }
    return Chain(blocks, {"encoder": "query"})


def _ngram(
    family: Family,
    *,
    width: int = 32,
    dim: int = 2048,
    ngram: int = 3,
    steps: int = 256,
    tasks: int = 1,
) -> NGramBundler:
    _check_lanes(width * ngram)
    return NGramBundler(
        NGramShape(dim=dim, dims=width, n=ngram, steps=steps, tasks=tasks), family=family
    )


def _stats(family: Family, *, channels: int = 3, steps: int = 128, features: int = 8) -> FrontEnd:
    check_range("--features", features, 4, 16)
    return _front_end(Stats(features - 3, np.zeros((0, channels), np.int16)), steps, channels)


def _bank(family: Family, *, channels: int = 1, steps: int = 512, features: int = 32) -> FrontEnd:
    check_range("--features", features, 3, 128)
    return _front_end(Bank.spaced(features, widening=False), steps, channels)


def _mel_bank(
    family: Family, *, channels: int = 1, steps: int = 512, features: int = 16
) -> FrontEnd:
    check_range("--features", features, 4, 128)
    return _front_end(Bank.spaced(features, widening=True), steps, channels)


def _counts(
    family: Family, *, channels: int = 1, steps: int = 128, features: int = 84, seed: int = 0
) -> FrontEnd:
    check_range("--steps", steps, TAPS, 4096)
    check_range("--features", features, 1, 1024)
    check_range("--channels", channels, 1, _MOST_CHANNELS)
    silence = np.zeros((1, steps, channels), np.int16)
    return _front_end(Counts.drawn(silence, features, np.random.default_rng(seed)), steps, channels)


def _front_end(extractor: Extractor, steps: int, channels: int) -> FrontEnd:
    check_range("--channels", channels, 1, _MOST_CHANNELS)
    return front_end_block(extractor, rows=steps, channels=channels)


def _check_lanes(lanes: int) -> None:
    if lanes > MAX_LANES:
        raise ValueError(f"that is {lanes:,} lanes in all; the limit is {MAX_LANES:,}")


def _bind(family: Family, *, width: int = 1, bits: int = 8) -> Bind:
    return Bind(bits=bits, lanes=width)


def _unbind(family: Family, *, width: int = 1, bits: int = 8) -> Bind:
    return Bind(bits=bits, lanes=width, unbind=True)


def _midpoint(family: Family, *, width: int = 1, bits: int = 8) -> Midpoint:
    return Midpoint(bits=bits, lanes=width)


def _bundler(
    family: Family,
    *,
    inputs: int = 8,
    width: int = 0,
    bits: int = 8,
    table_bits: int = 0,
    weight_bits: int = 0,
) -> Bundler:
    shape = BundlerShape(
        inputs=inputs,
        lanes=width or min(inputs, 8),
        bits=bits,
        table_bits=table_bits or exact_table_bits(bits, inputs),
        weight_bits=weight_bits or None,
    )
    _check_lanes(shape.lanes * shape.table_bits)
    return Bundler(shape, family=family)


def _similarity(
    family: Family, *, dim: int = 1000, width: int = 8, bits: int = 8, table_bits: int = 8
) -> Similarity:
    _check_lanes(width * table_bits)
    return Similarity(
        SymbolShape(dim=dim, lanes=width, bits=bits, table_bits=table_bits), family=family
    )


def _codebook(
    family: Family,
    *,
    dim: int = 1000,
    classes: int = 10,
    width: int = 8,
    bits: int = 8,
    table_bits: int = 8,
) -> Codebook:
    _check_lanes((width := min(width, dim)) * table_bits)
    shape = CodebookShape(
        dim=dim, rows=classes, beat=width, lanes=width, bits=bits, table_bits=table_bits
    )
    return Codebook(shape, images={}, family=family)


BLOCKS: dict[str, Callable[..., wiring.Component]] = {
    make.__name__.strip("_").replace("_", "-"): make
    for make in (
        *(_hamming, _task_key, _memory, _encoder, _classifier, _ngram),
        *(_stats, _bank, _mel_bank, _counts),
        *(_bind, _unbind, _midpoint, _bundler, _similarity, _codebook),
    )
}


def block(
    name: str,
    path: StrPath,
    *,
    family: str = "generic",
    netlist: bool = False,
    top: str | None = None,
    **sizes: int,
) -> Block:
    """Write one of `BLOCKS` to `path`. Its memories start empty, and are written through `load`.

    With `netlist` it is written as the cells of its `family`, mapped and tuned.
    """
    if name not in BLOCKS:
        raise InputError(f"unknown block {name!r}; use {', '.join(BLOCKS)}")
    chip, family = find_family(family), family.lower()
    defaults = dict(inspect.getfullargspec(BLOCKS[name]).kwonlydefaults or {})
    for size, value in sizes.items():
        if size not in defaults:
            raise InputError(
                f"the {name} block takes {', '.join(map(_option, defaults))}, not {_option(size)}"
            )
        least, most = {"seed": (0, 2**31 - 1), "width": (1, MAX_LANES)}.get(size, (1, MAX_SIZE))
        check_range(_option(size), value, least, most)
    check_module_name(top := top or f"hdloom_{name.replace('-', '_')}")
    check_writable(path := Path(path))
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".v", ".sv"):
        raise InputError(f"{path} exists and is not Verilog; remove it, or write elsewhere")

    sizes = defaults | sizes
    with as_input_error():
        component = BLOCKS[name](FAMILIES[family], **sizes)
    header = [
        f"Generated by hdloom: the {name} block.",
        "",
        inspect.cleandoc(component.__doc__ or ""),
        "",
        f"Sizes:   {', '.join(f'{size} {value}' for size, value in sizes.items() if value)}",
        f"Family:  {family}",
        f"Latency: {component.latency} cycles from the last word in to the last word out",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        verilog = emit(component, top=top, header="\n".join(header), folder=Path(scratch))
    write_files({path: (netlist_of(verilog, chip) if netlist else verilog).text.encode()})
    return Block([path], top, component.latency)


def _option(size: str) -> str:
    return "--" + size.replace("_", "-")
