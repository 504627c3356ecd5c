"""Ways to put samples through a design in simulation: at its core's ports, or at its sensor's pins."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from hdloom.errors import CheckFailed, InputError
from hdloom.flow.emit import core_netlist, core_verilog
from hdloom.flow.simulators import open_harness
from hdloom.flow.standalone import SensingBoard, sensed
from hdloom.golden.bits import Integers
from hdloom.hardware.design import Design
from hdloom.hardware.planner import Target
from hdloom.sim.harness import Harness, Run
from hdloom.sim.words import Words, count, numbers

_TIMING_SAMPLES = 8


class Trial(NamedTuple):
    expected: dict[str, Words]
    run: Run


class Rig(Protocol):
    @property
    def shows(self) -> dict[str, str]:
        """The streams that are checked, in order, and the step that gives each."""

    def powered(self, *, waves: Path | None = None) -> AbstractContextManager[Harness]: ...

    def trial(self, harness: Harness, inputs: Integers, tasks: Integers) -> Trial:
        """Reset the design, and send it these. Raises `CheckFailed` if it stops."""

    def timing(self, harness: Harness) -> tuple[int, int]:
        """Cycles per sample at full rate, and from a lone sample's first word to its result."""


def rig_for(target: Target, *, netlist: bool = False) -> Rig:
    if not target.design.request.sensor:
        return CoreRig(target, netlist=netlist)
    if netlist:
        raise InputError("--netlist does not go with --sensor; check the same core with --raw")
    return SensorRig(target)


def _checked(
    harness: Harness,
    stimulus: Words,
    expected: dict[str, Words],
    shows: dict[str, str],
    patience: int,
) -> Trial:
    harness.reset()
    run = harness.run({"i": stimulus}, expected, patience=patience)
    for stream, step in shows.items():
        if count(run.outputs[stream]) < count(expected[stream]):
            raise CheckFailed(f"the Verilog stopped giving results at the {step} stage")
    return Trial(expected, run)


def load_spram(harness: Harness, design: Design) -> None:
    if design.spram:
        harness.run({"load": design.load_words(design.spram_images())}, {}, patience=1)
        harness.idle(4)


class CoreRig:
    """A core's Verilog, or its `netlist`, at full rate."""

    def __init__(self, target: Target, *, netlist: bool = False) -> None:
        self._design, self.shows = target.design, target.design.shows
        self.verilog = (core_netlist if netlist else core_verilog)(target)

    @contextmanager
    def powered(self, *, waves: Path | None = None) -> Iterator[Harness]:
        with open_harness(self.verilog, waves=waves) as harness:
            load_spram(harness, self._design)
            yield harness

    def trial(self, harness: Harness, inputs: Integers, tasks: Integers) -> Trial:
        design = self._design
        stimulus, expected = design.stimulus(inputs, tasks), design.expected(inputs, tasks)
        return _checked(harness, stimulus, expected, self.shows, design.patience)

    def timing(self, harness: Harness) -> tuple[int, int]:
        inputs = self._design.random_inputs(_TIMING_SAMPLES, np.random.default_rng(0))
        cycles = self.trial(harness, inputs, np.zeros(len(inputs), np.int64)).run.cycles
        started, finished = cycles["i"].tolist(), cycles["o"].tolist()
        return finished[-1] - finished[-2], finished[0] - started[0]


class SensorRig(SensingBoard):
    """A design that stands alone, at its sensor's pace."""

    @property
    def shows(self) -> dict[str, str]:
        return self.alone.design.shows | {"reports": "listener"}

    def trial(self, harness: Harness, inputs: Integers, tasks: Integers) -> Trial:
        stimulus, readings = sensed(self.alone.sensor, inputs)
        expected = self.alone.design.expected(readings, tasks)
        expected["reports"] = self.alone.reports(readings, numbers(expected["o"]["row"]))
        return _checked(harness, stimulus, expected, self.shows, self.patience)

    def timing(self, harness: Harness) -> tuple[int, int]:
        """The sensor sets the pace here, so these are the core's own, by its formulas."""
        design = self.alone.design
        return design.cycles, design.latency(self._target.family) or 0
