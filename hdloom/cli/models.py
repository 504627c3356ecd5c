"""The verbs that make and use models on the host."""

import re
from typing import Annotated

from typer import Argument, Context, Option

import hdloom
from hdloom import defaults
from hdloom.cli import options as o
from hdloom.cli.console import report
from hdloom.cli.reading import open_for, reading, reads_data, training_data
from hdloom.cli.saving import before_and_after, check_model_output, held_out, save_and_report


@reads_data
def train(
    context: Context,
    data: o.Data,
    output: o.OutputFile,
    split: o.Split = None,
    rule: Annotated[
        str, Option(help="margin, bundle, wired, or learned (which needs PyTorch).")
    ] = "margin",
    memory: o.Memory = None,
    dim: Annotated[
        int | None, Option(help="Bits in a hypervector: 2048; 512 if learned; chosen if wired.")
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
    check_model_output(output)
    samples = training_data(context)
    model = hdloom.train(
        samples,
        split=split,
        rule=rule,
        memory=memory,
        dim=dim,
        levels=levels,
        features=features,
        shift=shift,
        epochs=epochs,
        ngram=ngram,
        window=window,
        stride=stride,
        seed=seed,
    )
    save_and_report(model, output, len(samples), as_json, held_out(model.validation))


@reads_data
def learn(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    output: o.OutputFile,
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
    check_model_output(output)
    loaded = hdloom.load(model)
    samples = loaded.read_data(data, **reading(context))
    grown = hdloom.learn(
        loaded, samples, task=task_id, split=split, forget=forget, seed=seed, port=port, baud=baud
    )
    save_and_report(grown, output, len(samples), as_json, before_and_after(grown.progress))


@reads_data
def predict(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    task_id: o.TaskId = None,
    as_json: o.Json = False,
) -> None:
    """Print one label per sample."""
    loaded, samples = open_for(context, labelled=False)
    answers = loaded.predict(samples, task_id).tolist()
    report({"labels": answers}, answers, as_json=as_json)


@reads_data
def evaluate(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    task_id: o.TaskId = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on labelled data."""
    loaded, samples = open_for(context, labelled=True)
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
