"""The block that does what a model's front end does, and what it takes on a chip."""

import numpy as np

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.golden.front_ends import TAPS, Bank, Extractor, Stats
from hdloom.hardware import area
from hdloom.rtl import front_end_units as units
from hdloom.rtl.front_end import READING, Arithmetic, FrontEnd

_LUTS = {units.Stats: 330, units.Bank: 400, units.Counts: 190}
"""Of each kind's arithmetic, for one channel."""


def arithmetic_of(extractor: Extractor, *, rows: int, channels: int) -> Arithmetic:
    """The twin of `extractor`, for frames of `(rows, channels)`."""
    if isinstance(extractor, Stats):
        return units.Stats(rows, channels, extractor.octaves, extractor.marks.ravel().tolist())
    if isinstance(extractor, Bank):
        pairs = [(a1, a2) for a1, a2 in extractor.coefficients.tolist()]
        return units.Bank(rows, channels, pairs, extractor.peak(rows))
    masks = extractor.doubled @ (1 << np.arange(TAPS))
    kernels = zip(masks, extractor.dilations, extractor.biases.tolist(), strict=True)
    constants = [
        {"doubled": int(doubled), "dilation": int(dilation), "bias": bias}
        for doubled, dilation, biases in kernels
        for bias in biases
    ]
    return units.Counts(rows, channels, constants)


def front_end_block(extractor: Extractor, *, rows: int, channels: int) -> FrontEnd:
    return FrontEnd(arithmetic_of(extractor, rows=rows, channels=channels), channels=channels)


def front_end_area(arithmetic: Arithmetic, channels: int, chip: Toolchain) -> Resources:
    turns, row = len(arithmetic.constants), channels * READING.width
    rows_kept = 3 if isinstance(arithmetic, units.Bank) else 1
    counters = sum(area.index_bits(n) + 4 for n in (turns, arithmetic.rows, arithmetic.phases))
    frame = area.memory(chip, row, 1 << area.index_bits(arithmetic.rows))
    return area.logic(
        chip,
        luts=_LUTS[type(arithmetic)] + 0.8 * (row - READING.width) * min(2, rows_kept),
        paired=counters + 50,
        ffs=row * (rows_kept + (channels > 1)),
    ).plus(
        area.memory(chip, arithmetic.state.size, turns),
        area.memory(chip, arithmetic.constant.size, turns),
        *[frame] * isinstance(arithmetic, units.Counts),
    )
