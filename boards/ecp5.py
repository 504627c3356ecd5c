"""The toolchain for Lattice's ECP5."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.build import Platform

from hdloom.boards import ecp5_netlist, yowasp
from hdloom.boards.toolchain import (
    Clocks,
    Commands,
    Costs,
    Netlist,
    Pll,
    PllLimits,
    Resources,
    Toolchain,
    clock_pin,
)
from hdloom.rtl.ecp5 import ECP5

_RAM_MHZ = 212.0
"""The pulse widths of a block RAM of the slowest grade, in its NORMAL write mode, allow no more."""


def _dividers(pll: Pll) -> dict[str, int]:
    return {
        "CLKI_DIV": pll.input_divider,
        "CLKOP_DIV": pll.multiplier,
        "CLKOP_CPHASE": pll.multiplier - 1,
        "CLKOS_DIV": pll.output_divider,
        "CLKOS_CPHASE": pll.output_divider - 1,
    }


def _with_word(config: str, word: str, bits: str, *, after: str = "") -> str:
    """Trellis's text of a bitstream, with new bits for a word: the first of that name `after` a line."""
    start = config.index(f"word: {word} ", config.index(after))
    return f"{config[:start]}word: {word} {bits}{config[config.index(chr(10), start) :]}"


class Ecp5Toolchain(Toolchain):
    name = "ecp5"
    block_family = family = ECP5()
    chips: ClassVar = {
        "LFE5.*-12F": Resources(12144, 12144, 32, 0, 28),
        "LFE5.*-25F": Resources(24288, 24288, 56, 0, 28),
        "LFE5.*-45F": Resources(43848, 43848, 108, 0, 72),
        "LFE5.*-85F": Resources(83640, 83640, 208, 0, 156),
    }
    pll = PllLimits(
        input_dividers=range(1, 129),
        multipliers=range(1, 129),
        output_dividers=range(1, 129),
        detector_mhz=(10, 400),
        vco_mhz=(400, 800),
        mhz=(3.125, 400),
    )
    usual_mhz = Clocks(162.5, 125, 100)
    costs = Costs(
        register=0,
        adder=3,
        chain_end=1.6,
        difference=0,
        link=400,
        ram_shapes=((1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512)),
        ram_byte=9,
        ram=128,
        ram_has_register=True,
    )
    synthesis_options = "-nowidelut"
    clock_constraint = ".lpf", 'FREQUENCY PORT "{port}" {mhz:g} MHZ;'
    cells: ClassVar = {
        "luts": "TRELLIS_COMB",
        "ffs": "TRELLIS_FF",
        "brams": "DP16KD",
        "dsps": "MULT18X18D",
    }
    cell_models: ClassVar = {
        "CCU2C|LUT4|TRELLIS_FF": [
            yowasp.yosys_file(f"ecp5/{n}_sim.vh") for n in ("common", "ccu2c")
        ],
        "DP16KD": [Path(__file__).with_name("dp16kd.v")],
    }
    bitstream_suffix, flash_start = ".bit", 0x28_0000
    plain_pin: ClassVar = {"IO_TYPE": "LVCMOS33"}
    pull_up: ClassVar = {"PULLMODE": "UP"}

    def add_flash_clock(self, m: Module, clock: Value) -> None:
        # The primitive's enable must come from logic, and not be a constant.
        off = Signal(init=1)
        m.d.sync += off.eq(0)
        m.submodules.flash_clock = Instance("USRMCLK", a_keep=1, i_USRMCLKI=clock, i_USRMCLKTS=off)

    def add_pll(self, m: Module, platform: Platform, pll: Pll) -> Value:
        """The primary output closes the loop, so the secondary one is free to take any divider."""
        feedback, locked = Signal(), Signal()
        m.submodules.pll = Instance(
            "EHXPLLL",
            a_FREQUENCY_PIN_CLKI=f"{pll.reference_mhz:g}",
            a_FREQUENCY_PIN_CLKOS=f"{pll.mhz:g}",
            # The loop filter's settings are those that `ecppll` always gives.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            **{f"p_{name}": value for name, value in _dividers(pll).items()},
            p_FEEDBK_PATH="CLKOP",
            p_CLKFB_DIV=1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOS_ENABLE="ENABLED",
            i_RST=Const(0),
            i_STDBY=Const(0),
            i_CLKI=clock_pin(m, platform),
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=ClockSignal(),
            o_LOCK=locked,
        )
        return locked

    def tune(self, netlist: Netlist) -> None:
        ecp5_netlist.tune(netlist)

    def retime(
        self, folder: Path, commands: Commands, pll: Pll, constants: Mapping[str, int]
    ) -> None:
        """In nextpnr's output. If that read its own design back, it would lose the RAMs' tied pins."""
        config = (path := folder / "top.config").read_text()
        for name, value in _dividers(pll).items():
            config = _with_word(config, name, f"{value - name.endswith('DIV'):07b}")
        [module] = json.loads((folder / "routed.json").read_text())["modules"].values()
        for name, bit in constants.items():
            column, row, lut = re.split(
                "/?[XY]|/", module["cells"][name]["attributes"]["NEXTPNR_BEL"]
            )[1:]
            config = _with_word(
                config, f"{lut}.INIT", str(bit) * 16, after=f".tile R{row}C{column}:PLC2"
            )
        path.write_text(config)

    def true_fmax(self, reported_mhz: float, used: Resources) -> float:
        return min(reported_mhz, _RAM_MHZ) if used.brams else reported_mhz
