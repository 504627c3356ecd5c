"""The verb that searches for a design."""

from typing import Annotated

from typer import Context, Option

import hdloom
from hdloom.cli import options as o
from hdloom.cli.console import report
from hdloom.cli.reading import reading, reads_data, training_data


def _numbers(option: str, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(number) for number in text.split(",")]
    except ValueError as error:
        raise hdloom.InputError(f"{option} takes whole numbers with commas between them") from error


@reads_data
def explore(
    context: Context,
    data: o.Data,
    board: Annotated[str, Option(help=o.BOARD_HELP, show_default=False)],
    output: o.OutputFolder,
    accuracy: Annotated[float | None, Option(help="The least accuracy, from 0 to 1.")] = None,
    rate: Annotated[float | None, Option(help="The fewest samples per second.")] = None,
    rules: Annotated[str | None, Option(help="The rules to try: margin,wired,learned.")] = None,
    dims: Annotated[str | None, Option(help="The dimensions to try, such as 512,2048.")] = None,
    levels: Annotated[str | None, Option(help="The levels to try: 2,4,16.")] = None,
    luts: o.Luts = None,
    builds: Annotated[int, Option(help="How many points to build.")] = 3,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Local processes: one per core.")] = None,
    split: o.Split = None,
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
    """Sweep models and foldings for a board, build the best few, and recommend one."""
    from hdloom.studies.explorer.commands import flags
    from hdloom.studies.explorer.workers import workers

    samples = training_data(context)
    training = "split", "features", "shift", "epochs", "seed"
    signals = "front_end", "ngram", "window", "stride"
    heads = "reject", "balanced", "one_class", "clusters", "regress"
    with workers(scheduler, jobs) as executor:
        result = hdloom.explore(
            samples,
            output,
            board=board,
            least_accuracy=accuracy,
            least_rate=rate,
            rules=rules.split(",") if rules else None,
            dims=_numbers("--dims", dims),
            levels=_numbers("--levels", levels),
            luts=luts,
            builds=builds,
            executor=executor,
            source=[data, *flags(reading(context))],
            **{name: context.params[name] for name in (*training, *signals, *heads)},
        )
    lines = [f"Report     {result.report}, with {len(result.points)} points"]
    if best := result.recommended:
        lines += [
            f"Best       {best.accuracy:.2%} on validation data, {best.samples_per_second:,.0f} "
            f"samples/s, {best.luts:,} LUTs",
            f"Its model and bitstream are in {output}. These commands make them again:",
            *result.commands,
        ]
    report(result, lines, as_json=as_json)
    result.check()
