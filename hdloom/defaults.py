"""Defaults that the command line shows, kept apart so that it need not import their users."""

BAUD = 3_000_000
"""The fastest that the USB bridges of both the iCEBreaker and the ULX3S support."""

TEXT_BAUD = 115_200
"""For a design that stands alone, whose lines are for any terminal or microcontroller."""
JITTER = 0.3
"""Radians of noise on a Bridge network's symbols while it is fine-tuned."""
