"""Bridge cores that take readings: `python benchmarks/bridge.py DATA FOLDER [ROW …]`.

DATA is as for `signals.py`. Models are trained once, into FOLDER. Samples go through the
Verilog, by `--raw` but for the words. The rows `85f` and `icebreaker` build MNIST bitstreams, `watch`
fuses two sensors, and `words` draws what it hears, in FOLDER/drawn.png.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from signals import data_of

import hdloom
from hdloom.data.pictures import as_png

MNIST = {
    "85f": ("ulx3s-85f", 15_000, {"extractor_dim": 3072, "dim": 144}),
    "icebreaker": ("icebreaker", None, {"extractor_dim": 1536, "dim": 96, "bits": (3, 3, 2)}),
}
SMALL = {"dim": 256, "hidden": 32, "fine_tune": 5}
LARGER = {"dim": 1000, "hidden": 100, "epochs": 3, "fine_tune": 1}


def model_of(path: Path, data: object, **options: object) -> hdloom.Model:
    if not path.exists():
        hdloom.train_bridge(data, **SMALL | options).save(path)
    return hdloom.load(path)


def verified(model: hdloom.Model, data: object, **options: object) -> float:
    checked = hdloom.simulate(hdloom.request(model, raw=True), data, **options)
    checked.check()
    return checked.accuracy


def mnist(name: str, folder: Path) -> None:
    board, luts, sizes = MNIST[name]
    model = model_of(folder / f"{name}.hdloom", "mnist", extractor="wired", epochs=1, **sizes)
    b = hdloom.build(hdloom.request(model, raw=True), folder / name, board=board, luts=luts)
    accuracy = verified(model, "mnist", board=board, folding=b.folding)
    print(
        f"| {board} | {accuracy:.2%} | {b.luts:,} | {b.ffs:,} "
        f"| {b.brams} + {b.sprams} | {b.clock_mhz:g} | {b.samples_per_second:,.0f} "
        f"| {b.latency_us:.1f} | {b.link_samples_per_second:,.0f} | {b.folding}"
    )


def sensors(path: Path) -> dict[str, hdloom.Dataset]:
    """The accelerometer's three channels, and the gyroscope's."""
    both = hdloom.read_data(path)
    halves = np.split(both.x.reshape(len(both), -1, 6), 2, axis=2)
    each = (replace(both, x=x.reshape(len(x), -1), sample_shape=x.shape[1:]) for x in halves)
    return dict(zip(("input", "gyroscope"), each, strict=True))


def watch(data: Path, folder: Path) -> None:
    train, test = (sensors(data_of("watch", part, data, folder)) for part in ("train", "test"))
    first, options = train.pop("input"), {"blocks": train, "front_end": "auto", "jitter": 0.7}
    models = [model_of(folder / f"watch{n}.hdloom", first, seed=n, **options) for n in range(5)]
    for present in (["input"], ["gyroscope"], [*test]):
        given = {name: test[name] for name in present}
        scores = [100 * model.evaluate(given).accuracy for model in models]
        print(
            f"Watch, {present}: {np.mean(scores):.1f} ± {np.std(scores):.1f}, {scores[0]:.1f} at seed 0"
        )
        checked = verified(models[0], given, limit=None if present[1:] else 40)
        print(f"In Verilog: {checked:.2%}", flush=True)


def words(data: Path, folder: Path) -> None:
    train, test = (data_of("words", part, data, folder) for part in ("train", "test"))
    options = {"blocks": {"written": "mnist"}, "by_label": True}
    model = model_of(folder / "drawing.hdloom", train, **options | LARGER)
    heard = hdloom.read_data(test)
    each_speaker = heard[np.arange(300).reshape(10, 6, 5)[..., 0].T.ravel()]
    (folder / "drawn.png").write_bytes(as_png(hdloom.translate(model, each_speaker, "written"), 10))
    print(f"Spoken digits: {model.evaluate(heard).accuracy:.2%}", flush=True)
    hdloom.simulate(model, heard).check()


if __name__ == "__main__":
    places = Path(sys.argv[1]), Path(sys.argv[2])
    for row in sys.argv[3:] or [*MNIST, "watch", "words"]:
        mnist(row, places[1]) if row in MNIST else {"watch": watch, "words": words}[row](*places)
