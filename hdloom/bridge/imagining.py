"""Generating and fusing, with the golden model or on a board."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.errors import InputError, check_range, check_seed
from hdloom.golden import bridge, phasor
from hdloom.golden.bits import Integers
from hdloom.models.bridge import LABEL, BridgeModel
from hdloom.models.reader import Input
from hdloom.models.request import Subject, as_request


def imagine(
    model: BridgeModel,
    labels: ArrayLike,
    *,
    block: str | None = None,
    noise: float = 0,
    seed: int = 0,
    port: str | None = None,
    baud: int | None = None,
) -> NDArray[Any]:
    """An input of `block`, by default the first, for each label.

    `noise` varies the label symbols, in radians. With a `port`, the networks run on that board.
    """
    check_range("noise", noise, 0, 3)
    check_seed(seed)
    block, bits = block or model.blocks[0], model.bits.phase
    model.block(block)
    codes = model.encode(LABEL, labels)
    jitter = np.random.default_rng(seed).normal(0, noise, codes.shape)
    symbols = phasor.bind(codes, phasor.from_radians(jitter, bits), bits)
    routed = model.routed(LABEL, block)
    if port is None:
        return model.decode(block, routed.golden.translate(*model.alone(LABEL, symbols))[1])
    answers = _on_board(routed, *model.alone(LABEL, symbols), "GENERATE", port, baud)
    return model.decode(block, answers.phase)


def translate(
    model: Subject, data: Input, block: str, *, port: str | None = None, baud: int | None = None
) -> NDArray[Any]:
    """An input of `block` for each sample, from the fusion of the blocks that `data` has.

    With a `port`, the networks run on that board, and for a `raw` request it makes the symbols too.
    """
    request = as_request(model)
    if not isinstance(known := request.model, BridgeModel):
        raise InputError("only a Bridge network has blocks")
    known.block(block)
    if request.raw and port is None:
        raise InputError("--raw needs --port")
    request = replace(request, model=known.routed(known.blocks[0], block))
    feeds = list(request.feeds(request.read(data, None, labelled=False)))
    if port is None:
        phases = np.concatenate([request.model.golden.translate(*feed[:2])[1] for feed in feeds])
    else:
        inputs, tasks, _ = map(np.concatenate, zip(*feeds, strict=True))
        phases = _on_board(request, inputs, tasks, "GENERATE", port, baud).phase
    return known.decode(block, phases)


def fuse(
    model: BridgeModel, *symbols: ArrayLike, port: str | None = None, baud: int | None = None
) -> phasor.Bundled:
    """Bundle one `(samples, dim)` array of symbols for each block."""
    parts = [model.check_symbols(part) for part in symbols]
    if len(parts) != len(model.blocks) or len({len(part) for part in parts}) > 1:
        raise InputError(
            f"fusing takes {len(model.blocks)} blocks of as many samples, not {[len(p) for p in parts]}"
        )
    if port is None:
        return bridge.fuse(np.stack(parts), model.bits.phase)

    # The core bundles runs of neighbouring phases, as many as fit in the length of a symbol.
    woven, size = np.stack(parts, axis=-1).ravel(), model.dim - model.dim % len(parts)
    runs = np.pad(woven, (0, -len(woven) % size)).reshape(-1, size)
    requests = np.pad(runs, [(0, 0), (0, model.dim - size)])
    answers = _on_board(model, *model.alone(model.blocks[0], requests), "FUSE", port, baud)
    phases, cancelled = (
        field.ravel()[: parts[0].size].reshape(parts[0].shape) for field in answers
    )
    return phasor.Bundled(np.asarray(phases, np.int16), np.asarray(cancelled, bool))


def _on_board(
    model: Subject, inputs: Integers, tasks: Integers, mode: str, port: str, baud: int | None
) -> phasor.Bundled:
    from hdloom.rtl.bridge import symbol_layout  # Amaranth is slow to import.
    from hdloom.rtl.phasor_network import Mode
    from hdloom.running import connect

    with connect(model, port, baud=baud) as driver:
        commands = tasks | driver.design.commands(mode=Mode[mode])
        answers = driver.answers(inputs, commands, symbol_layout(driver.design.model.bits.phase))
    return phasor.Bundled(answers["phase"], answers["cancelled"] > 0)
