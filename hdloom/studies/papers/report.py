"""A reproduction's tables and figures, written to a folder together."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hdloom.files import write_files


def percent(runs: Sequence[float] | float | None, digits: int = 1) -> str:
    """A share, or the mean and standard deviation of several."""
    if runs is None:
        return ""
    values = 100 * np.atleast_1d(runs)
    spread = f" ± {values.std():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"


@dataclass
class Report:
    text: str
    """Markdown."""
    results: dict[str, Any] = field(default_factory=dict)
    """The numbers behind it."""
    pictures: dict[str, bytes] = field(default_factory=dict)

    def section(self, title: str, note: str) -> None:
        self.text += f"\n## {title}\n\n{note}\n"

    def table(self, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        lines = [header, ["---"] * len(header), *rows]
        self.text += "\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)

    def picture(self, name: str, png: bytes) -> None:
        self.pictures[f"{name}.png"] = png
        self.text += f"\n![{name}]({name}.png)\n"

    @contextmanager
    def plot(
        self, name: str, x: str, y: str = "accuracy, %", *, titles: Sequence[str] = ("",)
    ) -> Iterator[Any]:
        """Axes to draw on, one for each title."""
        figure = Figure(figsize=(1.5 + 4.5 * len(titles), 4), layout="constrained")
        panels = figure.subplots(1, len(titles), squeeze=False)[0]
        yield panels
        for axes, title in zip(panels, titles, strict=True):
            axes.set(xlabel=x, ylabel=y, title=title)
            axes.grid(alpha=0.3)
            axes.legend(fontsize="small")
        figure.savefig(png := io.BytesIO(), format="png", dpi=110)
        self.picture(name, png.getvalue())

    def write(self, folder: Path) -> None:
        files = {
            "README.md": self.text.encode(),
            "results.json": json.dumps(self.results, indent=1).encode(),
        }
        write_files({folder / name: content for name, content in (files | self.pictures).items()})
