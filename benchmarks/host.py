"""Each verb's CPU seconds on the host: `python benchmarks/host.py [PART …]`.

The parts are python, cli, scaling, cached, wired and bridge.
The data is random, around a mean for each class. One size at a time moves away from the usual case.
Run it with OMP_NUM_THREADS=1 for one core. The cache starts empty, apart from the simulators.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import hdloom
from hdloom.cache import cache_root

USUAL = {"samples": 10_000, "features": 64, "dim": 2048, "classes": 10}
CHANGES = {
    "samples": (100, 600_000),
    "features": (4, 5000),
    "dim": (256, 100_000),
    "classes": (2, 1000),
}
CASES = [{}, *({size: value} for size, values in CHANGES.items() for value in values)]
SIMULATED = 100


def made_up(samples: int, features: int, classes: int, **_: int) -> hdloom.Dataset:
    rng = np.random.default_rng(0)
    y, means = np.arange(samples) % classes, rng.standard_normal((classes, features), np.float32)
    x = rng.standard_normal((samples, features), np.float32) + means[y] * min(1, 5 / features**0.5)
    np.savez("d.npz", x=x, y=y)
    return hdloom.Dataset.from_arrays(x, y)


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """Seconds of CPU, those of child processes included."""
    start = sum(os.times()[:4])
    work(*arguments, **options)
    return sum(os.times()[:4]) - start


def command(line: str) -> float:
    words = [sys.executable, "-m", "hdloom", *line.split()]
    return timed(subprocess.run, words, check=True, capture_output=True)


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def named(case: dict[str, int]) -> str:
    return ", ".join(f"{size} {value:,}" for size, value in case.items()) or "usual"


def through_python() -> None:
    row("Python", "train", "learn", "predict", "generate", f"simulate {SIMULATED}")
    for case in CASES:
        data, models = made_up(**USUAL | case), []
        seconds = timed(
            lambda d=data, c=case, m=models: m.append(hdloom.train(d, dim=(USUAL | c)["dim"]))
        )
        [model] = models
        row(
            named(case),
            seconds,
            timed(hdloom.learn, model, data),
            timed(model.predict, data),
            timed(hdloom.generate, model, "core"),
            timed(hdloom.simulate, model, data, limit=SIMULATED),
        )


def through_cli() -> None:
    row("Command", "train", "learn", "predict", "generate", f"simulate {SIMULATED}")
    for case in CASES:
        made_up(**USUAL | case)
        lines = [
            f"train d.npz -o m --seed 1 --dim {(USUAL | case)['dim']}",
            "learn m d.npz -o m2",
            "predict m d.npz",
            "generate m -o core",
            f"simulate m d.npz --limit {SIMULATED}",
        ]
        row(named(case), *map(command, lines))


def scaling() -> None:
    """Memory is the process's peak, less the size of the data itself."""
    row("Samples", "train", "predict", "MB to predict")
    peak = (
        "import hdloom; hdloom.load('m').predict('d.npz'); print(open('/proc/self/status').read())"
    )
    for samples in (6000, 60_000, 600_000):
        data = made_up(**USUAL | {"samples": samples})
        times = command("train d.npz -o m"), command("predict m d.npz")
        status = subprocess.check_output([sys.executable, "-c", peak], text=True)
        kilobytes = int(status.split("VmHWM:")[1].split()[0])
        row(f"{samples:,}", *times, round((1024 * kilobytes - data.x.nbytes) / 1e6))


def cached() -> None:
    made_up(**USUAL)
    command("train d.npz -o m")
    row("Command", "First", "Again")
    for line in (
        "simulate m d.npz --limit 10 --board icebreaker",
        "build m --board icebreaker -o out",
    ):
        row(line.split()[0], command(line), command(line))


def wired() -> None:
    row("Wired", "train", "predict", "generate", f"simulate {SIMULATED}")
    for case in ({}, {"samples": 100}, {"samples": 600_000}, {"features": 5000}, {"dim": 4000}):
        made_up(**USUAL | case)
        lines = [
            f"train d.npz -o m --rule wired --dim {case.get('dim', 630)}",
            "predict m d.npz",
            "generate m -o core",
            f"simulate m d.npz --limit {SIMULATED}",
        ]
        row(named(case), *map(command, lines))


def bridge() -> None:
    row("Bridge", "train", "predict", "imagine", "distill", "generate", "simulate 10")
    for case in ({}, {"samples": 100}, {"samples": 100_000}, {"features": 4}, {"features": 5000},
                 {"dim": 256}, {"dim": 16_384}, {"classes": 2}, {"classes": 1000}):  # fmt: skip
        made_up(**USUAL | case)
        lines = [
            f"bridge train d.npz -o m --dim {case.get('dim', 1000)}",
            "predict m d.npz",
            "bridge imagine m -o out.npz",
            "bridge distill m -o m2",
            "generate m -o core",
            "simulate m d.npz --limit 10",
        ]
        row(named(case), *map(command, lines))


if __name__ == "__main__":
    parts = {
        "python": through_python,
        "cli": through_cli,
        "scaling": scaling,
        "cached": cached,
        "wired": wired,
        "bridge": bridge,
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "simulators").symlink_to(cache_root() / "simulators")
        os.environ["HDLOOM_CACHE"] = scratch
        os.chdir(scratch)
        for part in sys.argv[1:] or parts:
            parts[part]()
