"""The sweep as one HTML page that needs nothing else."""

import base64
import io
from dataclasses import replace
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from hdloom.boards.table import Board
from hdloom.models.binary import BinaryModel
from hdloom.models.scoring import Score
from hdloom.studies.explorer.goal import Goal, front
from hdloom.studies.explorer.points import Outcome, Point, answers_by_stage

_MOST_CLASSES = 24


class Choice(NamedTuple):
    point: Point
    model: BinaryModel
    outcome: Outcome
    commands: list[str]


def render(points: list[Point], choice: Choice | None, goal: Goal, board: Board) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    best = front(points)
    return environment.get_template("report.jinja").render(
        points=sorted(points, key=lambda p: (p.status != "built", -(p.accuracy or 0), p.luts or 0)),
        front=best,
        plot=best and _plot(points, best, choice and choice.point, goal),
        choice=choice,
        goal=goal,
        board=board,
        **(_validation(choice) if choice else {}),
    )


def _validation(choice: Choice) -> dict[str, Any]:
    """Accuracy at each stage, and the confusion of the classes that have the most errors."""
    assert choice.model.trial
    tasks, right, stages = answers_by_stage(choice.model.trial)
    accuracies = {stage: float(np.mean(rows == right)) for stage, rows in stages.items()}
    *_, answers = stages.values()
    score = replace(choice.model, unknown=None).judge(choice.model.trial.data, tasks)(answers)
    assert isinstance(score, Score)
    shown = score.most_confused(_MOST_CLASSES)
    return {
        "stages": accuracies | {"Verilog, in Verilator": choice.outcome.verilog_accuracy},
        "samples": len(right),
        "classes": len(score.labels),
        "labels": [score.labels[n] for n in shown],
        "confusion": score.confusion[shown][:, shown].tolist(),
    }


def _plot(points: list[Point], best: list[Point], chosen: Point | None, goal: Goal) -> str:
    """A data URL."""
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    titles = {
        "accuracy": "Validation accuracy",
        "luts": "LUTs",
        "samples_per_second": "Samples per second",
    }
    pairs = [
        ("luts", "accuracy"),
        ("samples_per_second", "accuracy"),
        ("luts", "samples_per_second"),
    ]
    scored = [point for point in points if point.accuracy is not None]
    colours = {kind: f"C{n}" for n, kind in enumerate(sorted({point.kind for point in scored}))}
    for axes, (x, y) in zip(figure.subplots(1, 3), pairs, strict=True):
        for point in scored:
            built, colour = point.status == "built", colours[point.kind]
            axes.plot(
                getattr(point, x),
                getattr(point, y),
                marker="*" if point == chosen else "o",
                markersize=16 if point == chosen else 6,
                color=colour,
                markerfacecolor=colour if built else "none",
                markeredgecolor="black" if built else colour,
                alpha=1 if built or point in best else 0.25,
                zorder=3 + built + (point == chosen),
            )
        for axis, name, set_scale in (
            (axes.xaxis, x, axes.set_xscale),
            (axes.yaxis, y, axes.set_yscale),
        ):
            axis.set_label_text(titles[name])
            if name == "accuracy":
                axis.set_major_formatter(PercentFormatter(1))
                axes.axhline(goal.least_accuracy or 0, color="grey", linestyle=":")
                continue
            set_scale("log")
            axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if name == "luts" else (1, 3)))
            axis.set_major_formatter(EngFormatter(sep=""))
            axis.set_minor_formatter(NullFormatter())
            if (ends := axis.get_view_interval())[1] < 4 * ends[0]:  # Too narrow for those ticks.
                axis.set_major_locator(MaxNLocator(4))
        axes.grid(alpha=0.2)

    def key(label: str, colour: str, marker: str = "o", fill: str = "none") -> Line2D:
        return Line2D(
            [], [], linestyle="", marker=marker, color=colour, markerfacecolor=fill, label=label
        )

    rules = [key(f"{kind}, estimated", colour) for kind, colour in colours.items()]
    marks = [key("built", "black", fill="grey"), key("recommended", "black", "*", "grey")]
    figure.legend(handles=rules + marks, loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
