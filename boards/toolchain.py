"""What hdloom must know about an FPGA family. Each family's module fills it in."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from amaranth import Module, Value
from amaranth.build import Platform
from amaranth.lib import io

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

    def plus(self, *others: Resources) -> Resources:
        return Resources(*map(sum, zip(self, *others, strict=True)))

    def within(self, limit: Resources) -> bool:
        return all(used <= most for used, most in zip(self, limit, strict=True))


class Pll(NamedTuple):
    """A PLL setting: `mhz = reference_mhz / input_divider * multiplier / output_divider`."""

    reference_mhz: float
    input_divider: int
    multiplier: int
    output_divider: int

    @property
    def is_bypassed(self) -> bool:
        """Whether it stands for the oscillator itself, with no PLL."""
        return self[1:] == (1, 1, 1)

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


class Synthesiser:
    """An FPGA family, as far as it takes to map Verilog to its cells and to simulate those."""

    name: ClassVar[str]
    """As in `synth_NAME`."""
    block_family: ClassVar[Family]
    """The primitives that give a block by itself its best speed per LUT."""
    family: ClassVar[Family]
    """The primitives for a whole core."""
    before_synthesis: ClassVar[str] = ""
    """A Yosys script for the module `{top}`."""
    synthesis_options: ClassVar[str] = ""
    inner_options: ClassVar[str] = ""
    """More of those, for a module whose ports are not pins."""
    cell_models: ClassVar[Mapping[str, Sequence[Path]]]
    """The Verilog files that simulate primitives, by a regular expression for their names."""
    clock_constraint: ClassVar[tuple[str, str]] = (
        ".sdc",
        "create_clock -period {ns:.3f} [get_ports {port}]",
    )
    """The suffix of a file of constraints for its vendor's tools, and the line for a clock."""

    def script_files(self) -> dict[str, str]:
        """Any files that `before_synthesis` reads, by name."""
        return {}

    def tune(self, netlist: Netlist) -> None:
        """Take any last steps on a netlist, in place, before it is placed."""


class Commands(NamedTuple):
    """A tool and its arguments for each step. Yosys writes `top.json`, and nextpnr `routed.json`."""

    synthesis: list[str]
    routing: list[str]
    packing: list[str]


class Toolchain(Synthesiser, ABC):
    """An FPGA family with an open flow: its chips, its PLL, and how nextpnr is run for it."""

    chips: ClassVar[Mapping[str, Resources]]
    """What each chip holds, by a regular expression for its platform's `device` or `part`."""
    pll: ClassVar[PllLimits]
    usual_mhz: ClassVar[Clocks]
    crowded_options: ClassVar[str] = ""
    """More for synthesis, if a design nearly fills the chip."""
    costs: ClassVar[Costs]
    cells: ClassVar[Mapping[str, str]]
    """For each field of `Resources`, a regular expression for what nextpnr counts towards it."""
    bitstream_suffix: ClassVar[str]
    flash_start: ClassVar[int]
    """The first block of a configuration flash that the largest bitstream leaves free."""
    plain_pin: ClassVar[Mapping[str, str | int]]
    """The attributes of a 3.3 V pin."""
    pull_up: ClassVar[Mapping[str, str | int]]
    """The attribute that pulls a pin up."""

    def plls(self, platform: Platform) -> Iterator[Pll]:
        """Every setting for a platform's clock, the best first."""
        return self.pll.settings(platform.default_clk_frequency / 1e6)

    def commands(self, platform: Platform, given: list[list[str]]) -> Commands:
        """From those that Amaranth gives."""
        synthesis, routing, packing, *_ = given
        return Commands(synthesis, [*routing, "--write", "routed.json"], packing)

    def add_flash_clock(self, m: Module, clock: Value) -> None:
        """Drive the configuration flash's clock, on a board where that is no ordinary pin."""
        raise ValueError("the board's flash has no clock pin")

    @abstractmethod
    def add_pll(self, m: Module, platform: Platform, pll: Pll) -> Value:
        """Clock the `sync` domain from the platform's oscillator, and return the PLL's lock."""

    @abstractmethod
    def retime(
        self, folder: Path, commands: Commands, pll: Pll, constants: Mapping[str, int]
    ) -> None:
        """In a routed design, set the PLL, and make each of some named LUTs give a constant bit."""

    @abstractmethod
    def true_fmax(self, reported_mhz: float, used: Resources) -> float:
        """nextpnr's fastest clock, lowered to respect the limits that it does not check."""


@contextmanager
def routed_cells(folder: Path) -> Iterator[dict[str, Any]]:
    """The cells of `routed.json`, by name. Changes to them are written back."""
    netlist = json.loads((path := folder / "routed.json").read_text())
    [module] = netlist["modules"].values()
    yield module["cells"]
    path.write_text(json.dumps(netlist))


def clock_pin(m: Module, platform: Platform) -> Value:
    """The platform's oscillator."""
    m.submodules.reference = buffer = io.Buffer(
        "i", platform.request(platform.default_clk, dir="-")
    )
    return buffer.i
