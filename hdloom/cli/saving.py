"""Saving a model, and saying what is in it."""

from pathlib import Path
from typing import TYPE_CHECKING

from hdloom.cli.console import report
from hdloom.errors import InputError
from hdloom.files import check_writable

if TYPE_CHECKING:
    from hdloom.binary.model import Validation
    from hdloom.model import Model


def check_output(output: Path, *sources: str | Path | None) -> None:
    check_writable(output)
    for source in filter(None, sources):
        if output.exists() and Path(source).exists() and output.samefile(source):
            raise InputError(f"the result would overwrite its source, {source}")


def save_and_report(
    model: "Model",
    output: Path,
    samples: int,
    as_json: bool,
    validation: "Validation | None" = None,
) -> None:
    model.save(output)
    tasks = model.schema.tasks
    classes = len(set(model.schema.labels))
    result = {
        "model": output,
        "classes": classes,
        "tasks": len(tasks),
        "dim": model.dim,
        "features": model.features,
        "samples": samples,
    }
    count = "one task" if len(tasks) == 1 else f"{len(tasks)} tasks"
    inputs = f"{model.features} features"
    if model.schema.is_text:
        inputs = f"up to {model.core_inputs} characters"
    elif model.schema.stride:
        steps = model.schema.sample_shape[0]
        inputs = f"windows of {steps} rows × {model.features // steps} channels"
    elif model.core_inputs < model.features:
        inputs = f"{model.core_inputs} of {inputs}"
    lines = [f"{output}: {classes} classes in {count}, {inputs}, D = {model.dim}"]
    if validation:
        accuracy, majority, held = validation
        result |= {
            "held_out_accuracy": accuracy,
            "majority_rate": majority,
            "held_out_samples": held,
        }
        lines.append(f"Accuracy {accuracy:.2%} on {held:,} held-out samples")
        lines.append(f"Always naming the commonest class gets {majority:.2%}")
    report(result, lines, as_json=as_json)
