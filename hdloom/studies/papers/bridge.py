"""The experiments of Olin-Ammentorp and Bazhenov, "Bridge Networks"."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hdloom.bridge import continual
from hdloom.bridge.channels import Channels, stored
from hdloom.bridge.extractors import EXTRACTOR_EPOCHS, pretrain_extractor
from hdloom.bridge.imagining import imagine
from hdloom.bridge.training import INPUT, distill, train_bridge
from hdloom.data.dataset import Dataset
from hdloom.data.named import is_at_hand
from hdloom.data.pictures import as_png
from hdloom.data.source import read_data
from hdloom.golden import phasor
from hdloom.golden.bits import Floats
from hdloom.models.bridge import LABEL, BridgeModel
from hdloom.models.extractor import Extractor
from hdloom.models.projection import Projection, random_codes
from hdloom.studies.papers import control
from hdloom.studies.papers.report import Report, percent

_log = logging.getLogger(__name__)

SETS = "mnist", "fashion-mnist"
PAPER = {"mnist": (0.989, 0.991), "fashion-mnist": (0.870, 0.895)}
"""The Bridge network, and a conventional classifier on the same features."""
AUTHORS_CODE = {"inputs": 0.982, "fused": 0.813, "optimised": 0.664}
"""The paper gives continual learning only as curves; these are from the authors' notebooks."""
_HIDDEN = 100
_HEADROOM = 0.75
"""Narrows symbols whose scale was set by the first classes alone. Wide ones cannot be unbundled."""


@dataclass(frozen=True)
class _Effort:
    samples: int | None = None
    dims: tuple[int, ...] = (64, 128, 256, 512, 1000)
    runs: int = 5
    """At the last of `dims`."""
    epochs: int = 5
    more_epochs: int = 12
    """For the same runs again."""
    extractor_epochs: int = EXTRACTOR_EPOCHS
    distilled: int = 5000
    settling_steps: int = 400


_QUICK = _Effort(
    samples=3000,
    dims=(64, 128),
    runs=1,
    epochs=1,
    more_epochs=2,
    extractor_epochs=1,
    distilled=1000,
    settling_steps=10,
)


@dataclass(frozen=True)
class _Features:
    """A data set, through an extractor that was trained on another."""

    train: Dataset
    test: Dataset
    extractor: Extractor

    @cached_property
    def features(self) -> list[Floats]:
        return [self.extractor.encode(part.x) for part in (self.train, self.test)]

    @cached_property
    def classes(self) -> list[torch.Tensor]:
        return [
            torch.from_numpy(part.require_labels().astype(np.int64))
            for part in (self.train, self.test)
        ]

    def symbols(self, dim: int, seed: int, known: Any = slice(None)) -> list[torch.Tensor]:
        """Training symbols, test symbols and label codes. The `known` samples set their scale."""
        rng = np.random.default_rng(seed)
        projection = Projection.fit(self.features[0][known], dim, rng, self.extractor)
        symbols = [*map(projection.from_features, self.features), random_codes(10, dim, rng)]
        return list(map(torch.from_numpy, symbols))

    def trial(self, kind: type[Channels], dim: int, epochs: int, seed: int) -> tuple[float, Floats]:
        """The test accuracy, and the losses on the way."""
        _log.info("%s at N = %d, run %d", kind.__name__, dim, seed + 1)
        train, test, codes = self.symbols(dim, seed)
        channels = kind(2, dim, _HIDDEN, seed)
        losses = channels.fit(
            stored([train], self.classes[0], codes), samples=len(train), epochs=epochs, seed=seed
        )
        return channels.accuracy(test, self.classes[1], codes), losses


def reproduce(folder: Path, *, quick: bool) -> Report:
    effort = _QUICK if quick else _Effort()
    data = {
        name: [read_data(name, part=part)[: effort.samples] for part in ("train", "test")]
        for name in SETS
    }
    sources = dict.fromkeys(SETS, "kmnist" if is_at_hand("kmnist") else "glyphs")
    extractors = {
        name: pretrain_extractor(read_data(name)[: effort.samples], epochs=effort.extractor_epochs)
        for name in sorted({*SETS, *sources.values()})
    }
    report = Report(
        "# Bridge networks\n\nAccuracies are in %, on the test sets.\n", {"pretrained_on": sources}
    )
    if quick:
        report.text += f"\nThis is a quick run, on {effort.samples:,} samples and small symbols.\n"
    borrowed = {
        name: _Features(data[name][0], data[name][1], extractors[sources[name]]) for name in SETS
    }

    _against_dimension(report, effort, borrowed, sources)
    models = _fixed_point(report, effort, borrowed, extractors)
    for name, model in models.items():
        model.save(folder / f"{name}.hdloom")
    _generation(report, models)
    _distillation(report, effort, models["mnist"], data["mnist"][1])
    _continual(report, effort, borrowed["mnist"], sources["mnist"])
    return report


def _against_dimension(
    report: Report, effort: _Effort, sets: dict[str, _Features], sources: dict[str, str]
) -> None:
    pretraining = "; ".join(f"for {name}, on {source}" for name, source in sources.items())
    report.section(
        "Accuracy against dimension",
        f"Floating point and local losses. The feature extractor was pre-trained {pretraining}. "
        "The control has real sums in place of bundling.",
    )
    results, losses = report.results.setdefault("dimension", {}), {}
    for name, each in sets.items():
        result = results[name] = dict[str, Any](bridge={}, control={})
        for dim in effort.dims:
            seeds = range(effort.runs if dim == effort.dims[-1] else 1)
            runs = [each.trial(Channels, dim, effort.epochs, seed) for seed in seeds]
            result["bridge"][dim], losses[name] = [accuracy for accuracy, _ in runs], runs[0][1]
            result["control"][dim] = [each.trial(control.RealChannels, dim, effort.epochs, 0)[0]]
        result["longer"] = [
            each.trial(Channels, dim, effort.more_epochs, seed)[0] for seed in seeds
        ]
        train, test = map(torch.from_numpy, each.features)
        network = control.conventional_classifier(
            train, each.classes[0], hidden=_HIDDEN, epochs=effort.epochs, seed=0
        )
        result["conventional"] = (network(test).argmax(1) == each.classes[1]).float().mean().item()

    def row(title: str, values: Iterable[Any]) -> list[str]:
        return [title, *(percent(value, 2) for value in values)]

    rows = [
        row(f"{kind.capitalize()}, N = {dim}", (results[name][kind][dim] for name in SETS))
        for kind in ("bridge", "control")
        for dim in effort.dims
    ]
    longer = f"Bridge, N = {effort.dims[-1]}, {effort.more_epochs} epochs"
    rows += [
        row(longer, (results[name]["longer"] for name in SETS)),
        row("Conventional classifier", (results[name]["conventional"] for name in SETS)),
        row("Paper: Bridge, N = 1000", (PAPER[name][0] for name in SETS)),
        row("Paper: conventional classifier", (PAPER[name][1] for name in SETS)),
    ]
    report.table(["", *SETS], rows)

    with report.plot("dimension", "dimension N", titles=SETS) as panels:
        for axes, name in zip(panels, SETS, strict=True):
            for kind in ("bridge", "control"):
                means = [100 * np.mean(runs) for runs in results[name][kind].values()]
                axes.semilogx(effort.dims, means, "o-", label=kind)
            conventional = 100 * results[name]["conventional"]
            axes.axhline(conventional, color="grey", linestyle="--", label="conventional")
            axes.plot(1000, 100 * PAPER[name][0], "k*", label="paper's Bridge")
    with report.plot("losses", "step", "1 − similarity", titles=SETS) as panels:
        for axes, name in zip(panels, SETS, strict=True):
            axes.semilogy(
                losses[name],
                label=["image forward", "label forward", "image reverse", "label reverse"],
            )


def _fixed_point(
    report: Report, effort: _Effort, sets: dict[str, _Features], own: dict[str, Extractor]
) -> dict[str, BridgeModel]:
    """Returns the fine-tuned models whose extractors were trained on their own data."""
    report.section("Fixed point", f"By the golden model, at N = {effort.dims[-1]} and 4/4/4 bits.")
    results, models = report.results.setdefault("fixed_point", {}), {}
    for name, each in sets.items():
        for source, extractor in (("other", each.extractor), ("same", own[name])):
            models[name] = model = train_bridge(
                each.train,
                pretrain=extractor,
                dim=effort.dims[-1],
                epochs=effort.epochs,
                fine_tune=effort.epochs,
            )
            variants = {"local losses": model.at(model.bits), "fine-tuned": model}
            for training, variant in variants.items():
                row = results.setdefault(f"{training}; extractor from the {source} set", {})
                row[name] = variant.evaluate(each.test).accuracy
    report.table(
        ["", *SETS],
        ([title, *(percent(row[name], 2) for name in SETS)] for title, row in results.items()),
    )
    return models


@torch.no_grad()
def _generation(report: Report, models: dict[str, BridgeModel]) -> None:
    report.section(
        "Generation",
        "The mean similarity of generated symbols to floating point. In each picture the first row "
        "is generated at 6/6/6 bits, the second at 4/4/4, and the others from noisy labels.",
    )
    results = report.results.setdefault("generation", {"6/6/6": {}, "4/4/4": {}})
    pictures = {}
    for name, model in models.items():
        channels = Channels.restored(*model.weights, model.seed)
        exact = channels.translate(torch.tensor(model.codes), -1, 0).numpy()
        fine, labels = model.at((6, 6, 6)), np.arange(10)
        for variant, row in zip((fine, model), results.values(), strict=True):
            codes = variant.encode(LABEL, labels)
            _, symbols = variant.routed(LABEL, INPUT).golden.translate(codes)
            row[name] = float(np.cos(phasor.to_radians(symbols, variant.bits.phase) - exact).mean())
        images = [
            imagine(fine, labels),
            imagine(model, labels),
            imagine(fine, np.tile(labels, 2), noise=0.5),
        ]
        pictures[name] = as_png(np.concatenate(images), len(labels))
    report.table(
        ["Bits", *SETS],
        ([bits, *(f"{row[name]:.4f}" for name in SETS)] for bits, row in results.items()),
    )
    for name, png in pictures.items():
        report.picture(f"generated-{name}", png)


def _distillation(report: Report, effort: _Effort, model: BridgeModel, test: Dataset) -> None:
    report.section(
        "Self-distillation",
        f"MNIST at 4/4/4 bits, from {effort.distilled:,} symbols and no data. The authors' notebook "
        "gets 97.9 from a teacher at 98.1.",
    )
    models = {"teacher": model.at(model.bits)}
    for title, steps in (
        ("student", 0),
        (f"student, the paper's way with {effort.settling_steps} steps", effort.settling_steps),
    ):
        models[title] = distill(
            model, symbols=effort.distilled, steps=steps, epochs=3 * effort.epochs
        )
    results = report.results["distillation"] = {
        title: each.evaluate(test).accuracy for title, each in models.items()
    }
    report.table(
        ["", "Accuracy"], ([title, percent(accuracy, 2)] for title, accuracy in results.items())
    )


def _continual(report: Report, effort: _Effort, mnist: _Features, source: str) -> None:
    report.section(
        "Continual learning",
        "Five pairs of MNIST digits in turn, scored on all digits so far. The extractor was "
        f"pre-trained on {source}, and only the first pair sets the symbols' scale.",
    )
    tasks, dim = [(n, n + 1) for n in range(0, 10, 2)], effort.dims[-1]
    sizes: dict[str, Any] = {"optimised": effort.distilled, "steps": effort.settling_steps}
    train, test, codes = mnist.symbols(dim, 0, known=mnist.classes[0].numpy() < 2)
    train, test = _HEADROOM * train, _HEADROOM * test
    results = report.results["continual"] = {replay: list[float]() for replay in continual.REPLAYS}
    for replay, curve in results.items():
        _log.info("Continual learning with replay %r", replay)
        channels = Channels(2, dim, _HIDDEN, 0)
        for seen in continual.learn_in_turn(
            channels,
            train,
            mnist.classes[0],
            codes,
            tasks,
            replay=replay,
            epochs=effort.epochs,
            **sizes,
        ):
            known = torch.isin(mnist.classes[1], seen)
            curve.append(channels.accuracy(test[known], mnist.classes[1][known], codes))
    report.table(
        ["Replay", "", "At the end", "Authors' code"],
        (
            [name, continual.REPLAYS[name], percent(curve[-1], 2), percent(AUTHORS_CODE.get(name))]
            for name, curve in results.items()
        ),
    )
    with report.plot("continual", "digits learned") as [axes]:
        for replay, curve in results.items():
            axes.plot(range(2, 11, 2), 100 * np.array(curve), "o-", label=replay)
