"""The verbs under `hdloom bridge`."""

import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option, Typer

import hdloom
from hdloom import defaults
from hdloom.cli import options as o
from hdloom.cli.console import report
from hdloom.cli.reading import (
    Blocks,
    named_blocks,
    open_for,
    reads_data,
    takes_blocks,
    training_data,
)
from hdloom.cli.saving import check_model_output, check_output, save_and_report
from hdloom.errors import InputError, check_range
from hdloom.files import write_files

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from hdloom.models.bridge import BridgeModel
    from hdloom.models.model import Model

_MOST_PICTURED = 10_000

app = Typer(help="Train and use Bridge networks. The other verbs accept their models too.")


def _bridge(model: Model, path: Path) -> BridgeModel:
    from hdloom.models.bridge import BridgeModel

    if not isinstance(model, BridgeModel):
        raise InputError(f"{path} is not a Bridge network; `hdloom bridge train` makes one")
    return model


@app.command()
@reads_data
def train(
    context: Context,
    data: o.Data,
    output: o.OutputFile,
    block: Blocks = None,
    by_label: Annotated[
        bool, Option("--by-label", help="Pair the blocks' samples by label, and not in order.")
    ] = False,
    extractor: Annotated[
        str | None,
        Option(help="conv (usual for images), or for --raw, wired or thermometer."),
    ] = None,
    extractor_dim: Annotated[
        int | None, Option(help="Bits that it makes: 1024 if wired, or one for each cut point.")
    ] = None,
    pretrain: Annotated[
        str | None, Option(metavar="DATA", help="Train the conv extractor on these images.")
    ] = None,
    front_end: o.FrontEnd = None,
    window: o.Window = None,
    stride: o.Stride = None,
    dim: Annotated[int, Option(help="Phases in a symbol.")] = 1000,
    hidden: Annotated[int, Option(help="Neurons between a network's two layers.")] = 100,
    bits: Annotated[str, Option(help="Bits of phases, the sine table and weights.")] = "4/4/4",
    epochs: Annotated[int, Option(help="Epochs of training on local losses.")] = 5,
    fine_tune: Annotated[
        int, Option(metavar="EPOCHS", help="Then fine-tune the classifier for fixed point.")
    ] = 0,
    jitter: Annotated[
        float, Option(help="Radians of noise while fine-tuning. More suits new people or machines.")
    ] = defaults.JITTER,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a Bridge network between inputs and labels."""
    check_model_output(output)
    widths = [int(part) if part.strip().isdecimal() else 0 for part in bits.split("/")]
    others, samples = named_blocks(block, taken="input"), training_data(context)
    model = hdloom.train_bridge(
        samples,
        blocks=others,
        by_label=by_label,
        extractor=extractor,
        extractor_dim=extractor_dim,
        pretrain=pretrain,
        front_end=front_end,
        window=window,
        stride=stride,
        dim=dim,
        hidden=hidden,
        bits=widths,
        epochs=epochs,
        fine_tune=fine_tune,
        jitter=jitter,
        seed=seed,
    )
    save_and_report(model, output, len(samples), as_json)


_Output = Annotated[Path, Option("--output", "-o", help="A .png picture, or an .npz file.")]
_Port = Annotated[
    str | None, Option("--port", help="Run the networks on this serial port, or sim.")
]


def _shape_of(model: BridgeModel, block: str, output: Path) -> tuple[int, ...]:
    """That of a block's generated samples, if they can be written to `output`."""
    from hdloom.data.pictures import is_picture

    found, suffix = model.block(block), output.suffix.lower()
    shape = (found.front_end.features,) if found.front_end else found.schema.sample_shape
    if suffix != ".npz" and not (suffix == ".png" and is_picture(shape)):
        raise InputError(
            f"samples of the shape {shape} cannot be written to {output}; use an .npz file"
        )
    return shape


def _write(output: Path, x: NDArray[Any], labels: Any, *, columns: int, as_json: bool) -> None:
    import numpy as np

    from hdloom.data.pictures import as_png

    np.savez(arrays := io.BytesIO(), x=x, **({} if labels is None else {"y": labels}))
    write_files(
        {output: as_png(x, columns) if output.suffix.lower() == ".png" else arrays.getvalue()}
    )
    report({"output": output, "samples": len(x)}, [f"{output}: {len(x)} samples"], as_json=as_json)


@app.command()
def imagine(
    model: o.ModelPath,
    output: _Output = Path("imagined.png"),
    to: Annotated[
        str | None, Option(metavar="NAME", help="The block to generate, if not the first.")
    ] = None,
    label: Annotated[list[str] | None, Option(help="A label to imagine; by default, all.")] = None,
    count: Annotated[int, Option(help="Samples of each label.")] = 1,
    noise: Annotated[
        float | None,
        Option(help="Radians of noise on each label symbol; 0.5 if there are several."),
    ] = None,
    port: _Port = None,
    baud: o.FoundBaud = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Generate an input for each label."""
    import numpy as np

    check_output(output, model)
    check_range("--count", count, 1, 1000)
    loaded = _bridge(hdloom.load(model), model)
    shape = _shape_of(loaded, to or loaded.blocks[0], output)
    labels = np.tile(np.array(label or loaded.schema.tasks[0].labels), count)
    noise = 0.5 * (count > 1) if noise is None else noise
    x = hdloom.imagine(loaded, labels, block=to, noise=noise, seed=seed, port=port, baud=baud)
    _write(output, x.reshape(-1, *shape), labels, columns=len(labels) // count, as_json=as_json)


@app.command()
@reads_data
@takes_blocks
def translate(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    to: Annotated[str, Option(metavar="NAME", help="The block to generate.", show_default=False)],
    output: _Output = Path("translated.png"),
    port: _Port = None,
    baud: o.FoundBaud = None,
    raw: o.BuiltRaw = False,
    as_json: o.Json = False,
) -> None:
    """Generate one block's input from those of others."""
    for source in (str(model), data, *named_blocks(context.params["block"], taken="").values()):
        check_output(output, Path(source))
    loaded, samples = open_for(context, labelled=False)
    shape = _shape_of(_bridge(loaded, model), to, output)
    samples = loaded.samples(samples, labelled=False, part="test")
    if output.suffix.lower() == ".png" and len(samples.x) > _MOST_PICTURED:
        raise InputError(f"a picture holds up to {_MOST_PICTURED:,} samples; use an .npz file")
    x = hdloom.translate(hdloom.request(loaded, raw=raw), samples, to, port=port, baud=baud)
    columns = math.ceil(math.sqrt(len(x)))
    _write(output, x.reshape(-1, *shape), samples.labels, columns=columns, as_json=as_json)


@app.command()
def distill(
    model: o.ModelPath,
    output: o.OutputFile,
    symbols: Annotated[int, Option(help="Fused symbols to draw from the teacher.")] = 5000,
    steps: Annotated[int, Option(help="Optimise each for this many steps, as the paper does.")] = 0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a student on the model's own symbols, with no data."""
    check_output(output, model)
    check_model_output(output)
    student = hdloom.distill(
        _bridge(hdloom.load(model), model), symbols=symbols, steps=steps, seed=seed
    )
    save_and_report(student, output, symbols, as_json)
