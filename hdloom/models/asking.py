"""From a user's options to a request for hardware, or to the reason why there can be none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hdloom.errors import InputError, check_range
from hdloom.golden.quantiser import Quantiser
from hdloom.models.binary import BinaryModel
from hdloom.models.bridge import BridgeModel
from hdloom.models.model import Model
from hdloom.models.raw import RawPath
from hdloom.models.request import Request, Subject, as_request
from hdloom.models.sensors import Sensor, find_part

_MOST_READINGS = 1 << 16
_MOST_TAUGHT = 36
"""There is a key for each digit and each letter."""


def request(
    model: Subject,
    *,
    room: Sequence[int] | None = None,
    raw: bool = False,
    sensor: str | None = None,
    rate: int | None = None,
) -> Request[Any]:
    """What a hardware verb takes in place of `model`, or of `model.learning(…)`, for these options.

    `room` is the tasks, and perhaps the classes, that a model loaded later may have.
    With `raw` the core takes integer readings, and does the host's share itself. With a `sensor`
    (`i2s`, `pdm`, `adc` or `adxl345`) it also stands alone, and reads `rate` rows a second.
    """
    asked = as_request(model)
    if room is not None:
        if asked.learns or not isinstance(asked.model, BinaryModel):
            raise InputError("--room needs a binary model, and --learning already gives room")
        asked = replace(asked, capacity=asked.model.room(*room))
    if rate is not None and sensor is None:
        raise InputError("--rate needs --sensor")
    if not raw and sensor is None:
        return asked
    found = None if sensor is None else _sensor(asked, sensor.lower(), rate)
    path = raw_path(asked.model, found)
    if max(path.steps, path.hop) * path.channels > _MOST_READINGS:
        raise InputError(f"--raw takes windows and strides of up to {_MOST_READINGS:,} readings")
    return replace(asked, raw=path, sensor=found)


def _window(model: Model) -> tuple[int, int]:
    """The rows in a sample, and the readings in a row."""
    if isinstance(model, BinaryModel) and model.front_end:
        return model.front_end.steps, model.front_end.channels
    steps = model.schema.sample_shape[0] if model.schema.stride else 1
    return steps, model.features // steps


def raw_path(model: Model, sensor: Sensor | None = None) -> RawPath:
    if isinstance(model, BridgeModel):
        return RawPath.joined([raw_path(each.extractor) for each in model.bit_projections()])
    assert isinstance(model, BinaryModel)
    if not isinstance(model.quantiser, Quantiser):
        raise InputError("--raw and --sensor take numbers, and this model takes text")
    steps, channels = _window(model)
    return RawPath.of(
        model.quantiser,
        model.front_end,
        steps=steps,
        hop=model.schema.stride or steps,
        fill=model.fill,
        whole=np.zeros(channels, bool) if model.whole is None else model.whole,
        sensor=sensor,
    )


def _sensor(asked: Request[Any], name: str, rate: int | None) -> Sensor:
    model, part = asked.model, find_part(name)
    if isinstance(model, BridgeModel):
        raise InputError("--sensor needs a binary model; a Bridge network takes readings by --raw")
    if model.schema.target == "value":
        raise InputError("--sensor reports events, and a regression has none; use --raw")
    if len(model.schema.tasks) > 1:
        raise InputError(
            "--sensor needs a model of one task, since nothing would choose among them"
        )
    if asked.capacity and (not asked.learns or asked.capacity[1] > max(model.schema.row_counts)):
        raise InputError(
            "--sensor has no use for spare room; it can be taught the classes that it has"
        )
    if asked.learns and max(model.schema.row_counts) > _MOST_TAUGHT:
        raise InputError(f"a board that stands alone can be taught up to {_MOST_TAUGHT} classes")
    path = raw_path(model)
    own = path.front_end.rate if path.front_end else None
    if own and rate not in (None, own):
        raise InputError(f"the model takes sound at {own:,} Hz, not {rate:,} Hz")
    rate = own or part.usual_rate if rate is None else rate
    check_range("--rate", rate, 1, 10**6)
    sensor = Sensor(name, rate, path.channels)
    _check_range(raw_path(model, sensor), sensor)
    return sensor


def _check_range(path: RawPath, sensor: Sensor) -> None:
    """Refuse a model whose usual values are ones that the sensor cannot give."""
    usual = path.readings(path.fill).astype(np.int64)
    if path.front_end:  # Training fitted most values into a quarter of the range.
        reach = 4096 * path.scaling[1] / path.front_end.scaling[1] * (not path.front_end.rate)
        usual = np.array([usual - reach, usual + reach])
    if (
        usual.min() < sensor.values[0] - sensor.part.zero / 2
        or usual.max() > sensor.values.stop * 1.25
    ):
        unit = f", or values in {sensor.part.unit[0]}" if sensor.part.unit else ""
        raise InputError(
            f"{sensor.part.title} reads {sensor.values[0]:,} to {sensor.values[-1]:,}, and the model's "
            f"data lies beyond that; train on its own readings{unit}"
        )
