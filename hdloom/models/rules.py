"""The rules by which a binary model can be trained."""

from typing import NamedTuple


class Rule(NamedTuple):
    dim: int | None
    """The usual number of dimensions, or `None` if validation chooses, by `binary.<name>.best_dim`."""
    sweep: tuple[int, ...]
    """The dimensions that `explore` tries."""
    corrects: bool = True
    """Whether rows are moved by their errors. Otherwise they are plain majorities."""
    calibrates: bool = False
    """Whether a random encoder's thresholds are fitted to the data."""
    trains_encoder: bool = False
    """Whether the encoder and every task's rows are trained together, by `binary.<name>.fit`."""
    wide_levels: int = 4
    """The usual levels for data with many graded features."""
    needs_torch: bool = False
    memories: tuple[str, ...] = ("ram",)
    """The forms that its memory can take, the usual one first."""
    image_shift: int = 0
    """The pixels by which it usually moves images about."""


SIGNAL_RULE = "wired", "ram", 1536
"""The rule, the memory and the dimensions that usually follow a front end."""

RULES = {
    "margin": Rule(2048, (256, 512, 1024, 2048, 4096), calibrates=True),
    "bundle": Rule(2048, (256, 512, 1024, 2048, 4096), corrects=False),
    "learned": Rule(
        512, (128, 256, 512, 1024), trains_encoder=True, wide_levels=8, needs_torch=True
    ),
    "wired": Rule(
        None,
        (150, 300, 600, 1200),
        trains_encoder=True,
        wide_levels=8,
        memories=("wired", "ram"),
        image_shift=1,
    ),
}
"""A model whose rule is not among them was imported, and has no counters to go on learning with."""
