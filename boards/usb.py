"""The FTDI chips that join a board's UART to USB, and the baud rates that they can make."""

from typing import NamedTuple

_TOLERANCE = 0.02
"""How far a UART's rate may be from that of its other end."""


class UsbChip(NamedTuple):
    """A chip that divides `most_baud` by 1, by 1.5, or by 2 or more in eighths."""

    name: str
    usb_id: tuple[int, int]
    """Its vendor and product."""
    most_baud: int

    def check(self, baud: int) -> None:
        """Raise `ValueError` for a rate that it cannot make. Its driver would silently use another."""
        divisors = 1, 1.5, max(2, round(8 * self.most_baud / baud) / 8)
        nearest = min(
            (self.most_baud / each for each in divisors), key=lambda rate: abs(rate - baud)
        )
        if abs(nearest - baud) > _TOLERANCE * baud:
            raise ValueError(
                f"the board's {self.name} cannot make {baud:,} baud; the nearest is {nearest:,.0f}"
            )


FT231X = UsbChip("FT231X", (0x0403, 0x6015), 3_000_000)
FT2232H = UsbChip("FT2232H", (0x0403, 0x6010), 12_000_000)
FT232H = UsbChip("FT232H", (0x0403, 0x6014), 12_000_000)
FT232R = UsbChip("FT232R", (0x0403, 0x6001), 3_000_000)
USB_CHIPS = FT231X, FT2232H, FT232H, FT232R

ICELINK = 0x1D50, 0x602B
"""The identity of the iCESugar's programmer, which is also a serial port."""
