"""Generating and fusing, with the golden model or on a board."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdloom.errors import InputError, check_range, check_seed
from hdloom.golden import bridge, phasor
from hdloom.golden.bits import Integers
from hdloom.models.bridge import LABEL, BridgeModel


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
    codes = model.encode(LABEL, labels)
    jitter = np.random.default_rng(seed).normal(0, noise, codes.shape)
    symbols = phasor.bind(codes, phasor.from_radians(jitter, bits), bits)
    model = model.routed(LABEL, block)
    if port is None:
        return model.decode(block, model.golden.translate(symbols)[1])
    return model.decode(block, _on_board(model, symbols, "GENERATE", port, baud).phase)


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
    answers = _on_board(model, requests, "FUSE", port, baud)
    phases, cancelled = (
        field.ravel()[: parts[0].size].reshape(parts[0].shape) for field in answers
    )
    return phasor.Bundled(np.asarray(phases, np.int16), np.asarray(cancelled, bool))


def _on_board(
    model: BridgeModel, symbols: Integers, mode: str, port: str, baud: int | None
) -> phasor.Bundled:
    from hdloom.rtl.bridge import symbol_layout  # Amaranth is slow to import.
    from hdloom.rtl.phasor_network import Mode
    from hdloom.running import connect

    with connect(model, port, baud=baud) as driver:
        answers = driver.answers(
            symbols, np.full(len(symbols), Mode[mode]), symbol_layout(model.bits.phase)
        )
    return phasor.Bundled(answers["phase"], answers["cancelled"] > 0)
