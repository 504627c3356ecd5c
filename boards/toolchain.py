"""What hdloom must know about an FPGA family. Each family's module fills it in."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from amaranth import Module, Value
from amaranth.build import Platform

from hdloom.rtl.family import Family

Netlist = dict[str, Any]
"""A flattened module, as Yosys writes it in JSON."""


class Resources(NamedTuple):
    """What a design takes, or a chip holds. `luts` are the cells that nextpnr counts."""

    luts: int = 0
    ffs: int = 0
    brams: int = 0
    sprams: int = 0
    dsps: int = 0

    def plus(self, *others: "Resources") -> "Resources":
        return Resources(*map(sum, zip(self, *others, strict=True)))

    def within(self, limit: "Resources") -> bool:
        return all(used <= most for used, most in zip(self, limit, strict=True))


class Pll(NamedTuple):
    """A PLL setting: `mhz = reference_mhz / input_divider * multiplier / output_divider`."""

    reference_mhz: float
    input_divider: int
    multiplier: int
    output_divider: int

    @property
    def detector_mhz(self) -> float:
        """The frequency at the phase detector."""
        return self.reference_mhz / self.input_divider

    @property
    def vco_mhz(self) -> float:
        return self.detector_mhz * self.multiplier

    @property
    def mhz(self) -> float:
        return round(self.vco_mhz / self.output_divider, 6)


class PllLimits(NamedTuple):
    """The dividers that a PLL has, and the least and the most MHz at three places in it."""

    input_dividers: Sequence[int]
    multipliers: Sequence[int]
    output_dividers: Sequence[int]
    detector_mhz: tuple[float, float]
    vco_mhz: tuple[float, float]
    mhz: tuple[float, float]

    def settings(self, reference_mhz: float) -> Iterator[Pll]:
        """Every legal setting, those with the fastest phase detector first."""
        for divider in self.input_dividers:
            for multiplier in self.multipliers:
                loop = Pll(reference_mhz, divider, multiplier, 1)
                if self._allows(loop, "detector_mhz") and self._allows(loop, "vco_mhz"):
                    plls = (loop._replace(output_divider=n) for n in self.output_dividers)
                    yield from (pll for pll in plls if self._allows(pll, "mhz"))

    def _allows(self, pll: Pll, place: str) -> bool:
        least, most = getattr(self, place)
        return bool(least <= getattr(pll, place) <= most)


class Clocks(NamedTuple):
    """The MHz that cores usually reach, from those with the simplest logic to the most involved."""

    fast: float
    medium: float
    slow: float


class Costs(NamedTuple):
    """The constants of the area model, in LUTs unless they say otherwise."""

    register: int
    """A register that no LUT feeds."""
    adder: int
    """An adder, beyond one for each bit."""
    chain_end: float
    """The end of a carry chain in a compressor tree."""
    difference: int
    """An XOR in front of a compressor tree."""
    link: int
    """The serial link's control logic."""
    ram_shapes: tuple[tuple[int, int], ...]
    """The widths and depths that a block RAM can take."""
    ram_byte: int
    """The fewest bits of a block RAM that can be written alone."""
    ram: int
    """What Yosys counts for a block RAM, against a half for each bit of a multiplexer."""
    ram_has_register: bool
    """Whether a block RAM can take in the register that follows it."""


class Toolchain(ABC):
    """An FPGA family: its chips, its PLL, and how Yosys and nextpnr are run for it."""

    name: ClassVar[str]
    """As in `synth_NAME` and `nextpnr-NAME`."""
    block_family: ClassVar[Family]
    """The primitives that give a block by itself its best speed per LUT."""
    family: ClassVar[Family]
    """The primitives for a whole core."""
    chips: ClassVar[Mapping[str, Resources]]
    """What each chip holds, by a regular expression for its platform's `device`."""
    pll: ClassVar[PllLimits]
    usual_mhz: ClassVar[Clocks]
    costs: ClassVar[Costs]
    before_synthesis: ClassVar[str] = ""
    """A Yosys script for the module `{top}`."""
    synthesis_options: ClassVar[str] = ""
    cells: ClassVar[Mapping[str, str]]
    """nextpnr's name for each field of `Resources` that it counts."""
    cell_models: ClassVar[Mapping[str, Sequence[Path]]]
    """The Verilog files that simulate primitives, by a regular expression for their names."""
    bitstream_suffix: ClassVar[str]

    @abstractmethod
    def add_pll(self, m: Module, platform: Platform, pll: Pll) -> Value:
        """Clock the `sync` domain from the platform's oscillator, and return the PLL's lock."""

    @abstractmethod
    def tune(self, netlist: Netlist) -> None:
        """Take any last steps on a netlist, in place, before it is placed."""

    @abstractmethod
    def true_fmax(self, reported_mhz: float, used: Resources) -> float:
        """nextpnr's fastest clock, lowered to respect the limits that it does not check."""
