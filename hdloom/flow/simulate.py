"""Running the emitted Verilog beside the golden model."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hdloom.boards.verilog import Verilog
from hdloom.cache import cached_value, source_digest
from hdloom.data.source import Data
from hdloom.errors import CheckFailed, InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.emit import core_netlist, core_verilog
from hdloom.flow.simulators import open_harness
from hdloom.golden.bits import Integers, batches
from hdloom.hardware.design import Design
from hdloom.hardware.planner import Target, plan
from hdloom.hardware.stage import Folding
from hdloom.models.request import Subject, as_request
from hdloom.models.scoring import Score
from hdloom.sim.harness import Harness, Run
from hdloom.sim.runner import Scenario
from hdloom.sim.words import Words, count, differ, numbers

_log = logging.getLogger(__name__)

_TIMING_SAMPLES = 8
_WAVE_SAMPLES = 4


@dataclass(frozen=True)
class Mismatch:
    sample: int
    stage: str
    """The earliest stage at which this sample differs."""


@dataclass(frozen=True)
class Simulated:
    accuracy: float | None
    """Of the hardware's answers; `None` if the data has no labels, or they are a regression's."""
    samples: int
    mismatches: int
    first_mismatch: Mismatch | None
    cycles_per_sample: int
    latency_cycles: int
    folding: str
    waves: Path | None = None

    def check(self) -> None:
        """Raise `CheckFailed` unless the hardware matched."""
        if first := self.first_mismatch:
            raise CheckFailed(
                f"{self.mismatches} of {self.samples} samples differ from the golden model; "
                f"the first is sample {first.sample} (counting from 0), at the {first.stage} stage"
            )


def simulate(
    model: Subject,
    data: Data,
    *,
    task: ArrayLike | None = None,
    board: str | None = None,
    luts: int | None = None,
    folding: str | Folding | None = None,
    limit: int | None = None,
    waves: StrPath | None = None,
    netlist: bool = False,
) -> Simulated:
    """Send samples through the Verilog, and compare every stage's output with the golden model's.

    `waves` is an FST file for the first few samples, or for the first that does not match.
    `netlist` runs the cells that synthesis for `board` makes, in place of the Verilog.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}")
    if waves:
        check_writable(waves := Path(waves))
    request = as_request(model)
    data, tasks = request.model.read(data, task, labelled=True)
    data, tasks = data[:limit], tasks[:limit]
    judge = None if data.labels is None else request.model.judge(data, tasks)
    target = plan(request, board, luts=luts, folding=folding)
    design, verilog = target.design, (core_netlist if netlist else core_verilog)(target)

    rows, stages = list[Integers](), list[Integers]()
    with open_harness(verilog) as harness:
        load_spram(harness, design)
        for inputs, their_tasks in request.model.inputs(data, tasks):
            for batch in batches(len(inputs), max(design.cycles, 4 * request.model.dim)):
                _log.info(
                    "Simulating sample %s of %s", f"{sum(map(len, rows)) + 1:,}", f"{len(data):,}"
                )
                expected, run = _run(harness, design, inputs[batch], their_tasks[batch])
                rows.append(numbers(run.outputs["o"][request.model.outcome_field]))
                stages.append(first_wrong_stage(design, expected, run.outputs))
        period, latency = measure_timing(harness, design)

    wrong = np.concatenate(stages)
    mismatched = np.flatnonzero(wrong >= 0).tolist()
    first = None
    if mismatched:
        first = Mismatch(mismatched[0], list(design.shows.values())[wrong[mismatched[0]]])
    if waves:
        shown = slice(first.sample, first.sample + 1) if first else slice(_WAVE_SAMPLES)
        recorded = _waves(verilog, design, *next(request.model.inputs(data[shown], tasks[shown])))
        write_files({Path(waves): recorded})
    score = judge(np.concatenate(rows)) if judge else None
    return Simulated(
        score.accuracy if isinstance(score, Score) else None,
        len(data),
        len(mismatched),
        first,
        period,
        latency,
        design.folding_text,
        Path(waves) if waves else None,
    )


def _waves(verilog: Verilog, design: Design, inputs: Integers, tasks: Integers) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        with open_harness(verilog, waves=(file := Path(scratch, "waves.fst"))) as harness:
            load_spram(harness, design)
            _run(harness, design, inputs, tasks)
        return file.read_bytes()


def load_spram(harness: Harness, design: Design) -> None:
    if design.spram:
        harness.run({"load": design.load_words(design.spram_images())}, {}, patience=1)
        harness.idle(4)


def scenario(design: Design, inputs: Integers, tasks: Integers) -> Scenario:
    """These samples and the golden model's results, for the cocotb bench."""
    return Scenario(
        inputs={"i": design.stimulus(inputs, tasks)},
        outputs=design.expected(inputs, tasks),
        samples=len(inputs),
        load=design.load_words(design.spram_images()) if design.spram else {},
        period=design.cycles,
        patience=design.patience,
    )


def timing(target: Target) -> tuple[int, int]:
    """The cycles per sample and the latency that a simulation shows."""
    verilog = core_verilog(target)

    def measure(folder: Path) -> tuple[int, int]:
        with open_harness(verilog) as harness:
            load_spram(harness, target.design)
            return measure_timing(harness, target.design)

    key = verilog.text.encode(), source_digest()
    return cached_value("timing", key, tuple[int, int], measure)[0]


def measure_timing(harness: Harness, design: Design) -> tuple[int, int]:
    """Cycles per sample at full rate, and from a lone sample's first word to its result."""
    inputs = design.random_inputs(_TIMING_SAMPLES, np.random.default_rng(0))
    _, run = _run(harness, design, inputs, np.zeros(len(inputs), np.int64))
    started, finished = run.cycles["i"].tolist(), run.cycles["o"].tolist()
    return finished[-1] - finished[-2], finished[0] - started[0]


def first_wrong_stage(
    design: Design, expected: dict[str, Words], got: dict[str, Words]
) -> Integers:
    """For each sample, the position in `design.shows` of the first that differs, or −1."""
    samples = count(expected["o"])
    first = np.full(samples, -1)
    for position, stream in reversed(list(enumerate(design.shows))):
        for field, values in expected[stream].items():
            first[differ(values, got[stream][field]).reshape(samples, -1).any(axis=1)] = position
    return first


def _run(
    harness: Harness, design: Design, inputs: Integers, tasks: Integers
) -> tuple[dict[str, Words], Run]:
    expected = design.expected(inputs, tasks)
    run = harness.run({"i": design.stimulus(inputs, tasks)}, expected, patience=design.patience)
    for stream, stage in design.shows.items():
        if count(run.outputs[stream]) < count(expected[stream]):
            raise CheckFailed(f"the Verilog stopped giving results at the {stage} stage")
    return expected, run
