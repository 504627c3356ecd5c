"""The toolchain for Lattice's iCE40."""

from bisect import bisect
from typing import ClassVar

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.build import Platform
from amaranth.lib import io

from hdloom.boards import yowasp
from hdloom.boards.toolchain import Clocks, Costs, Netlist, Pll, PllLimits, Resources, Toolchain
from hdloom.rtl.ice40 import ICE40

_RAM_SETUP_NS = 0.52 - 0.1
"""A block RAM's longest set-up time in IceStorm's tables, less what nextpnr allows for it."""
_FILTER_RANGES_MHZ = 17, 26, 44, 66, 101
"""The phase detector's frequencies from which the loop filter takes its next setting."""
_PLL_PAD = "iCE40UP5K", "SG48", "35"
"""This chip's one PLL takes over the input of this pin, so a clock there must enter as a pad."""


class Ice40Toolchain(Toolchain):
    name = "ice40"
    block_family, family = ICE40(), ICE40(compact=True)
    chips: ClassVar = {
        "iCE40UP5K": Resources(5280, 5280, 30, 4, 8),
        "iCE40[HL][XP]8K": Resources(7680, 7680, 32),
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
    cells: ClassVar = {
        "luts": "ICESTORM_LC",
        "brams": "ICESTORM_RAM",
        "sprams": "ICESTORM_SPRAM",
        "dsps": "ICESTORM_DSP",
    }
    cell_models: ClassVar = {
        "SB_SPRAM256KA|SB_LUT4|SB_RAM40_4K": [yowasp.yosys_file("ice40/cells_sim.v")]
    }
    bitstream_suffix = ".bin"

    def add_pll(self, m: Module, platform: Platform, pll: Pll) -> Value:
        pin, locked = platform.request(platform.default_clk, dir="-"), Signal()
        name = platform.lookup(platform.default_clk).ios[0].names[0]
        if (platform.device, platform.package, name) == _PLL_PAD:
            primitive, reference = "SB_PLL40_PAD", {"i_PACKAGEPIN": pin.io}
        else:
            m.submodules.reference = buffer = io.Buffer("i", pin)
            primitive, reference = "SB_PLL40_CORE", {"i_REFERENCECLK": buffer.i}
        m.submodules.pll = Instance(
            primitive,
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(pll.input_divider - 1, 4),
            p_DIVF=Const(pll.multiplier - 1, 7),
            p_DIVQ=Const(pll.output_divider.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(1 + bisect(_FILTER_RANGES_MHZ, pll.detector_mhz), 3),
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTCORE=ClockSignal(),
            o_LOCK=locked,
            **reference,
        )
        return locked

    def tune(self, netlist: Netlist) -> None:
        """Yosys leaves nothing to gain."""

    def true_fmax(self, reported_mhz: float, used: Resources) -> float:
        return 1000 / (1000 / reported_mhz + _RAM_SETUP_NS * bool(used.brams))
