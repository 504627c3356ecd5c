"""A window onto the sequence `s[n] = s[n - 31] ^ s[n - 28]`. Twin: `golden.lfsr`."""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import require_positive, wire

DEGREE, LAG = 31, 28


def first_window(seed: int, width: int) -> int:
    """The start of the sequence whose first 31 bits are `seed`, as an `Lfsr` holds it."""
    for n in range(DEGREE, width):
        seed |= ((seed >> n - DEGREE ^ seed >> n - LAG) & 1) << n
    return seed


class Lfsr(wiring.Component):
    """Holds at least `width` successive bits of the sequence, and moves on `step` bits at a time.

    With `en` high, `window` becomes `start` if `restart` is high, and otherwise advances.
    The recurrence also holds with both lags doubled, so a wide step is still one LUT deep.
    """

    def __init__(self, *, width: int, step: int, seed: int = 1) -> None:
        require_positive(width=width, step=step)
        if not 0 < seed < 1 << DEGREE:
            raise ValueError(f"the seed must be from 1 to 2**{DEGREE} - 1, not {seed}")
        width, self._step = max(width, DEGREE), step
        self.first_window = first_window(seed, width)
        super().__init__(
            {
                "en": In(1),
                "restart": In(1),
                "start": In(width, init=self.first_window),
                "window": Out(width, init=self.first_window),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits: Value = self.window
        while (missing := len(self.window) + self._step - len(bits)) > 0:
            doublings = (len(bits) // DEGREE).bit_length() - 1
            count = min(missing, LAG << doublings)
            far, near = (bits[-(lag << doublings) :][:count] for lag in (DEGREE, LAG))
            bits = Cat(bits, wire(m, far ^ near, name="ahead"))
        with m.If(self.en):
            m.d.sync += self.window.eq(Mux(self.restart, self.start, bits[self._step :]))
        return m
