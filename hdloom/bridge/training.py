"""Training a Bridge network from data, or from another one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hdloom import defaults
from hdloom.bridge.extractors import Extraction
from hdloom.bridge.pairing import paired, read_block, usable
from hdloom.data.dataset import Dataset
from hdloom.data.pictures import is_image
from hdloom.data.source import Data
from hdloom.errors import InputError, check_range, check_seed, require_torch
from hdloom.golden import phasor
from hdloom.models.bit_projection import BitProjection
from hdloom.models.block import Block, about_block
from hdloom.models.bridge import LABEL, BridgeModel, check_precision
from hdloom.models.calibration import fit_temperature
from hdloom.models.extractor import Extractor
from hdloom.models.projection import STUDIED, random_codes
from hdloom.models.weights import quantise

if TYPE_CHECKING:
    from torch import Tensor

    from hdloom.bridge.channels import Channels

INPUT = "input"
"""The name of the first block."""
_CALIBRATION_SAMPLES = 2000
MAX_DIM, MAX_HIDDEN, MAX_BLOCKS = 16_384, 2048, 62
_NO_ACCURACY = (
    "No accuracy is given: a Bridge network holds no samples out, so `evaluate` it on others"
)


def train_bridge(
    data: Data,
    *,
    blocks: Mapping[str, ArrayLike | Data] | None = None,
    by_label: bool = False,
    extractor: str | None = None,
    extractor_dim: int | None = None,
    pretrain: Data | Extractor | None = None,
    front_end: str | None = None,
    window: int | None = None,
    stride: int | None = None,
    dim: int = 1000,
    hidden: int = 100,
    bits: Sequence[int] = (4, 4, 4),
    epochs: int = 5,
    fine_tune: int = 0,
    jitter: float = defaults.JITTER,
    noise: float = 0,
    seed: int = 0,
) -> BridgeModel:
    """Train a block called `input` on the data, one called `label`, and one for each of `blocks`.

    Their samples go together in order or, `by_label`, at random among those with the same label.
    The `extractor` is usually `conv` for images of 16 pixels a side or more, `thermometer` for other
    blocks that go together in order, and else `wired`. Those two make `extractor_dim` bits, and can go
    on a chip. The `conv` one of `input` is trained on `pretrain` if that is given. `front_end`, `window`
    and `stride` are as for `train`.

    `fine_tune` is epochs of quantisation-aware training for classification, in which the input symbols
    get `jitter`. `noise` is added to the label symbols. Both are in radians.
    """
    require_torch("training a Bridge network")
    import torch

    from hdloom.bridge import channels, fine_tuning

    precision, blocks = check_precision(bits), blocks or {}
    check_range("the number of blocks", len(blocks) + 2, 2, MAX_BLOCKS)
    check_range("dim", dim, len(blocks) + 2, MAX_DIM)
    check_range("hidden", hidden, 1, MAX_HIDDEN)
    check_range("epochs", epochs, 1, 1000)
    check_range("fine-tuning epochs", fine_tune, 0, 1000)
    check_range("jitter", jitter, 0, 3)
    check_range("noise", noise, 0, 3)
    check_seed(seed)
    for name in {INPUT, LABEL} & blocks.keys():
        raise InputError(f"the block name {name!r} is taken")
    asked = Extraction(
        extractor, extractor_dim, pretrain, front_end, window, stride, seed, by_label or not blocks
    )
    inputs, fitted, rng = dict[str, Dataset](), {}, np.random.default_rng(seed)
    for name, given in {INPUT: data, **blocks}.items():
        with about_block(name, among=len(blocks) + 1):
            inputs[name] = read_block(given, inputs.get(INPUT), signal=bool(window))
    ways = _ways(asked, inputs)
    for name, samples in usable(inputs, by_label=by_label).items():
        with about_block(name, among=len(ways)):
            fitted[name] = ways[name].fit(samples, dim, rng)

    draws, rows = paired(fitted, rng, by_label=by_label)
    sources = {name: each.block for name, each in fitted.items()}
    schema, fill, bounds = sources[INPUT].schema, sources[INPUT].fill, sources[INPUT].bounds
    codes = random_codes(len(schema.labels), dim, rng)
    labelled = torch.from_numpy(rows), torch.from_numpy(codes)
    trained = channels.Channels(len(sources) + 1, dim, hidden, seed)
    trained.fit(
        channels.stored(draws, *labelled, noise), samples=len(rows), epochs=epochs, seed=seed
    )
    studied = torch.from_numpy(np.random.default_rng(seed).permutation(len(rows))[:STUDIED])
    sources = _used_to_generation(sources, trained, channels.stored(draws, *labelled)(studied))
    first, second = weights = trained.weights()
    fixed = quantise(first, precision.weight), quantise(second, precision.weight)
    if fine_tune:
        used = [*range(len(sources)), -1]
        fixed[0][used], fixed[1][used] = fine_tuning.fine_tune(
            (first[used], second[used]),
            draws,
            *labelled,
            precision,
            epochs=fine_tune,
            jitter=jitter,
            seed=seed,
        )
    model = BridgeModel(schema, fill, sources, codes, weights, precision, fixed, int(seed))
    some = rng.permutation(len(rows))[:_CALIBRATION_SAMPLES]
    phases = phasor.from_radians(np.hstack([each[some] for each in draws]), precision.phase)
    distances = model.distances(phases, np.zeros_like(some))
    temperature = fit_temperature(distances, rows[some], int(distances.max()) + 1)
    return replace(model, bounds=bounds, temperature=temperature, remarks=(_NO_ACCURACY,))


def _used_to_generation(
    sources: Mapping[str, Block], trained: Channels, symbols: Sequence[Tensor]
) -> dict[str, Block]:
    """Fit each way back from bits to what the networks generate, which has traces of its source.

    Every block is the source of a share of the `symbols`. A block's own stand as they are.
    """
    refitted = dict(sources)
    for target, (name, block) in enumerate(sources.items()):
        if isinstance(block.projection, BitProjection):
            shares = (each.tensor_split(len(symbols))[n] for n, each in enumerate(symbols))
            made = [
                x if n == target else trained.translate(x, n, target) for n, x in enumerate(shares)
            ]
            noisy = np.concatenate([each.detach().numpy() for each in made])
            projection = block.projection.reading_through(noisy, symbols[target].numpy())
            refitted[name] = replace(block, projection=projection)
    return refitted


def _ways(asked: Extraction, inputs: Mapping[str, Dataset]) -> dict[str, Extraction]:
    """How each block is fitted. Beside other data, an image is not taken for a signal."""
    ways, images = {}, [name for name, data in inputs.items() if is_image(data.sample_shape)]
    for name, data in inputs.items():
        ways[name] = asked if name == INPUT else replace(asked, pretrain=None)
        if name in images and len(images) < len(inputs):
            ways[name] = replace(ways[name], front_end=None, window=None, stride=None)
        with about_block(name, among=len(inputs)):
            ways[name].kind(data)
    return ways


def distill(
    teacher: BridgeModel, *, symbols: int = 5000, steps: int = 0, epochs: int = 15, seed: int = 0
) -> BridgeModel:
    """A student that learns from the teacher alone, with no data.

    `steps` optimises each symbol first, as the paper does.
    """
    require_torch("distilling a Bridge network")
    from hdloom.bridge import channels, distillation

    check_range("symbols", symbols, len(teacher.codes), 1_000_000)
    check_range("steps", steps, 0, 10_000)
    check_range("epochs", epochs, 1, 1000)
    check_seed(seed)
    trained = channels.Channels.restored(*teacher.weights, teacher.seed)
    student = distillation.student_of(
        trained,
        teacher.sources[teacher.blocks[0]],
        count=symbols,
        steps=steps,
        epochs=epochs,
        seed=seed,
    )
    return replace(teacher, weights=student.weights()).at(teacher.bits)
