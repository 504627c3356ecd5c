"""Training a Bridge network from data, or from another one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hdloom.data.dataset import Dataset
from hdloom.data.missing import filled, medians
from hdloom.data.pictures import is_image
from hdloom.data.ranges import bounds_of
from hdloom.data.source import Data, read_data
from hdloom.data.tasks import TaskSamples, sort_into_tasks
from hdloom.errors import InputError, check_range, check_seed, require_torch
from hdloom.golden.bits import Integers
from hdloom.models.bridge import LABEL, BridgeModel, check_precision, finite
from hdloom.models.calibration import fit_temperature
from hdloom.models.extractor import Extractor
from hdloom.models.projection import Projection, random_codes
from hdloom.models.weights import quantise

_log = logging.getLogger(__name__)

INPUT = "input"
"""The name of the first block."""
_CALIBRATION_SAMPLES = 2000
MAX_DIM, MAX_HIDDEN, EXTRACTOR_EPOCHS = 16_384, 2048, 6


def train_bridge(
    data: Data,
    *,
    blocks: Mapping[str, ArrayLike] | None = None,
    pretrain: Data | Extractor | None = None,
    dim: int = 1000,
    hidden: int = 100,
    bits: Sequence[int] = (4, 4, 4),
    epochs: int = 5,
    fine_tune: int = 0,
    noise: float = 0,
    seed: int = 0,
) -> BridgeModel:
    """Train a block called `input` on the data, one called `label`, and one for each of `blocks`.

    Images of 16 pixels a side or more go through a feature extractor. That of `input` is trained on
    `pretrain` if it is given, and otherwise on the data. `fine_tune` is epochs of quantisation-aware
    training for classification. `noise` is added to the label symbols, in radians.
    """
    require_torch("training a Bridge network")
    import torch

    from hdloom.bridge import channels, fine_tuning

    precision, blocks = check_precision(bits), blocks or {}
    check_range("dim", dim, len(blocks) + 2, MAX_DIM)
    check_range("hidden", hidden, 1, MAX_HIDDEN)
    check_range("epochs", epochs, 1, 1000)
    check_range("fine-tuning epochs", fine_tune, 0, 1000)
    check_range("noise", noise, 0, 3)
    check_seed(seed)
    schema, x, _, rows, *_ = _numbers(data)
    if len(schema.tasks) > 1:
        raise InputError("a Bridge network learns one task, and the data has several")
    rng = np.random.default_rng(seed)
    fill = medians(x[rng.permutation(len(x))[:4000]])
    x = filled(x, fill) if schema.table else finite(INPUT, x)
    inputs = {INPUT: Dataset(x, sample_shape=schema.sample_shape)}
    for name, values in blocks.items():
        if name in (INPUT, LABEL):
            raise InputError(f"the block name {name!r} is taken")
        inputs[name] = Dataset.from_arrays(values)
        if len(finite(name, inputs[name].x)) != len(x):
            raise InputError(
                f"the block {name!r} has {len(inputs[name]):,} samples, and the data has {len(x):,}"
            )

    projections, symbols = {}, []
    for name, block in inputs.items():
        extractor = _extractor(block, rows, pretrain if name == INPUT else None, seed)
        _log.info("Making the symbols of the block %r", name)
        features = extractor.encode(block.x) if extractor else block.x
        projections[name] = Projection.fit(features, dim, rng, extractor)
        symbols.append(torch.from_numpy(projections[name].from_features(features)))

    codes = random_codes(len(schema.tasks[0].labels), dim, rng)
    labelled = torch.from_numpy(rows), torch.from_numpy(codes)
    trained = channels.Channels(len(inputs) + 1, dim, hidden, seed)
    trained.fit(
        channels.stored(symbols, *labelled, noise), samples=len(x), epochs=epochs, seed=seed
    )
    first, second = weights = trained.weights()
    fixed = quantise(first, precision.weight), quantise(second, precision.weight)
    if fine_tune:
        layers = [first[0], second[0], first[-1], second[-1]]
        fixed[0][0], fixed[1][0], fixed[0][-1], fixed[1][-1] = fine_tuning.fine_tune(
            layers, symbols[0], *labelled, precision, epochs=fine_tune, seed=seed
        )
    model = BridgeModel(schema, fill, projections, codes, weights, precision, fixed, int(seed))
    remark = (
        "No accuracy is given: a Bridge network holds no samples out, so `evaluate` it on others"
    )
    some = rng.permutation(len(x))[:_CALIBRATION_SAMPLES]
    distances = model.distances(model.to_core(x[some]), rows[some] * 0)
    temperature = fit_temperature(distances, rows[some], int(distances.max()) + 1)
    return replace(model, bounds=bounds_of(x), temperature=temperature, remarks=(remark,))


def distill(
    teacher: BridgeModel, *, symbols: int = 5000, steps: int = 0, epochs: int = 15, seed: int = 0
) -> BridgeModel:
    """A student that learns from the teacher's channels alone, with no data.

    `steps` optimises each symbol first, as the paper does.
    """
    require_torch("distilling a Bridge network")
    from hdloom.bridge import channels, distillation

    check_range("symbols", symbols, len(teacher.codes), 1_000_000)
    check_range("steps", steps, 0, 10_000)
    check_range("epochs", epochs, 1, 1000)
    check_seed(seed)
    trained = channels.Channels.restored(*teacher.weights, teacher.seed)
    student = distillation.student_of(trained, count=symbols, steps=steps, epochs=epochs, seed=seed)
    return replace(teacher, weights=student.weights()).at(teacher.bits)


def pretrain_extractor(data: Data, *, epochs: int = EXTRACTOR_EPOCHS, seed: int = 0) -> Extractor:
    """A feature extractor for `train_bridge`'s `pretrain`, from labelled images."""
    require_torch("training a feature extractor")
    from hdloom.bridge.autoencoder import train_extractor

    schema, x, _, rows, *_ = _numbers(data)
    if not is_image(schema.sample_shape):
        raise InputError(
            f"a feature extractor needs images of at least 16 × 16 pixels, not {schema.sample_shape}"
        )
    return train_extractor(
        finite("pretrain", x), rows, schema.sample_shape, epochs=epochs, seed=seed
    )


def _extractor(
    block: Dataset, rows: Integers, pretrain: Data | Extractor | None, seed: int
) -> Extractor | None:
    if pretrain is None:
        if not is_image(block.sample_shape):
            return None
        return pretrain_extractor(replace(block, labels=rows), seed=seed)
    if not isinstance(pretrain, Dataset | Extractor):
        pretrain = read_data(pretrain)
    shape = pretrain.shape if isinstance(pretrain, Extractor) else pretrain.sample_shape
    if shape != block.sample_shape:
        raise InputError(
            f"the pre-training samples have the shape {shape}, and the data's have {block.sample_shape}"
        )
    return pretrain if isinstance(pretrain, Extractor) else pretrain_extractor(pretrain, seed=seed)


def _numbers(data: Data) -> TaskSamples:
    samples = sort_into_tasks(data)
    if samples.schema.is_text:
        raise InputError("a Bridge network takes numbers, and the data is text")
    return samples
