"""The FPGA families and the boards that hdloom knows by name."""

import importlib
import pkgutil
import re
import runpy
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import amaranth_boards
from amaranth.build import Platform, ResourceError

from hdloom.boards.ecp5 import Ecp5Toolchain
from hdloom.boards.gowin import GowinToolchain
from hdloom.boards.ice40 import Ice40Toolchain
from hdloom.boards.toolchain import Pll, Resources, Synthesiser, Toolchain
from hdloom.boards.usb import FT231X, FT232H, FT2232H, UsbChip
from hdloom.boards.xilinx import XilinxSynthesiser
from hdloom.rtl.family import GENERIC, Family

TOOLCHAINS = {each.name: each for each in (Ice40Toolchain(), Ecp5Toolchain(), GowinToolchain())}
SYNTHESISERS: dict[str, Synthesiser] = {**TOOLCHAINS, "xilinx": XilinxSynthesiser()}
FAMILIES = {GENERIC.name: GENERIC} | {
    name: each.block_family for name, each in SYNTHESISERS.items()
}


class Known(NamedTuple):
    """What amaranth-boards does not say about a platform."""

    platform: str
    programmer: str | None = None
    """The tool that its platform runs."""
    to_flash: tuple[str, ...] = ()
    """That tool's options for writing the flash, if the platform only loads the FPGA."""
    usb: UsbChip | None = None
    baud: int | None = None
    """The rate to use, if its USB bridge is not one whose limits are known."""
    uart: tuple[str, str] | None = None
    """The FPGA's pins for receiving and sending, if the platform names none."""
    held_high: tuple[tuple[str, str], ...] = ()
    """Pins to drive high, each as a resource and one of its signals."""
    add_ons: str | None = None
    """The platform's attribute that lists the LEDs and buttons that it comes with, but can lose."""


def _ulx3s(size: str) -> Known:
    # While its GPIO0 is low, the board's ESP32 may load a bitstream of its own.
    platform, flash = f"amaranth_boards.ulx3s:ULX3S_{size}_Platform", ("-b", "ulx3s", "-f")
    return Known(platform, "openFPGALoader", flash, FT231X, held_high=(("esp32", "gpio0"),))


BOARDS = {
    "icebreaker": Known(
        "amaranth_boards.icebreaker:ICEBreakerPlatform",
        "iceprog",
        usb=FT2232H,
        add_ons="break_off_pmod",
    ),
    **{f"ulx3s-{size.lower()}": _ulx3s(size) for size in ("12F", "25F", "45F", "85F")},
    "icesugar": Known("amaranth_boards.icesugar:ICESugarPlatform", "icesprog", baud=115_200),
    # Its USB chip shares the flash's pins, so the flash must stay deselected.
    "upduino-v3": Known(
        "amaranth_boards.upduino_v3:UpduinoV3Platform",
        "iceprog",
        usb=FT232H,
        uart=("15", "14"),
        held_high=(("spi_flash_1x", "cs"),),
    ),
    # These are the pins 0 and 1 of its edge, where a Feather has its UART.
    "orangecrab": Known(
        "amaranth_boards.orangecrab_r0_2:OrangeCrabR0_2Platform", "dfu-util", uart=("N17", "M18")
    ),
    "colorlight-5a-75b": Known(
        "amaranth_boards.colorlight_5a75b_r7_0:Colorlight_5A75B_R70Platform",
        "openFPGALoader",
        ("-c", "ft232", "-f"),
    ),
    "tangnano-9k": Known(
        "amaranth_boards.tang_nano_9k:TangNano9kPlatform",
        "openFPGALoader",
        ("-b", "tangnano9k", "-f"),
        baud=115_200,
    ),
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

    @property
    def chip(self) -> str:
        return _chip(self.platform)

    @property
    def has_crystal(self) -> bool:
        """Otherwise it runs from the FPGA's own oscillator, which may be a tenth off."""
        return any(
            resource.name == self.platform.default_clk for resource in self.platform.resources
        )

    @property
    def has_uart(self) -> bool:
        return bool(self.known.uart) or any(each.name == "uart" for each in self.platform.resources)

    def with_add_ons(self) -> Platform:
        platform = self.platform()
        platform.add_resources(getattr(platform, self.known.add_ons) if self.known.add_ons else [])
        return platform

    def plls(self) -> list[Pll]:
        """A setting for each clock that it can have, slowest first. With no PLL to suit, there is one."""
        try:
            settings = [*self.toolchain.plls(platform := self.platform())]
        except (AttributeError, ResourceError) as error:
            raise ValueError(f"the board {self.name!r} has no clock that hdloom can use") from error
        settings = settings or [Pll(platform.default_clk_frequency / 1e6, 1, 1, 1)]
        return sorted({pll.mhz: pll for pll in reversed(settings)}.values(), key=lambda p: p.mhz)

    def check_link(self, baud: int) -> None:
        """Raise `ValueError` if its USB chip cannot run at this rate."""
        if self.known.usb and baud > 0:
            self.known.usb.check(baud)


def _chip(platform: object) -> str:
    return str(getattr(platform, "device", None) or getattr(platform, "part", "unknown chip"))


def _platform(name: str) -> type[Platform]:
    """`module:Class`, where the module may also be a file, or one in the current folder."""
    source, _, attribute = name.rpartition(":")
    if not source:
        raise ValueError(f"unknown board {name!r}; `hdloom boards` lists them, or use module:Class")
    file = Path(source if source.endswith(".py") else f"{source}.py")
    try:
        names = (
            runpy.run_path(str(file)) if file.is_file() else vars(importlib.import_module(source))
        )
        platform = names[attribute]
    except Exception as error:  # It is the user's code, which can raise anything.
        raise ValueError(
            f"cannot load the board {name!r}: {type(error).__name__}: {error}"
        ) from error
    if not (isinstance(platform, type) and issubclass(platform, Platform)):
        raise ValueError(f"cannot load the board {name!r}: it is not an Amaranth platform")
    return platform


def find_board(name: str) -> Board:
    """A board from `BOARDS`, or any Amaranth platform given as `module:Class` or `file.py:Class`."""
    name = name.lower() if name.lower() in BOARDS else name
    platform = _platform(BOARDS[name].platform if name in BOARDS else name)
    known = next(
        (each for each in BOARDS.values() if issubclass(platform, _platform(each.platform))),
        Known(name),
    )
    for toolchain in TOOLCHAINS.values():
        for device, capacity in toolchain.chips.items():
            if re.fullmatch(device, _chip(platform)):
                return Board(name, platform, toolchain, capacity, known)
    raise ValueError(
        f"hdloom has no open flow for the {_chip(platform)} of the board {name!r}; it builds for iCE40, "
        "ECP5 and Gowin, and `generate --family` gives Verilog for your own tools"
    )


def library_boards() -> list[Board]:
    """Every platform of amaranth-boards that hdloom can build for."""
    boards = []
    for module in pkgutil.iter_modules(amaranth_boards.__path__, f"{amaranth_boards.__name__}."):
        for name in getattr(importlib.import_module(module.name), "__all__", ()):
            with suppress(ValueError):
                boards.append(find_board(f"{module.name}:{name}"))
    return boards
