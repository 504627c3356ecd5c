"""The verbs under `hdloom bridge`."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option, Typer

import hdloom
from hdloom.cli import options as o
from hdloom.cli.console import report
from hdloom.cli.reading import reads_data, training_data
from hdloom.cli.saving import check_model_output, check_output, save_and_report
from hdloom.errors import InputError, check_range
from hdloom.files import write_files

if TYPE_CHECKING:
    from hdloom.models.bridge import BridgeModel

app = Typer(help="Train and use Bridge networks. The other verbs accept their models too.")


def _load(path: Path) -> "BridgeModel":
    from hdloom.models.bridge import BridgeModel

    if not isinstance(model := hdloom.load(path), BridgeModel):
        raise InputError(f"{path} is not a Bridge network; `hdloom bridge train` makes one")
    return model


@app.command()
@reads_data
def train(
    context: Context,
    data: o.Data,
    output: o.OutputFile,
    pretrain: Annotated[
        str | None, Option(metavar="DATA", help="Train the feature extractor on these images.")
    ] = None,
    dim: Annotated[int, Option(help="Phases in a symbol.")] = 1000,
    hidden: Annotated[int, Option(help="Neurons between a network's two layers.")] = 100,
    bits: Annotated[str, Option(help="Bits of phases, the sine table and weights.")] = "4/4/4",
    epochs: Annotated[int, Option(help="Epochs of training on local losses.")] = 5,
    fine_tune: Annotated[
        int, Option(metavar="EPOCHS", help="Then fine-tune the classifier for fixed point.")
    ] = 0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a Bridge network between inputs and labels."""
    check_model_output(output)
    widths = [int(part) if part.strip().isdecimal() else 0 for part in bits.split("/")]
    samples = training_data(context)
    model = hdloom.train_bridge(
        samples,
        pretrain=pretrain,
        dim=dim,
        hidden=hidden,
        bits=widths,
        epochs=epochs,
        fine_tune=fine_tune,
        seed=seed,
    )
    save_and_report(model, output, len(samples), as_json)


@app.command()
def imagine(
    model: o.ModelPath,
    output: Annotated[
        Path, Option("--output", "-o", help="A .png picture, or an .npz file of x and y.")
    ] = Path("imagined.png"),
    label: Annotated[list[str] | None, Option(help="A label to imagine; by default, all.")] = None,
    count: Annotated[int, Option(help="Samples of each label.")] = 1,
    noise: Annotated[
        float | None,
        Option(help="Radians of noise on each label symbol; 0.5 if there are several."),
    ] = None,
    port: Annotated[
        str | None, Option(help="Run the networks on this serial port, or sim.")
    ] = None,
    baud: o.FoundBaud = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Generate an input for each label."""
    import numpy as np

    from hdloom.data.pictures import as_png, is_picture

    check_output(output, model)
    check_range("--count", count, 1, 1000)
    loaded = _load(model)
    shape, picture = loaded.schema.sample_shape, output.suffix.lower() == ".png"
    if output.suffix.lower() != ".npz" and not (picture and is_picture(shape)):
        raise InputError(
            f"samples of the shape {shape} cannot be written to {output}; use an .npz file"
        )
    labels = np.tile(np.array(label or loaded.schema.tasks[0].labels), count)
    noise = 0.5 * (count > 1) if noise is None else noise
    x = hdloom.imagine(loaded, labels, noise=noise, seed=seed, port=port, baud=baud)
    x = x.reshape(-1, *shape)
    np.savez(arrays := io.BytesIO(), x=x, y=labels)
    write_files({output: as_png(x, len(labels) // count) if picture else arrays.getvalue()})
    report({"output": output, "samples": len(x)}, [f"{output}: {len(x)} samples"], as_json=as_json)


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
    student = hdloom.distill(_load(model), symbols=symbols, steps=steps, seed=seed)
    save_and_report(student, output, symbols, as_json)
