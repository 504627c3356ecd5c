"""Draws `docs/speed.svg` from the table of blocks in `docs/results.md`: `python benchmarks/picture.py`."""

from itertools import groupby
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def comparisons() -> dict[str, list[tuple[str, float]]]:
    """For each block, its designs and their scores."""
    section = (DOCS / "results.md").read_text().split("## Blocks")[1]
    table = section.split("\n\n|")[1].split("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    return {
        block: [(row[1], float(row[-1].replace(",", ""))) for row in group]
        for block, group in groupby(rows, key=lambda row: row[0])
    }


if __name__ == "__main__":
    rcParams["svg.fonttype"], rcParams["svg.hashsalt"] = "none", "hdloom"
    blocks = {block: designs for block, designs in comparisons().items() if len(designs) > 1}
    figure = Figure(figsize=(9, 2.1), layout="constrained")
    figure.suptitle("Speed per LUT after routing, against a plain design through the same tools")
    for axes, (block, designs) in zip(figure.subplots(1, len(blocks)), blocks.items(), strict=True):
        (plain, least), *_, (_, best) = designs
        bars = axes.barh([plain, "hdloom"], [1, best / least], color=["#9aa5b1", "#1f6fb2"])
        axes.bar_label(bars, fmt="%.1f×", padding=3)
        axes.set(title=block, xlim=(0, 4), xticks=[])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})
