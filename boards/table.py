"""The FPGA families and the boards that hdloom knows by name."""

import importlib
import re
from dataclasses import dataclass
from typing import NamedTuple

from amaranth.build import Platform

from hdloom.boards.ecp5 import Ecp5Toolchain
from hdloom.boards.ice40 import Ice40Toolchain
from hdloom.boards.toolchain import Pll, Resources, Toolchain
from hdloom.boards.usb import FT231X, FT2232H, UsbChip
from hdloom.rtl.family import GENERIC, Family

TOOLCHAINS = {each.name: each for each in (Ice40Toolchain(), Ecp5Toolchain())}
FAMILIES = {GENERIC.name: GENERIC} | {name: each.block_family for name, each in TOOLCHAINS.items()}


class Known(NamedTuple):
    """What amaranth-boards does not say about a platform."""

    platform: str
    usb: UsbChip | None = None
    held_high: tuple[tuple[str, str], ...] = ()
    """Pins to drive high, each as a resource and one of its signals."""


def _ulx3s(size: str) -> Known:
    # While its GPIO0 is low, the board's ESP32 may load a bitstream of its own.
    return Known(f"amaranth_boards.ulx3s:ULX3S_{size}_Platform", FT231X, (("esp32", "gpio0"),))


BOARDS = {
    "icebreaker": Known("amaranth_boards.icebreaker:ICEBreakerPlatform", FT2232H),
    **{f"ulx3s-{size.lower()}": _ulx3s(size) for size in ("12F", "25F", "45F", "85F")},
}


@dataclass(frozen=True)
class Board:
    name: str
    platform: type[Platform]
    toolchain: Toolchain
    capacity: Resources
    known: Known

    @property
    def family(self) -> Family:
        return self.toolchain.family

    def plls(self) -> list[Pll]:
        """A setting for each clock that its PLL can make, slowest first."""
        platform = self.platform()
        if not any(resource.name == platform.default_clk for resource in self.platform.resources):
            raise ValueError(f"the board {self.name!r} has no oscillator outside its FPGA")
        settings = [*self.toolchain.pll.settings(platform.default_clk_frequency / 1e6)]
        if not settings:
            raise ValueError(f"the oscillator of the board {self.name!r} does not suit its PLL")
        return sorted({pll.mhz: pll for pll in reversed(settings)}.values(), key=lambda p: p.mhz)

    def check_link(self, baud: int) -> None:
        """Raise `ValueError` unless it has a UART that can run at this rate."""
        if not any(resource.name == "uart" for resource in self.platform.resources):
            raise ValueError(f"the board {self.name!r} has no `uart` resource")
        if self.known.usb and baud > 0:
            self.known.usb.check(baud)


def _platform(name: str) -> type[Platform]:
    module, _, attribute = name.partition(":")
    if not attribute:
        raise ValueError(f"unknown board {name!r}; use {', '.join(BOARDS)} or module:Class")
    try:
        platform: type[Platform] = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the board {name!r}: {error}") from error
    return platform


def find_board(name: str) -> Board:
    """A board from `BOARDS`, or any amaranth-boards platform given as `module:Class`."""
    name = name.lower() if name.lower() in BOARDS else name
    platform = _platform(BOARDS[name].platform if name in BOARDS else name)
    ancestors = getattr(platform, "__mro__", ())
    known = next(
        (each for each in BOARDS.values() if _platform(each.platform) in ancestors), Known(name)
    )
    for toolchain in TOOLCHAINS.values():
        for device, capacity in toolchain.chips.items():
            if re.fullmatch(device, str(getattr(platform, "device", None))):
                return Board(name, platform, toolchain, capacity, known)
    raise ValueError(f"the board {name!r} has no ECP5, iCE40 UP5K, HX8K or LP8K")
