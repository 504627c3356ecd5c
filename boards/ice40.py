"""The toolchain for Lattice's iCE40."""

from bisect import bisect
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.build import Platform

from hdloom.boards import yowasp
from hdloom.boards.toolchain import (
    Clocks,
    Commands,
    Costs,
    Pll,
    PllLimits,
    Resources,
    Toolchain,
    clock_pin,
    routed_cells,
)
from hdloom.rtl.ice40 import ICE40

_RAM_SETUP_NS = 0.52 - 0.1
"""A block RAM's longest set-up time in IceStorm's tables, less what nextpnr allows for it."""
_FILTER_RANGES_MHZ = 17, 26, 44, 66, 101
"""The phase detector's frequencies from which the loop filter takes its next setting."""
_PLL_PADS = {("iCE40UP5K", "SG48", "35"), ("iCE40HX4K", "TQ144", "129")}
"""A PLL takes over the input of each of these pins, so a clock there must enter as a pad."""
_WITHOUT_PLL = {
    ("iCE40HX1K", "VQ100"),
    ("iCE40LP1K", "CM36"),
    ("iCE40LP1K", "CB81"),
    ("iCE40LP1K", "CB121"),
}
_OWN_OSCILLATOR, _OWN_MHZ = "SB_HFOSC", 48.0


def _dividers(pll: Pll) -> dict[str, Const]:
    return {
        "DIVR": Const(pll.input_divider - 1, 4),
        "DIVF": Const(pll.multiplier - 1, 7),
        "DIVQ": Const(pll.output_divider.bit_length() - 1, 3),
        "FILTER_RANGE": Const(1 + bisect(_FILTER_RANGES_MHZ, pll.detector_mhz), 3),
    }


class Ice40Toolchain(Toolchain):
    name = "ice40"
    block_family, family = ICE40(), ICE40(compact=True)
    chips: ClassVar = {
        "iCE40UP5K": Resources(5280, 5280, 30, 4, 8),
        "iCE40[HL][XP]8K": Resources(7680, 7680, 32),
        "iCE40[HL][XP]4K": Resources(3520, 3520, 20),
        "iCE40[HL][XP]1K": Resources(1280, 1280, 16),
    }
    pll = PllLimits(
        input_dividers=range(1, 17),
        multipliers=range(1, 129),
        output_dividers=(2, 4, 8, 16, 32, 64),
        detector_mhz=(10, 133),
        vco_mhz=(533, 1066),
        mhz=(16, 275),
    )
    usual_mhz = Clocks(54, 48, 42)
    costs = Costs(
        register=1,
        adder=1,
        chain_end=0,
        difference=1,
        link=330,
        ram_shapes=((2, 2048), (4, 1024), (8, 512), (16, 256)),
        ram_byte=1,
        ram=64,
        ram_has_register=False,
    )
    # Yosys 0.71 shuffles a block RAM's contents with XORs, so undefined bits spoil their neighbours.
    before_synthesis = """
        synth_ice40 -dsp -top {top} -run :map_ram
        memory_libmap -lib +/ice40/brams.txt
        setundef -zero -params t:$__ICE40_RAM4K_
    """
    synthesis_options = "-run map_ram:"
    # A tile's eight registers share one enable, so those that few registers use waste tiles.
    crowded_options = "-dffe_min_ce_use 4"
    cells: ClassVar = {
        "luts": "ICESTORM_LC",
        "brams": "ICESTORM_RAM",
        "sprams": "ICESTORM_SPRAM",
        "dsps": "ICESTORM_DSP",
    }
    cell_models: ClassVar = {
        "SB_SPRAM256KA|SB_LUT4|SB_RAM40_4K": [yowasp.yosys_file("ice40/cells_sim.v")]
    }
    bitstream_suffix, flash_start = ".bin", 0x3_0000
    plain_pin: ClassVar = {"IO_STANDARD": "SB_LVCMOS"}
    pull_up: ClassVar = {"PULLUP": 1}

    def plls(self, platform: Platform) -> Iterator[Pll]:
        if platform.default_clk == _OWN_OSCILLATOR:
            return self.pll.settings(_OWN_MHZ)
        has_pll = (platform.device, platform.package) not in _WITHOUT_PLL
        return super().plls(platform) if has_pll else iter(())

    def add_pll(self, m: Module, platform: Platform, pll: Pll) -> Value:
        primitive, locked = "SB_PLL40_CORE", Signal()
        if platform.default_clk == _OWN_OSCILLATOR:
            reference = {"i_REFERENCECLK": (own := Signal())}
            m.submodules.reference = Instance(
                _OWN_OSCILLATOR, i_CLKHFPU=1, i_CLKHFEN=1, o_CLKHF=own
            )
        elif (
            platform.device,
            platform.package,
            *platform.lookup(platform.default_clk).ios[0].names,
        ) in _PLL_PADS:
            pin = platform.request(platform.default_clk, dir="-")
            primitive, reference = "SB_PLL40_PAD", {"i_PACKAGEPIN": pin.io}
        else:
            reference = {"i_REFERENCECLK": clock_pin(m, platform)}
        m.submodules.pll = Instance(
            primitive,
            p_FEEDBACK_PATH="SIMPLE",
            **{f"p_{name}": value for name, value in _dividers(pll).items()},
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTCORE=ClockSignal(),
            o_LOCK=locked,
            **reference,
        )
        return locked

    def retime(
        self, folder: Path, commands: Commands, pll: Pll, constants: Mapping[str, int]
    ) -> None:
        """nextpnr reads the routed design back, and writes it out as it is."""
        with routed_cells(folder) as cells:
            dividers = {
                name: f"{each.value:0{len(each)}b}" for name, each in _dividers(pll).items()
            }
            cells["pll_PLL"]["parameters"] |= dividers
            for name, bit in constants.items():
                cells[f"{name}_LC"]["parameters"]["LUT_INIT"] = str(bit) * 16
        tool, *options = commands.routing
        chip = options[options.index("--package") - 1 :][:3]
        steps = "--no-pack", "--no-place", "--no-route"
        yowasp.run(tool, *chip, "--json", "routed.json", *steps, "--asc", "top.asc", folder=folder)

    def true_fmax(self, reported_mhz: float, used: Resources) -> float:
        return 1000 / (1000 / reported_mhz + _RAM_SETUP_NS * bool(used.brams))
