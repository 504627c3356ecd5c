"""Recording training data through a board's own sensor, into a labelled folder."""

import io
import itertools
import logging
import math
import struct
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from hdloom import defaults
from hdloom.data.sounds import read_sounds
from hdloom.errors import CheckFailed, InputError, check_range
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.recorder import build_recorder, simulated_recorder
from hdloom.golden.bits import Integers
from hdloom.hardware.protocol import unframe
from hdloom.models.sensors import Sensor, find_part
from hdloom.rtl.ports.framing import END
from hdloom.rtl.standalone.recorder import FRAME_ROWS, HEADER_BYTES, Trouble
from hdloom.running.driver import Port
from hdloom.running.ports import find_port, serial_port

_log = logging.getLogger(__name__)

_MOST_SECONDS, _MOST_TAKES, _PATIENCE_SECONDS, _MOST_NOISE = 600, 10_000, 2, 1 << 16
_NO_RECORDER = (
    "no recorder answers; add --board to build one and program it, and check the sensor's wiring"
)


@dataclass(frozen=True)
class Captured:
    files: list[Path]
    rate: int
    wiring: list[str]
    """If a recorder was built, how to connect its sensor."""


def capture(
    folder: StrPath,
    label: str,
    *,
    sensor: str,
    rate: int | None = None,
    channels: int | None = None,
    seconds: float = 1.5,
    takes: int = 10,
    port: str = "auto",
    baud: int = defaults.BAUD,
    board: str | None = None,
    pins: Mapping[str, str] | None = None,
    play: StrPath | None = None,
) -> Captured:
    """Add `takes` WAV files of `seconds` each to `folder/label`. No file is ever replaced.

    With a `board`, a recorder is first built and programmed. The port `sim` is a simulated one,
    whose sensor senses the sound file `play`.
    """
    part = find_part(sensor := sensor.lower())
    wanted = Sensor(sensor, part.usual_rate if rate is None else rate, channels or part.channels[0])
    if (
        label != Path(label).name
        or label[:1] in ("", ".")
        or "\\" in label
        or not label.isprintable()
    ):
        raise InputError(f"{label!r} cannot name a folder")
    check_range("--seconds", seconds, 1 / wanted.rate, _MOST_SECONDS)
    check_range("--takes", takes, 1, _MOST_TAKES)
    if (port == "sim") != (play is not None) or (port == "sim" and board):
        raise InputError("--port sim takes --play, the sound for its sensor, in place of --board")
    names = (Path(folder, label, f"{n:04}.wav") for n in itertools.count(1))
    files = [*itertools.islice((name for name in names if not name.exists()), takes)]
    check_writable(files[0])

    wiring = build_recorder(wanted, board, baud, pins or {}) if board else []
    for line in wiring:
        _log.warning("%s", line)
    opening: AbstractContextManager[Port]
    opening = (
        serial_port(find_port(port), baud)
        if play is None
        else simulated_recorder(wanted, _sound(play, wanted))
    )
    with opening as opened:
        frames = _frames(opened, wanted)
        for take, file in enumerate(files, start=1):
            first = next(frames)
            _log.warning("Take %d of %d: %s", take, takes, label)
            rows = round(seconds * wanted.rate)
            readings = np.concatenate(
                [first, *itertools.islice(frames, math.ceil(rows / FRAME_ROWS) - 1)]
            )
            soundfile.write(sound := io.BytesIO(), readings[:rows], wanted.rate, format="WAV")
            write_files({file: sound.getvalue()})
    return Captured(files, wanted.rate, wiring)


def _sound(path: StrPath, sensor: Sensor) -> Integers:
    sounds = (
        read_sounds(Path(path))
        if Path(path).is_file() and Path(path).suffix.lower() == ".wav"
        else None
    )
    if not sounds or (sounds.rate, *sounds.sample_shape) != (sensor.rate, sensor.channels):
        raise InputError(
            f"--play takes a WAV file of {sensor.channels} channels at {sensor.rate:,} Hz"
        )
    return np.asarray(sounds.x[0, 0])


def _contents(port: Port, sensor: Sensor) -> Iterator[bytes]:
    """The content of each frame that is whole."""
    partial, unread, silences = b"", 0, 0
    while unread < _MOST_NOISE and silences < 4 * (_PATIENCE_SECONDS + FRAME_ROWS / sensor.rate):
        more = port.read(max(1, port.in_waiting))
        *frames, partial = (partial + more).split(bytes([END]))
        unread, silences = unread + len(more), 0 if more else silences + 1
        for content in filter(None, map(unframe, frames)):
            unread = 0
            yield content
    raise CheckFailed(_NO_RECORDER)


def _frames(port: Port, sensor: Sensor) -> Iterator[Integers]:
    """`(FRAME_ROWS, channels)` readings at a time, with none left out, from when the sensor works."""
    expected, waited = None, 0
    for content in _contents(port, sensor):
        if len(content) <= HEADER_BYTES:
            raise CheckFailed(_NO_RECORDER)
        rate, channels, sequence = struct.unpack_from("<HBB", content)
        if (rate, channels) != (sensor.rate, sensor.channels):
            raise InputError(
                f"the board records {channels} channels at {rate:,} Hz; give those, or --board to change it"
            )
        waited += FRAME_ROWS
        if content[-1] & Trouble.DEAD:
            if (
                expected is None and waited < _PATIENCE_SECONDS * rate
            ):  # A microphone takes time to start.
                continue
            raise CheckFailed("the sensor is missing or stuck; check its wiring")
        if content[-1] & Trouble.LOST or expected not in (None, sequence):
            raise CheckFailed(
                "readings were lost on the way; use a higher --baud, or a lower --rate"
            )
        expected = (sequence + 1) % 256
        yield np.frombuffer(content[HEADER_BYTES:-1], "<i2").reshape(FRAME_ROWS, channels)
