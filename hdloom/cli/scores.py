"""Showing how a model did, and how sure it is of each sample."""

import csv
import io
import warnings
from pathlib import Path

import numpy as np

from hdloom.cli.console import aligned
from hdloom.cli.saving import Part
from hdloom.data import names
from hdloom.data.dataset import Dataset, Label
from hdloom.errors import InputError
from hdloom.files import write_files
from hdloom.models.binary import BinaryModel
from hdloom.models.model import Model
from hdloom.models.scoring import Fit, Score

_TERMINAL_CLASSES, _PICTURE_CLASSES, _JSON_CLASSES, _NAME_WIDTH = 16, 40, 256, 24


def _inert(label: Label) -> Label:
    """A label that a spreadsheet will not take for a formula."""
    risky = str(label).startswith(tuple("=+-@\t\r")) and names.as_number(label) is None
    return f"'{label}" if risky else label


def score_table(model: Model, samples: Dataset, task: str | None) -> Part:
    """For each sample: its label, the nearest row's lead, any novelty, and each class's probability."""
    scores = model.decision_function(samples, task)
    nearest = -np.sort(-np.pad(scores, [(0, 0), (0, 1)], constant_values=-np.inf))[:, :2]
    leads = np.nan_to_num(nearest[:, 0] - nearest[:, 1], posinf=0).astype(int)
    columns = {"label": model.predict(samples, task).tolist(), "lead": leads.tolist()}
    if isinstance(model, BinaryModel) and model.unknown:
        columns["novelty"] = model.novelty(samples, task).tolist()
    shares = model.probabilities(scores).round(6).tolist()
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*columns, *map(_inert, model.classes)])
    for (label, *numbers), each in zip(zip(*columns.values(), strict=True), shares, strict=True):
        writer.writerow([_inert(label), *numbers, *each])
    fields = {
        "labels": columns.pop("label"),
        **columns,
        "classes": model.classes,
        "probabilities": shares,
    }
    return fields, [text.getvalue().removesuffix("\n")]


def summary(score: Score | Fit) -> Part:
    if isinstance(score, Fit):
        line = f"R² {score.r2:.3f} and a mean absolute error of {score.mae:.4g} on {score.samples:,} samples"
        return score._asdict(), [line]
    fields = {
        name: getattr(score, name)
        for name in ("accuracy", "samples", "balanced_accuracy", "per_class")
    }
    if len(score.labels) <= _JSON_CLASSES:
        fields |= {"labels": score.labels, "confusion": score.confusion.tolist()}
    return fields, [
        f"Accuracy {score.accuracy:.2%} on {score.samples:,} samples",
        f"Balanced accuracy {score.balanced_accuracy:.2%}, the mean of the classes' recalls",
        "",
        *(_matrix(score) if len(score.labels) <= _TERMINAL_CLASSES else _recalls(score)),
    ]


def _short(label: Label) -> str:
    name = " ".join(str(label).split())
    return name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 1]}…"


def _matrix(score: Score) -> list[str]:
    """A row for each true class and a column for each answer. Long names are replaced by letters."""
    heads = titles = [_short(label) for label in score.labels]
    if sum(map(len, heads)) > 60:
        heads = [chr(ord("A") + n) for n in range(len(heads))]
        titles = [f"{head} {title}" for head, title in zip(heads, titles, strict=True)]
    rows = [["True \\ answer", *heads, "Recall"]]
    for label, title, counts in zip(score.labels, titles, score.confusion.tolist(), strict=True):
        recall = f"{score.per_class[label]:.1%}" if label in score.per_class else ""
        rows.append([title, *(f"{count:,}" if count else "." for count in counts), recall])
    return aligned(rows)


def _recalls(score: Score) -> list[str]:
    """For too many classes to tabulate: each one's recall, and its commonest mistake."""
    rows = [["Class", "Samples", "Recall", "Most often taken for"]]
    for n, (label, counts) in enumerate(zip(score.labels, score.confusion, strict=True)):
        if label in score.per_class:
            worst = (mistakes := np.where(np.arange(len(counts)) == n, 0, counts)).argmax()
            taken = f"{_short(score.labels[worst])} ({mistakes[worst]:,})" if mistakes.any() else ""
            rows.append(
                [_short(label), f"{counts.sum():,}", f"{score.per_class[label]:.1%}", taken]
            )
    return aligned(rows)


def save_confusion(score: Score | Fit, path: Path) -> None:
    """The confusion matrix as a picture. Of many classes, it shows those with the most errors."""
    from matplotlib.figure import Figure  # Slow to import.

    if isinstance(score, Fit):
        raise InputError("a regression has no confusion matrix")
    if (form := path.suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise InputError(f"--confusion writes a .png, .svg or .pdf file, not {path}")
    shown = score.most_confused(_PICTURE_CLASSES)
    counts, labels = score.confusion[np.ix_(shown, shown)], [_short(score.labels[n]) for n in shown]
    shares = counts / score.confusion[shown].sum(axis=1, keepdims=True).clip(min=1)
    side = 3 + 0.42 * len(shown)
    axes = (figure := Figure(figsize=(side, side), layout="constrained")).subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(
            column, row, str(counts[row, column]), ha="center", va="center", size=8, color=colour
        )
    turned = max(map(len, labels)) > 3
    axes.set_xticks(range(len(shown)), labels, rotation=90 * turned, parse_math=False)
    axes.set_yticks(range(len(shown)), labels, parse_math=False)
    axes.set(xlabel="Answer", ylabel="True class", title=f"Accuracy {score.accuracy:.2%}")
    with warnings.catch_warnings(action="ignore"):  # It warns of each letter that its font lacks.
        figure.savefig(picture := io.BytesIO(), format=form, dpi=150)
    write_files({path: picture.getvalue()})
