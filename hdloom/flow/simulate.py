"""Running the emitted Verilog beside the golden model."""

import logging
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hdloom.cache import cached_value, source_digest
from hdloom.errors import CheckFailed, InputError
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.rigs import CoreRig, Rig, Trial, rig_for
from hdloom.golden.bits import Integers
from hdloom.hardware.design import Design
from hdloom.hardware.planner import Target, plan
from hdloom.hardware.stage import Folding
from hdloom.models.raw import Feed
from hdloom.models.reader import Input
from hdloom.models.request import Subject, as_request
from hdloom.models.scoring import Score
from hdloom.sim.runner import Scenario
from hdloom.sim.words import count, differ, numbers

_log = logging.getLogger(__name__)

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
    data: Input,
    *,
    task: ArrayLike | None = None,
    board: str | None = None,
    family: str | None = None,
    luts: int | None = None,
    folding: str | Folding | None = None,
    limit: int | None = None,
    waves: StrPath | None = None,
    netlist: bool = False,
) -> Simulated:
    """Send samples through the Verilog, and compare every stage's output with the golden model's.

    `waves` is an FST file for the first few samples, or for the first that does not match.
    `netlist` runs the cells that synthesis for `board` or `family` makes, in place of the Verilog.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}")
    if waves:
        check_writable(waves := Path(waves))
    request = as_request(model)
    samples, chosen = request.read(data, task, labelled=True), slice(limit)
    shaped, tasks = samples.shaped[chosen], samples.tasks[chosen]
    judge = None if shaped.labels is None else request.model.judge(shaped, tasks)
    design = (target := plan(request, board, family=family, luts=luts, folding=folding)).design
    rig, rows, stages = rig_for(target, netlist=netlist), list[Integers](), list[Integers]()
    with rig.powered() as harness:
        for feed in request.feeds(samples, chosen, cost=max(design.cycles, 4 * request.model.dim)):
            done = sum(map(len, rows))
            _log.info("Simulating sample %s of %s", f"{done + 1:,}", f"{len(shaped):,}")
            trial = rig.trial(harness, feed.inputs, feed.tasks)
            rows.append(numbers(trial.run.outputs["o"][request.model.outcome_field])[feed.wanted])
            # A sample answers for the inputs that fill its window, too.
            firsts = np.append(0, feed.wanted[:-1] + 1)
            stages.append(np.minimum.reduceat(first_wrong_stage(rig.shows, trial), firsts))
        period, latency = rig.timing(harness)

    wrong = np.concatenate(stages)
    mismatched = np.flatnonzero(wrong < len(rig.shows)).tolist()
    first = None
    if mismatched:
        first = Mismatch(mismatched[0], list(rig.shows.values())[wrong[mismatched[0]]])
    if waves:
        shown = (
            slice(first.sample, first.sample + 1)
            if first
            else slice(min(_WAVE_SAMPLES, len(shaped)))
        )
        write_files({Path(waves): _waves(rig, next(request.feeds(samples, shown)))})
    score = judge(np.concatenate(rows)) if judge else None
    return Simulated(
        score.accuracy if isinstance(score, Score) else None,
        len(shaped),
        len(mismatched),
        first,
        period,
        latency,
        design.folding_text,
        Path(waves) if waves else None,
    )


def _waves(rig: Rig, feed: Feed) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        with rig.powered(waves=(file := Path(scratch, "waves.fst"))) as harness:
            rig.trial(harness, feed.inputs, feed.tasks)
        return file.read_bytes()


def scenario(design: Design, inputs: Integers, tasks: Integers) -> Scenario:
    """These samples and the golden model's results, for the cocotb bench."""
    return Scenario(
        inputs={"i": design.stimulus(inputs, tasks)},
        outputs=design.expected(inputs, tasks),
        samples=len(inputs),
        load=design.load_words(design.spram_images()) if design.spram else {},
        period=None if design.request.raw else design.cycles,  # Its steps may overlap less.
        patience=design.patience,
    )


def timing(target: Target) -> tuple[int, int]:
    """The cycles per sample and the latency that a simulation of the core shows, or would."""
    if exact := target.design.exact_timing(target.family):
        return exact
    rig = CoreRig(target)

    def measure(folder: Path) -> tuple[int, int]:
        with rig.powered() as harness:
            return rig.timing(harness)

    key = rig.verilog.text.encode(), source_digest()
    return cached_value("timing", key, tuple[int, int], measure)[0]


def first_wrong_stage(shows: Collection[str], trial: Trial) -> Integers:
    """For each input, the position in `shows` of the first stream that differs, or the one after all."""
    inputs = count(trial.expected["o"])
    first = np.full(inputs, len(shows))
    for position, stream in reversed(list(enumerate(shows))):
        for field, values in trial.expected[stream].items():
            differs = differ(values, trial.run.outputs[stream][field])
            first[differs.reshape(inputs, -1).any(axis=1)] = position
    return first
