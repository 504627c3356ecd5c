"""The verbs that make and use models on the host."""

import re
from typing import Annotated

from typer import Argument, Context, Option

import hdloom
from hdloom import defaults
from hdloom.cli import options as o
from hdloom.cli.console import report
from hdloom.cli.saving import check_output, save_and_report


def train(
    context: Context,
    data: o.Data,
    output: o.OutputFile,
    label: o.Label = None,
    labels: o.Labels = None,
    task: o.Task = None,
    recording: o.Recording = None,
    text: o.Text = None,
    split: o.Split = None,
    rule: Annotated[
        str, Option(help="margin, bundle, or learned (which needs PyTorch).")
    ] = "margin",
    dim: Annotated[
        int | None, Option(help="Bits in a hypervector: 2048, or 512 if learned.")
    ] = None,
    levels: Annotated[
        int | None, Option(help="Levels per feature: 16, or fewer above 128 features.")
    ] = None,
    features: o.Features = None,
    shift: o.Shift = None,
    epochs: o.Epochs = None,
    ngram: o.NGram = None,
    window: o.Window = None,
    stride: o.Stride = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a binary HDC model."""
    check_output(output, data, labels)
    samples = o.training_data(context)
    model = hdloom.train(
        samples,
        split=split,
        rule=rule,
        dim=dim,
        levels=levels,
        features=features,
        shift=shift or 0,
        epochs=epochs,
        ngram=ngram,
        window=window,
        stride=stride,
        seed=seed,
    )
    save_and_report(model, output, len(samples), as_json, model.validation)


def learn(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    output: o.OutputFile,
    label: o.Label = None,
    labels: o.Labels = None,
    task: o.Task = None,
    recording: o.Recording = None,
    text: o.Text = None,
    task_id: o.TaskId = None,
    split: o.Split = None,
    forget: Annotated[
        bool, Option("--forget", help="Drop the old tasks, and keep only the encoder.")
    ] = False,
    port: Annotated[
        str | None, Option(help="Learn new tasks on the board at this port, or sim.")
    ] = None,
    baud: o.Baud = defaults.BAUD,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Add samples, classes or tasks to a model, without its old data."""
    check_output(output, data, labels)
    loaded = hdloom.load(model)
    samples = loaded.read_data(data, **o.reading(context))
    grown = hdloom.learn(
        loaded, samples, task=task_id, split=split, forget=forget, seed=seed, port=port, baud=baud
    )
    save_and_report(grown, output, len(samples), as_json)


def predict(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    label: o.Label = None,
    labels: o.Labels = None,
    task: o.Task = None,
    recording: o.Recording = None,
    text: o.Text = None,
    task_id: o.TaskId = None,
    as_json: o.Json = False,
) -> None:
    """Print one label per sample."""
    loaded, samples = o.open_for(context, labelled=False)
    answers = loaded.predict(samples, task_id).tolist()
    report({"labels": answers}, answers, as_json=as_json)


def evaluate(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    label: o.Label = None,
    labels: o.Labels = None,
    task: o.Task = None,
    recording: o.Recording = None,
    text: o.Text = None,
    task_id: o.TaskId = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on labelled data."""
    loaded, samples = o.open_for(context, labelled=True)
    score = loaded.evaluate(samples, task_id)
    report(score, [f"Accuracy {score.accuracy:.2%} on {score.samples:,} samples"], as_json=as_json)


def reproduce(
    paper: Annotated[str, Argument(help="tphdc or bridge.", show_default=False)],
    output: o.OutputFolder,
    quick: Annotated[bool, Option("--quick", help="A small run, to see that it works.")] = False,
    as_json: o.Json = False,
) -> None:
    """Run a paper's experiments, and write its figures beside ours."""
    result = hdloom.reproduce(paper, output, quick=quick)
    lines = re.sub(r"\n!\[.*\n", "", result.text).split("\n")
    report(result.results, [*lines, f"Tables and plots: {output / 'README.md'}"], as_json=as_json)
