"""How far ahead of its replies the host may send.

A USB serial chip holds replies back for up to 16 ms, far longer than a design's buffer lasts. So the
host sends well beyond that buffer, and spaces its requests so that the design keeps up with them.
"""

import math
from dataclasses import dataclass

_AHEAD_SECONDS = 0.034
"""Twice an FTDI chip's latency timer, and a USB frame each way."""
_SLOWER = 1.3


@dataclass
class Pace:
    """Bytes on the wire: at most `window` unanswered, and at least `slot` for each request.

    It starts at its fastest. After a loss the window starts small again, and grows with each reply.
    """

    buffer: int
    """What the design holds. A window of this size is safe with any slot."""
    widest: int
    slot: float = 0
    safe_slot: float = 0
    """The longest that the design can need for a request."""

    def __post_init__(self) -> None:
        self.window = self.widest = max(self.widest, self.buffer)

    @classmethod
    def ahead(cls, buffer: int, baud: int, slot: float = 0, safe_slot: float = 0) -> Pace:
        """Far enough ahead to keep a wire of this rate busy."""
        return cls(buffer, math.ceil(_AHEAD_SECONDS * baud / 10), slot, safe_slot)

    def answered(self, size: int) -> None:
        self.window = min(self.widest, self.window + size)

    def lost(self, *, overfilled: bool) -> None:
        """After a request or a reply was lost. If the buffer cannot have been `overfilled`, it was noise."""
        self.window = self.buffer
        if overfilled:
            self.slot = min(self.safe_slot, self.slot * _SLOWER)
