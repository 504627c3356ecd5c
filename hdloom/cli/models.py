"""The verbs that make and use models on the host."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import hdloom
from hdloom.cli import options as o
from hdloom.cli.console import answer_lines, report
from hdloom.cli.reading import open_for, reading, reads_data, takes_blocks, training_data
from hdloom.cli.saving import before_and_after, check_model_output, held_out, limit, save_and_report


@reads_data
def train(
    context: Context,
    data: o.Data,
    output: o.OutputFile,
    split: o.Split = None,
    validation: Annotated[
        str | None, Option(metavar="DATA", help="Score on this, in place of held-out samples.")
    ] = None,
    rule: Annotated[
        str | None,
        Option(
            help="margin (usual), wired (usual for signals), bundle, or learned (needs PyTorch)."
        ),
    ] = None,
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
    front_end: o.FrontEnd = None,
    ngram: o.NGram = None,
    window: o.Window = None,
    stride: o.Stride = None,
    reject: o.Reject = None,
    balanced: o.Balanced = False,
    one_class: o.OneClass = False,
    clusters: o.Clusters = None,
    regress: o.Regress = False,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a binary HDC model."""
    check_model_output(output)
    samples = training_data(context)
    model = hdloom.train(
        samples,
        split=split,
        validation=validation,
        rule=rule,
        memory=memory,
        dim=dim,
        levels=levels,
        features=features,
        shift=shift,
        epochs=epochs,
        front_end=front_end,
        ngram=ngram,
        window=window,
        stride=stride,
        reject=reject,
        balanced=balanced,
        one_class=one_class,
        clusters=clusters,
        regress=regress,
        seed=seed,
    )
    save_and_report(model, output, len(samples), as_json, held_out(model.validation), limit(model))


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
    adapt: Annotated[
        bool, Option("--adapt", help="Let the new samples outweigh the old, as a board does.")
    ] = False,
    port: Annotated[
        str | None, Option(help="Learn on the board at this port: auto finds it, or sim.")
    ] = None,
    baud: o.FoundBaud = None,
    raw: o.BuiltRaw = False,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Add samples, classes or tasks to a model, without its old data."""
    check_model_output(output)
    loaded = hdloom.load(model)
    samples = loaded.read_data(data, labelled=loaded.schema.target == "class", **reading(context))
    grown = hdloom.learn(
        loaded,
        samples,
        task=task_id,
        split=split,
        forget=forget,
        adapt=adapt,
        seed=seed,
        port=port,
        baud=baud,
        raw=raw,
    )
    save_and_report(grown, output, len(samples), as_json, before_and_after(grown.progress))


@reads_data
@takes_blocks
def predict(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    task_id: o.TaskId = None,
    scores: Annotated[
        bool,
        Option("--scores", help="Print CSV: the label, its lead, and each class's probability."),
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Print one label, or one number, per sample."""
    loaded, samples = open_for(context, labelled=False)
    if scores:
        from hdloom.cli.scores import score_table  # NumPy is slow to import.

        return report(*score_table(loaded, samples, task_id), as_json=as_json)
    answers = loaded.predict(samples, task_id).tolist()
    report({"labels": answers}, answer_lines(loaded, answers), as_json=as_json)


@reads_data
@takes_blocks
def evaluate(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    task_id: o.TaskId = None,
    confusion: Annotated[
        Path | None, Option(metavar="FILE", help="Save the confusion matrix: .png, .svg or .pdf.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on labelled data."""
    from hdloom.cli import scores  # NumPy is slow to import.

    loaded, samples = open_for(context, labelled=True)
    score = loaded.evaluate(samples, task_id)
    if confusion:
        scores.save_confusion(score, confusion)
    report(*scores.summary(score), as_json=as_json)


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
