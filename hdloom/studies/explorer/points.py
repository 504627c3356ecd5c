"""One point of a sweep: estimating, training and building it. Any worker can run these."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hdloom.binary.training import train
from hdloom.data.dataset import Dataset
from hdloom.errors import CheckFailed
from hdloom.flow.build import Built, build
from hdloom.flow.simulate import simulate
from hdloom.golden.bits import Integers, bipolar, unpack
from hdloom.golden.encoder import Encoder
from hdloom.hardware.planner import Target, estimate, plan
from hdloom.models.binary import BinaryModel, Trial
from hdloom.models.rules import RULES

_BUDGET_SHARES = 0.7, 0.5, 0.35, 0.25


class Setting(NamedTuple):
    rule: str
    dim: int
    levels: int | None
    memory: str | None = None
    """For a rule whose memory can take several forms."""


@dataclass(frozen=True)
class Point:
    """Its `status` is `estimated`, `built`, `skipped` or `failed`. Only `built` has real hardware figures."""

    rule: str
    dim: int
    levels: int | None
    status: str
    accuracy: float | None = None
    """On validation data."""
    folding: str | None = None
    luts: int | None = None
    brams: int | None = None
    clock_mhz: float | None = None
    samples_per_second: float | None = None
    reason: str | None = None
    memory: str | None = None

    @property
    def setting(self) -> Setting:
        return Setting(self.rule, self.dim, self.levels, self.memory)

    @property
    def kind(self) -> str:
        """Its rule, and its memory if that is not the rule's usual one."""
        unusual = self.memory not in (None, RULES[self.rule].memories[0])
        return f"{self.rule}, {self.memory}" if unusual else self.rule


class Outcome(NamedTuple):
    built: Built
    verilog_accuracy: float
    files: dict[str, bytes]
    """The build's products, since a worker may have another file system."""


def foldings(model: BinaryModel, setting: Setting, board: str, luts: int | None) -> list[Point]:
    """Estimates for the fastest folding within `luts`, and for a few smaller ones."""

    def point(target: Target) -> Point:
        assert target.board
        design, cost = target.design, estimate(target.design, target.board)
        mhz = target.first_mhz
        return Point(
            **setting._asdict(),
            status="estimated",
            folding=design.folding_text,
            luts=cost.luts,
            brams=cost.brams,
            clock_mhz=mhz,
            samples_per_second=1e6 * mhz / design.cycles,
        )

    points = [largest := point(plan(model, board, luts=luts, advise=False))]
    for share in _BUDGET_SHARES:
        with suppress(CheckFailed):
            points.append(
                point(plan(model, board, luts=int(share * (largest.luts or 0)), advise=False))
            )
    return list(dict.fromkeys(points))


def screen(
    few: Dataset, setting: Setting, options: Mapping[str, Any], board: str, luts: int | None
) -> list[Point]:
    """`foldings` for the shape that training would give, which a `few` samples are enough to show."""
    quick = {name: value for name, value in options.items() if name not in ("shift", "epochs")}
    if "reject" in quick:  # So few samples can set only a loose limit, which has the same shape.
        quick["reject"] = 0.5
    if RULES[setting.rule].needs_torch:  # Its shape is that of a random encoder with stored IDs.
        model = train(few, **setting._replace(rule="bundle")._asdict(), **quick)
        assert isinstance(model.encoder, Encoder)
        model = replace(model, encoder=replace(model.encoder, ids=model.encoder.id_bits))
    else:
        brief: dict[str, Any] = {"epochs": 1} if RULES[setting.rule].trains_encoder else {}
        model = train(few, **setting._asdict(), **quick, **brief)
    return foldings(model, setting, board, luts)


def trained(data: Dataset, setting: Setting, options: Mapping[str, Any]) -> BinaryModel:
    return train(data, **setting._asdict(), **options)


def built(model: BinaryModel, point: Point, board: str) -> Outcome:
    """Check the Verilog on the validation data, and then build."""
    assert model.trial
    checked = simulate(model.trial.model, model.trial.data, board=board, folding=point.folding)
    checked.check()
    assert checked.accuracy is not None
    with tempfile.TemporaryDirectory() as folder:
        result = build(model, folder, board=board, folding=point.folding)
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    return Outcome(result, checked.accuracy, files)


def answers_by_stage(trial: Trial) -> tuple[Integers, Integers, dict[str, Integers]]:
    """The validation samples' tasks and right rows, and the rows that each form of the model gives."""
    model = trial.model
    data, tasks = model.read(trial.data, None, labelled=True)
    queries = np.concatenate([model.encoder(x) for x, _ in model.inputs(data, tasks)])

    def nearest(weights: list[Integers]) -> Integers:
        rows = np.empty(len(tasks), np.int64)
        for task, matrix in enumerate(weights):
            directions = matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1)
            signs = bipolar(unpack(queries[tasks == task], model.dim))
            rows[tasks == task] = (signs @ directions.T.astype(np.float32)).argmax(axis=1)
        return rows

    counters = [state.counters for state in model.states]
    stages = {"Trained counters, by cosine": nearest(counters)} if counters else {}
    if len(counters) > 1:
        stages["One-bit weights, a memory per task"] = nearest([bipolar(c > 0) for c in counters])
    distances = model.memory.distances(queries, tasks)
    stages["Golden model, one bit a weight"] = distances.argmin(axis=1)
    return tasks, model.right_rows(data, tasks), stages
