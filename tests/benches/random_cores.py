"""Models with random contents, and whole cores with random sizes."""

from contextlib import ExitStack
from dataclasses import replace
from unittest import mock

import numpy as np

import hdloom
from hdloom.boards.table import FAMILIES
from hdloom.data.schema import Schema, Task
from hdloom.flow.emit import emit
from hdloom.flow.simulate import scenario
from hdloom.flow.simulators import check_with_cocotb
from hdloom.golden.bits import pack
from hdloom.golden.encoder import Encoder
from hdloom.golden.heads import Unknown
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.hardware.design import Design
from hdloom.models.bit_projection import BitProjection
from hdloom.models.block import Block
from hdloom.models.bridge import BridgeModel
from hdloom.models.projection import random_codes
from hdloom.rtl.family import GENERIC
from hdloom.rtl.ice40 import ICE40

KINDS = (
    "lfsr",
    "ram",
    "planes",
    "text",
    "window",
    "bridge",
    "wired",
    "wired-ram",
    "raw",
    "bridge-raw",
)


def labelled(make_x, classes):
    """Four samples of each class. `classes` has one entry a task."""
    task = np.repeat(np.arange(len(classes)), [4 * count for count in classes])
    y = np.concatenate([np.arange(4 * count) % count for count in classes])
    return hdloom.Dataset.from_arrays(make_x(len(y)), y, task)


def binary_model(rng, features, levels, dim, classes, *, ram_ids=False):
    model = hdloom.train(
        labelled(lambda n: rng.random((n, features)), classes), dim=dim, levels=levels
    )
    if ram_ids:  # Uneven segments too, with some that are empty and some that never flip.
        segments = tuple(rng.multinomial(dim, rng.dirichlet([0.5] * levels)).tolist())
        ids = rng.random((dim, features)) < 0.5
        encoder = Encoder(features, segments, ids, rng.binomial(features, 0.5, dim))
        model = replace(model, encoder=encoder)
    return model


def wired_model(rng, features, levels, dim, classes, *, memory="wired"):
    """With random tables and wiring. A memory in RAM has random rows."""
    model = binary_model(rng, features, levels, dim, classes)
    pins = (rng.integers(most, size=(dim, 4)) for most in (features, levels - 1))
    model = replace(
        model,
        rule="wired",
        encoder=WiredEncoder(*pins, rng.integers(1 << 16, size=dim, dtype="u2")),
    )
    return (
        model
        if memory == "ram"
        else replace(model, memory=WiredMemory(dim, tuple(classes)), states=())
    )


def with_heads(model, rng, *, offsets=True, unknown=True):
    """With random offsets, and a random head whose limit about half of random samples exceed."""
    memory = model.memory
    if offsets:
        sizes = len(memory.row_counts), max(memory.row_counts)
        model = replace(
            model, memory=replace(memory, offsets=rng.integers(memory.absent, size=sizes))
        )
    if not unknown:
        return model
    in_ram, top = bool(model.states), model.quantiser.levels - 1
    prototypes = pack(rng.random((int(rng.integers(1, 7)) * in_ram, model.dim)) < 0.5)
    rails = top if top > 1 and not model.schema.is_text and rng.random() < 0.7 else 0
    head = Unknown(0, prototypes, in_ram and bool(rng.random() < 0.7), rails)
    inputs = rng.integers(top + 1, size=(40, model.core_inputs))
    match = matches(model, inputs, rng.integers(len(memory.row_counts), size=40))
    plain = replace(head, top_rail=0)
    novelty = plain.novelty(inputs, model.encoder(inputs), match, model.dim, model.memory.absent)
    return replace(model, unknown=replace(head, limit=int(np.median(novelty))))


def off_the_rails(design, inputs, rng):
    """The same samples, with most of them kept away from any rails."""
    if top := getattr(design.model, "unknown", None) and design.model.unknown.top_rail:
        inputs = inputs.clip(1, top - 1)
        railed = np.flatnonzero(rng.random(len(inputs)) < 0.3)
        inputs[railed, rng.integers(inputs.shape[1], size=len(railed))] = rng.choice(
            [0, top], len(railed)
        )
    return inputs


def text_model(rng, steps, n, dim, classes, letters="abcdefghijklmnopqrst"):
    data = labelled(
        lambda count: ["".join(rng.choice(list(letters), steps)) for _ in range(count)], classes
    )
    return hdloom.train(data, dim=dim, ngram=n, window=steps)


def window_model(rng, steps, channels, levels, n, dim, classes):
    data = labelled(lambda count: rng.random((count, steps, channels)), classes)
    return hdloom.train(data, dim=dim, levels=levels, ngram=n)


def raw_request(rng, front_end, channels, window, stride, dim, classes):
    """A signal's model that takes readings. With no `front_end`, a table's."""
    if front_end is None:
        return hdloom.request(binary_model(rng, channels, 5, dim, classes), raw=True)
    labels = np.arange(6 * (window + stride)) // (window + stride) % 2
    x = rng.normal(0, 3000, (len(labels), channels)).round()
    data = hdloom.Dataset.from_arrays(x, labels, recording=np.arange(len(x)) // (window + stride))
    options = {"window": window, "stride": stride, "rule": "margin", "features": 12}
    return hdloom.request(hdloom.train(data, front_end=front_end, dim=dim, **options), raw=True)


def bridge_model(rng, dim, hidden, bits, *, blocks=2, classes=3):
    """Untrained, with six features in each block and a random wired extractor."""
    sources = {}
    for n in range(blocks - 1):
        extractor = wired_model(rng, 6, 3, 24 + 12 * (n % 2), [classes])
        projection = BitProjection.fit(extractor, rng.random((20, 6)), dim, 0x2F6B_A1D3 + n, rng)
        task = Task(name=0, labels=tuple(map(chr, range(ord("a"), ord("a") + classes))))
        sources[f"block{n}"] = Block(
            Schema(sample_shape=(6,), tasks=(task,)), extractor.fill, projection
        )
    sizes, first = ((hidden, dim), (dim, hidden)), sources["block0"]
    weights = tuple(rng.standard_normal((2 * blocks, *size), np.float32) for size in sizes)
    codes = random_codes(classes, dim, rng)
    return BridgeModel(first.schema, first.fill, sources, codes, weights, None, None, 0).at(bits)


def folded(model, *folding, spram=()):
    """The design whose folding has these numbers, in the order of its stages."""
    plain = Design.default(model)
    return Design(plain.request, dict(zip(plain.folding, folding, strict=True)), spram)


def blank_core(design, family=GENERIC):
    """A core whose memories are empty until they are loaded."""
    with ExitStack() as patches:
        for stage in design.stages:
            patches.enter_context(mock.patch.object(type(stage), "images", return_value={}))
        return design.core(family)


def matches(model, inputs, tasks):
    """The golden model's results."""
    return model.memory.match(model.memory.distances(model.encoder(inputs), tasks))


def random_design(rng, kind=None):
    def up_to(most, least=1):
        return int(rng.integers(least, most + 1))

    def words(beat, size):
        return min(size, beat * up_to(size // beat + 1))

    def headed(model, *folding):
        """Half of the designs have offsets, or can answer `unknown`, or both."""
        offsets, unknown = rng.random(2) < 0.3
        model = with_heads(
            model, rng, offsets=offsets and kind != "planes", unknown=unknown and kind != "planes"
        )
        if model.unknown and model.states:
            folding += words(folding[-3], model.dim), up_to(len(model.unknown.prototypes))
        return folded(model, *folding)

    kind = kind or rng.choice(KINDS)
    if kind in ("bridge", "bridge-raw"):
        blocks, bits = max(2, up_to(4)), (up_to(8, 2), up_to(7, 2), up_to(5, 2))
        dim, hidden = up_to(12, blocks), up_to(5)
        model = bridge_model(rng, dim, hidden, bits, blocks=blocks)
        folding = up_to(min(dim, hidden)), up_to(dim)
        if kind == "bridge":
            return kind, folded(model, *folding)
        return kind, folded(
            hdloom.request(model, raw=True), *folding, min(2, dims := up_to(6)), dims, up_to(36)
        )
    features, levels, dim, steps = up_to(40), up_to(9, 2), up_to(48), up_to(5)
    classes = [up_to(6, 2) for _ in range(up_to(3))]
    if kind == "raw":
        front_end, sizes = rng.choice([None, "stats", "bank", "counts"]), (up_to(40, 32), up_to(44))
        return kind, Design.default(raw_request(rng, front_end, up_to(2), *sizes, dim + 1, classes))
    if kind == "wired":
        model = wired_model(rng, features, levels, dim + sum(classes), classes)
        if rng.random() < 0.2:  # A regression has one row.
            schema = model.schema.model_copy(update={"tasks": (Task(name=0, labels=("value",)),)})
            model = replace(model, schema=schema, memory=WiredMemory(model.dim, (1,)))
        beat = rng.choice([features, up_to(features)])
        return kind, headed(model, int(beat), int(rng.choice([1, 1, 2, 3, 99])), 1 << up_to(4))
    if kind == "wired-ram":
        model, dims = wired_model(rng, features, levels, dim, classes, memory="ram"), up_to(dim)
        return kind, headed(model, up_to(features), dims, words(dims, dim), up_to(max(classes)))
    if kind == "text":
        model, features = text_model(rng, steps, up_to(steps), dim := dim // 2 + 4, classes), 1
    elif kind == "window":
        features, dim = features % 5 + 1, dim // 3 + 4
        model = window_model(rng, steps, features, levels, up_to(steps), dim, classes)
    else:
        model = binary_model(rng, features, levels, dim, classes, ram_ids=kind != "lfsr")
    if kind == "planes":
        memory = model.memory
        memory = replace(memory, finer=tuple(rng.random((up_to(3), *memory.rows.shape)) < 0.5))
        model = replace(model, memory=memory)
    beat, dims = up_to(features), up_to(min(12, dim // 4 if kind in ("text", "window") else dim))
    return kind, headed(
        model, beat, words(beat, features), dims, words(dims, dim), up_to(max(classes))
    )


def check(seed, kind=None):
    """Run the bench, with its random idles, stalls and reset, on one design. Returns its kind."""
    rng = np.random.default_rng(seed)
    kind, design = random_design(rng, kind)
    family = rng.choice([*FAMILIES.values(), ICE40(compact=True)])
    tasks = rng.integers(design.model.core_tasks, size=6)
    verilog = emit(
        lambda: design.core(family), "dut", "", (seed, design.identity, design.model.to_bytes())
    )
    run = scenario(design, off_the_rails(design, design.random_inputs(6, rng), rng), tasks)
    assert check_with_cocotb(verilog, run, "icarus") == 5
    return kind
