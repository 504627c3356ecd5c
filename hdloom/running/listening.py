"""Playing recordings to a simulated board that stands alone, and reading what it says."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdloom import defaults
from hdloom.data.signals import EVENT_WINDOWS
from hdloom.errors import InputError
from hdloom.flow.standalone import SensingBoard, sensed
from hdloom.golden.bits import Integers, batches
from hdloom.hardware.planner import Target
from hdloom.models.raw import RawPath
from hdloom.models.request import Samples
from hdloom.sim.harness import Harness
from hdloom.sim.words import count, numbers, words

_log = logging.getLogger(__name__)


def listen(target: Target, samples: Samples, port: str) -> NDArray[Any]:
    """The lines that the board says while it hears these samples' recordings, one after another."""
    if port != "sim":
        raise InputError(
            f"a board that stands alone needs no host: read {port} with any terminal, at the baud "
            f"rate that it was built for, which is usually {defaults.TEXT_BAUD:,}"
        )
    board = SensingBoard(target)
    with board.powered() as harness:
        said = play(board, harness, programme(board.alone.raw.path, samples))
    return np.array(said.splitlines(), str)


def programme(path: RawPath, samples: Samples) -> Integers:
    """`(rows, channels)` readings. Short sounds get a near silence before them, and all one after."""
    data, listener = samples.unshaped, path.listener
    recordings = data.x[:, 0] if data.rate else [data.x.reshape(-1, path.channels)]
    hiss = np.arange((listener.settling + listener.pause) * path.hop)[:, None] % 2
    parts = list[Integers]()
    for readings in map(path.readings, recordings):
        rest = np.median(readings, axis=0).astype(np.int64) + hiss
        parts += (
            [rest, readings]
            if data.rate and len(readings) <= EVENT_WINDOWS * path.steps
            else [readings]
        )
    return np.concatenate([*parts, rest[: path.steps * listener.bursts + 2]])


def play(board: SensingBoard, harness: Harness, readings: Integers, *, linger: bool = True) -> str:
    """What a board that is powered says while it senses these rows and, to `linger`, for a hop more."""
    stimulus, _ = sensed(board.alone.sensor, readings)
    said, total = b"", count(stimulus)
    for batch in batches(total, board.row_cycles // 8):
        _log.info("Playing row %s of %s", f"{batch.start + 1:,}", f"{total:,}")
        rows = stimulus["row"][batch]
        said += _text(harness, {"i": {"row": rows}}, len(rows), board.patience)
    if linger:
        said += _text(harness, {}, 0, board.row_cycles * board.alone.raw.path.hop)
    return said.decode(errors="replace")


def _text(harness: Harness, inputs: dict[str, Any], rows: int, patience: int) -> bytes:
    room = {"text": words(byte=np.zeros(16 * rows + 4096))}
    heard = harness.run(inputs, {}, patience=patience, overheard=room).outputs["text"]
    return numbers(heard["byte"]).astype(np.uint8).tobytes()
