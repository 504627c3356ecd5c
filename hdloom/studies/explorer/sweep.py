"""The sweep: estimate every setting, train those that fit, and build the most promising."""

import importlib.util
import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hdloom.binary.signal_training import front_end_kind
from hdloom.binary.training import check_rule, train
from hdloom.boards.table import find_board
from hdloom.cache import digest
from hdloom.data.dataset import Dataset
from hdloom.data.sampling import rank_in_group
from hdloom.data.source import Data, read_data
from hdloom.errors import CheckFailed, InputError, as_input_error, check_range
from hdloom.files import StrPath, check_writable, write_files
from hdloom.flow.bitstreams import board_key
from hdloom.models.binary import BinaryModel
from hdloom.models.rules import RULES
from hdloom.studies.explorer import points as steps
from hdloom.studies.explorer.commands import commands_for
from hdloom.studies.explorer.goal import Goal
from hdloom.studies.explorer.points import Outcome, Point, Setting
from hdloom.studies.explorer.report import Choice, render
from hdloom.studies.explorer.workers import run_each, workers

_log = logging.getLogger(__name__)

_SIGNAL_OPTIONS = {"front_end", "window", "stride"}
_LEVELS = 2, 4, 16


@dataclass(frozen=True)
class Explored:
    points: list[Point]
    recommended: Point | None
    """`None` if no point that was built meets the goal."""
    commands: list[str]
    """They make the recommended model and its bitstream again."""
    report: Path
    goal: str

    def check(self) -> None:
        """Raise `CheckFailed` unless there is a recommendation."""
        if not self.recommended:
            raise CheckFailed(f"no design was found with {self.goal}; see {self.report}")


def explore(
    data: Data,
    folder: StrPath,
    *,
    board: str,
    least_accuracy: float | None = None,
    least_rate: float | None = None,
    rules: Sequence[str] | None = None,
    dims: Sequence[int] | None = None,
    levels: Sequence[int] | None = None,
    luts: int | None = None,
    builds: int = 3,
    executor: Executor | None = None,
    source: Sequence[str] | None = None,
    **options: Any,
) -> Explored:
    """Write a report to `folder`, with the recommended model and its bitstream.

    Other `options` go to `train`. Points run on `executor`, or in local processes. `source` is how
    the printed command should name the data.
    """
    check_writable(report := Path(folder, "report.html"))
    check_range("the least accuracy", least_accuracy or 0, 0, 1)
    check_range("the least rate", least_rate or 0, 0, 10**12)
    check_range("builds", builds, 1, 1000)
    with as_input_error():
        found = find_board(board)
    options = {name: value for name, value in options.items() if value is not None}
    for name in ("one_class", "clusters", "regress"):
        if options.pop(name, None):
            raise InputError(
                f"explore compares accuracies, so it does not take --{name.replace('_', '-')}"
            )
    options = {name: value for name, value in options.items() if value is not False}
    if not isinstance(data, Dataset):
        source, data = source or [os.fspath(data)], read_data(data, signal=_is_signal(options))
    goal, key = Goal(least_accuracy, least_rate), (_fingerprint(data), options)
    points = _screened(
        data, _settings(data, rules, dims, levels, options), options, board, luts, goal
    )

    with workers() if executor is None else nullcontext(executor) as pool:
        wanted = {
            point.setting: (data, point.setting, options)
            for point in points
            if point.status == "estimated"
        }
        models = run_each(pool, steps.trained, wanted, key=key, what="Training")
        points = [_after_training(point, models.get(point.setting)) for point in points]
        goal, outcomes = goal.settled(points), dict[Point, Outcome | Exception]()
        for _ in range(2):  # The second round is for when the estimates were too hopeful.
            next_best = [point for point in goal.ranked(points) if point.status == "estimated"]
            calls = {point: (models[point.setting], point, board) for point in next_best[:builds]}
            results = run_each(
                pool, steps.built, calls, key=(key, board_key(found)), what="Building"
            )
            after = {point: _after_building(point, result) for point, result in results.items()}
            outcomes |= {after[point]: result for point, result in results.items()}
            points = [after.get(point, point) for point in points]
            if best := goal.ranked(point for point in points if point.status == "built"):
                break

    files, choice = dict[Path, bytes](), None
    if best:
        model, outcome = models[best[0].setting], outcomes[best[0]]
        assert isinstance(model, BinaryModel) and isinstance(outcome, Outcome)
        commands = commands_for(best[0], source or ["DATA"], options, board, Path(folder))
        choice = Choice(best[0], model, outcome, commands)
        files = {Path(folder, name): content for name, content in outcome.files.items()}
        files[Path(folder, "model.hdloom")] = model.to_bytes()
    write_files(files | {report: render(points, choice, goal, found).encode()})
    return Explored(
        points, choice and choice.point, choice.commands if choice else [], report, str(goal)
    )


def _is_signal(options: Mapping[str, Any]) -> bool:
    return "ngram" in options or "window" in options


def _has_front_end(data: Dataset, options: Mapping[str, Any]) -> bool:
    return front_end_kind(data, *map(options.get, ("front_end", "ngram", "window"))) != "none"


def _fingerprint(data: Dataset) -> str:
    if data.rate:
        x: object = [data.rate, *(digest(sound.tobytes()) for sound in data.x[:, 0])]
    else:
        x = data.x.tolist() if data.is_text else data.x.tobytes()
    marks = (
        None if each is None else each.tolist()
        for each in (data.labels, data.tasks, data.recordings)
    )
    return digest(x, data.x.dtype, data.sample_shape, data.table, *marks)


def _settings(
    data: Dataset,
    rules: Sequence[str] | None,
    dims: Sequence[int] | None,
    levels: Sequence[int] | None,
    options: Mapping[str, Any],
) -> list[Setting]:
    sequences = not _has_front_end(data, options) and (data.is_text or _is_signal(options))
    trainable = (
        [] if sequences else ["wired", *["learned"] * bool(importlib.util.find_spec("torch"))]
    )
    usual = ["margin", *(trainable or ["bundle"])]
    rules = (
        rules or (trainable if options.get("shift") or "epochs" in options else usual) or ["wired"]
    )
    for rule in rules:
        check_rule(rule, options.get("shift"), options.get("epochs"))
    counts: Sequence[int | None] = levels or ([None] if data.is_text else _LEVELS)
    return [
        Setting(rule, dim, count, memory if len(RULES[rule].memories) > 1 else None)
        for rule in rules
        for memory in RULES[rule].memories
        for dim in dims or RULES[rule].sweep
        for count in counts
    ]


def _screened(
    data: Dataset,
    settings: list[Setting],
    options: Mapping[str, Any],
    board: str,
    luts: int | None,
    goal: Goal,
) -> list[Point]:
    """Bad options are refused here, before any long work."""
    if _has_front_end(data, options):  # A few samples would not choose the same one.
        signal = {name: options[name] for name in options.keys() & _SIGNAL_OPTIONS}
        shared = {name: options[name] for name in options.keys() & {"split", "seed"}}
        data = train(data, dim=64, **signal, **shared).samples(data, labelled=True, part="test")
        options = {name: value for name, value in options.items() if name not in signal}
    tasks = 0 if data.tasks is None else np.unique(data.tasks, return_inverse=True)[1]
    classes = np.unique(data.require_labels(), return_inverse=True)[1]
    enough = (
        30 if data.is_text else (150 if "reject" in options else 4) + 20 * options.get("window", 0)
    )
    few = data[rank_in_group(tasks * len(data) + classes) < enough]
    points = []
    for setting in settings:
        _log.info("Estimating %s at D = %d", setting.rule, setting.dim)
        try:
            found = steps.screen(few, setting, options, board, luts)
        except CheckFailed as failure:
            found = [Point(**setting._asdict(), status="skipped", reason=str(failure))]
        else:
            if not any(map(goal.fast_enough, found)):
                found = [replace(found[0], status="skipped", reason="too slow, by estimate")]
        points += found
    return points


def _failed(point: Point, error: Exception) -> Point:
    reason = next(iter(str(error).splitlines()), type(error).__name__)
    _log.warning("%s at D = %d failed: %s", point.rule, point.dim, reason)
    return replace(point, status="failed", accuracy=None, reason=reason)


def _after_training(point: Point, model: BinaryModel | Exception | None) -> Point:
    if isinstance(model, Exception):
        return _failed(point, model)
    if model and not model.validation:
        raise InputError("there are too few samples to hold some out for validation")
    return replace(point, accuracy=model.validation[0]) if model and model.validation else point


def _after_building(point: Point, outcome: Outcome | Exception) -> Point:
    if isinstance(outcome, Exception):
        return _failed(point, outcome)
    names = "luts", "brams", "clock_mhz", "samples_per_second"
    return replace(point, status="built", **{name: getattr(outcome.built, name) for name in names})
