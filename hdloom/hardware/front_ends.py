"""The block that does what a model's front end does."""

import numpy as np

from hdloom.golden.front_ends import TAPS, Bank, Extractor, Stats
from hdloom.rtl import front_end_units as units
from hdloom.rtl.front_end import Arithmetic, FrontEnd


def front_end_block(extractor: Extractor, *, rows: int, channels: int) -> FrontEnd:
    """The twin of `extractor`, for frames of `(rows, channels)`."""
    arithmetic: Arithmetic
    if isinstance(extractor, Stats):
        arithmetic = units.Stats(
            rows, channels, extractor.octaves, extractor.marks.ravel().tolist()
        )
    elif isinstance(extractor, Bank):
        pairs = [(a1, a2) for a1, a2 in extractor.coefficients.tolist()]
        arithmetic = units.Bank(rows, channels, pairs, extractor.peak(rows))
    else:
        masks = extractor.doubled @ (1 << np.arange(TAPS))
        kernels = zip(masks, extractor.dilations, extractor.biases.tolist(), strict=True)
        constants = [
            {"doubled": int(doubled), "dilation": int(dilation), "bias": bias}
            for doubled, dilation, biases in kernels
            for bias in biases
        ]
        arithmetic = units.Counts(rows, channels, constants)
    return FrontEnd(arithmetic, channels=channels)
