"""Saving a model, and saying what is in it."""

import math
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdloom.cli.console import report
from hdloom.errors import InputError, listed
from hdloom.files import check_writable

if TYPE_CHECKING:
    from hdloom.data.dataset import Table
    from hdloom.models.binary import BinaryModel
    from hdloom.models.model import Model
    from hdloom.models.scoring import Fit, Progress, Validation

Part = tuple[dict[str, Any], list[str]]
"""Some of a summary: its JSON fields, and its lines."""


def check_output(output: Path, source: Path) -> None:
    check_writable(output)
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"the result would overwrite its source, {source}")


def check_model_output(output: Path) -> None:
    from hdloom.models.file import check_replaceable  # NumPy is slow to import.

    check_replaceable(output)


def save_and_report(model: Model, output: Path, samples: int, as_json: bool, *more: Part) -> None:
    model.save(output)
    parts = [_sizes(model, output, samples), _front_end(model), _columns(model.schema.table), *more]
    parts.append(({"remarks": model.remarks}, list(model.remarks)))
    fields = {name: value for part, _ in parts for name, value in part.items()}
    report(fields, [line for _, lines in parts for line in lines], as_json=as_json)


def _sizes(model: Model, output: Path, samples: int) -> Part:
    tasks, classes = len(model.schema.tasks), len(set(model.schema.labels))
    inputs = f"{model.features} features"
    if model.schema.is_text:
        inputs = f"up to {model.core_inputs} characters"
    elif model.schema.stride:
        steps, channels = model.schema.sample_shape[0], math.prod(model.schema.sample_shape[1:])
        inputs = f"windows of {steps} rows × {channels} channel{'s' * (channels > 1)}"
    elif model.core_inputs < model.features:
        inputs = f"{model.core_inputs} of {inputs}"
    count = "one task" if tasks == 1 else f"{tasks} tasks"
    what = {"class": f"{classes} classes in {count}", "cluster": f"{classes} clusters"}
    what |= {"normal": "one class", "value": "a regression"}
    fields = {"model": output, "classes": classes, "tasks": tasks, "dim": model.dim}
    return fields | {"features": model.features, "samples": samples}, [
        f"{output}: {what[model.schema.target]}, {inputs}, D = {model.dim}"
    ]


def _front_end(model: Model) -> Part:
    if sources := getattr(model, "sources", None):
        blocks = {name: str(block) for name, block in sources.items()}
        return {"blocks": blocks}, [f"Block {name!r}: {text}" for name, text in blocks.items()]
    if not (part := getattr(model, "front_end", None)):
        return {}, []
    return {"front_end": part.kind}, [f"Front end {part}"]


def _columns(table: Table | None) -> Part:
    if not table:
        return {}, []
    roles = {"label": table.label, "task": table.task, "recording": table.recording}
    fields = {f"{role}_column": column and column.name for role, column in roles.items()}
    lines = [f"The {role} is column {column.name!r}" for role, column in roles.items() if column]
    kinds = defaultdict[str, list[str]](list)
    for column in table.features:
        kind = "text" if column.text else "categories" if column.categories else "numbers"
        kinds[f"Used as {kind}"].append(column.name)
    for name, reason in table.dropped:
        kinds[f"Dropped ({reason})"].append(name)
    lines += [f"{kind}: {listed(names, 20)}" for kind, names in kinds.items()]
    used = [column.name for column in table.features]
    return fields | {"used_columns": used, "dropped_columns": dict(table.dropped)}, lines


def limit(model: BinaryModel) -> Part:
    if not model.unknown:
        return {}, []
    beyond = ", or a reading is well beyond the training range" * bool(model.unknown.top_rail)
    return {"novelty_limit": model.unknown.limit}, [
        f"It answers 'unknown' if a sample's novelty is over {model.unknown.limit:,}{beyond}"
    ]


def held_out(validation: Validation | Fit | None) -> Part:
    from hdloom.models.scoring import Fit  # NumPy is slow to import.

    if not validation:
        return {}, []
    if isinstance(validation, Fit):
        r2, mae, samples = validation
        return {f"held_out_{name}": value for name, value in validation._asdict().items()}, [
            f"R² {r2:.3f} and a mean absolute error of {mae:.4g} on {samples:,} held-out samples"
        ]
    fields = validation._asdict()
    renamed = {f"held_out_{name}": fields.pop(name) for name in ("accuracy", "samples")}
    return renamed | fields, [
        f"Accuracy {validation.accuracy:.2%} on {validation.samples:,} held-out samples",
        f"The worst class is {validation.worst_class!r}, with a recall of {validation.worst_recall:.2%}",
        f"Always naming the commonest class gets {validation.majority_rate:.2%}",
    ]


def before_and_after(progress: Progress | None) -> Part:
    if not progress:
        return {}, []
    before, after, samples, held = progress
    which = "held-out samples of the new data" if held else "new samples, too few to hold any out"
    fields = {"accuracy_before": before, "accuracy_after": after, "scored_samples": samples}
    return fields | {"held_out": held}, [
        f"Accuracy {before:.2%} before and {after:.2%} after, on {samples:,} {which}"
    ]
