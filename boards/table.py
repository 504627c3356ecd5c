"""The boards that hdloom knows by name, and what their chips hold."""

import importlib
from dataclasses import dataclass
from typing import NamedTuple

from amaranth.build import Platform

from hdloom.rtl.ecp5 import ECP5
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.ice40 import ICE40

FAMILIES = {family.name: family for family in (GENERIC, ICE40(), ECP5())}

BOARDS = {
    "icebreaker": "amaranth_boards.icebreaker:ICEBreakerPlatform",
    "ulx3s-12f": "amaranth_boards.ulx3s:ULX3S_12F_Platform",
    "ulx3s-25f": "amaranth_boards.ulx3s:ULX3S_25F_Platform",
    "ulx3s-45f": "amaranth_boards.ulx3s:ULX3S_45F_Platform",
    "ulx3s-85f": "amaranth_boards.ulx3s:ULX3S_85F_Platform",
}


class Resources(NamedTuple):
    """`luts` are logic cells on iCE40, and nextpnr's TRELLIS_COMB on ECP5."""

    luts: int = 0
    ffs: int = 0
    brams: int = 0
    sprams: int = 0
    dsps: int = 0

    def plus(self, *others: "Resources") -> "Resources":
        return Resources(*map(sum, zip(self, *others, strict=True)))

    def within(self, limit: "Resources") -> bool:
        return all(used <= most for used, most in zip(self, limit, strict=True))


_CHIPS = {
    "iCE40UP5K": Resources(5280, 5280, 30, 4, 8),
    "iCE40HX8K": Resources(7680, 7680, 32),
    "iCE40LP8K": Resources(7680, 7680, 32),
    "12F": Resources(12144, 12144, 32, 0, 28),
    "25F": Resources(24288, 24288, 56, 0, 28),
    "45F": Resources(43848, 43848, 108, 0, 72),
    "85F": Resources(83640, 83640, 208, 0, 156),
}


@dataclass(frozen=True)
class Board:
    name: str
    platform: type[Platform]
    family: Family
    capacity: Resources


def find_board(name: str) -> Board:
    """A board from `BOARDS`, or any amaranth-boards platform given as `module:Class`."""
    name = name.lower() if name.lower() in BOARDS else name
    module, _, attribute = BOARDS.get(name, name).partition(":")
    if not attribute:
        raise ValueError(f"unknown board {name!r}; use {', '.join(BOARDS)} or module:Class")
    try:
        platform = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the board {name!r}: {error}") from error

    device = str(getattr(platform, "device", None))
    chip = device.split("-")[-1] if device.startswith("LFE5") else device
    if chip not in _CHIPS:
        raise ValueError(f"the board {name!r} has no ECP5, iCE40 UP5K, HX8K or LP8K")
    if not any(resource.name == "uart" for resource in platform.resources):
        raise ValueError(f"the board {name!r} has no `uart` resource")
    family = ECP5() if device.startswith("LFE5") else ICE40(compact=True)
    return Board(name, platform, family, _CHIPS[chip])
