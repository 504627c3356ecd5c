"""Noticing that a sensor has gone."""

from typing import NamedTuple

from amaranth import Module, Signal, Value

from hdloom.rtl.pipeline import delay
from hdloom.rtl.sensors.sensor import Sensor

_ROWS = 3


class Health(NamedTuple):
    dead: Value
    """For the time of three rows or more, the sensor's pin has not changed, or it has given no reading."""
    confirmed: Value
    """Its pin has changed since its last reading, so it was still there for the whole of that."""


def watch(m: Module, sensor: Sensor, *, enable: Value | int = 1) -> Health:
    """Even in silence a working sensor's pin changes: with its noise, its idle bits or its registers."""
    pin, confirmed = delay(m, sensor.data_pin, name="pin"), Signal()
    changed = pin ^ delay(m, pin, name="pin_before")
    m.d.sync += confirmed.eq(changed | confirmed & ~sensor.o.valid)
    waited = Signal((_ROWS * sensor.row_cycles).bit_length() + 1)
    with m.If(sensor.o.valid & confirmed | (enable == 0)):
        m.d.sync += waited.eq(0)
    with m.Elif(~waited[-1]):
        m.d.sync += waited.eq(waited + 1)
    return Health(waited[-1], confirmed)
