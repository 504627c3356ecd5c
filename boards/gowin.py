"""The toolchain for Gowin's GW1N-9 and GW2A-18, with Project Apicula."""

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
from hdloom.rtl.gowin import Gowin

_MOST_FEEDBACK = 64


def _dividers(pll: Pll) -> dict[str, int]:
    """The loop is closed after the output's divider."""
    feedback = pll.multiplier // pll.output_divider
    return {
        "IDIV_SEL": pll.input_divider - 1,
        "FBDIV_SEL": feedback - 1,
        "ODIV_SEL": pll.output_divider,
    }


class GowinToolchain(Toolchain):
    name = "gowin"
    block_family = family = Gowin()
    chips: ClassVar = {
        "GW1NR?-[LU]V9.*": Resources(8640, 6480, 26, 0, 20),
        "GW2AR?-LV18.*": Resources(20736, 15552, 46, 0, 48),
    }
    pll = PllLimits(  # What both chips allow.
        input_dividers=range(1, 10),
        multipliers=range(2, 400, 2),
        output_dividers=(2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128),
        detector_mhz=(3, 400),
        vco_mhz=(500, 1200),
        mhz=(4, 400),
    )
    usual_mhz = Clocks(144, 108, 90)
    costs = Costs(
        register=1,
        adder=2,
        chain_end=0,
        difference=1,
        link=330,
        ram_shapes=((1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512)),
        ram_byte=9,
        ram=128,
        ram_has_register=False,
    )
    # Block RAMs get only their mode with one port that writes and one that reads, which is modelled.
    before_synthesis = """
        synth_gowin -nodsp -top {top} -run :map_ram
        memory_libmap -lib +/gowin/lutrams.txt -lib brams.txt
        techmap -map +/gowin/lutrams_map.v -map +/gowin/brams_map.v
    """
    synthesis_options, inner_options = "-nowidelut -setundef -run map_ffram:", "-noiopads"
    cells: ClassVar = {"luts": "LUT4|ALU", "ffs": "DFF", "brams": "BSRAM"}
    cell_models: ClassVar = {
        "ALU|DFF[RS]?E?|LUT[1-4]": [yowasp.yosys_file("gowin/cells_sim.v")],
        "SDPB|SDPX9B": [Path(__file__).with_name("sdpb.v")],
    }
    bitstream_suffix, flash_start = ".fs", 0x10_0000
    plain_pin: ClassVar = {"IO_TYPE": "LVCMOS33"}
    pull_up: ClassVar = {"PULL_MODE": "UP"}

    def script_files(self) -> dict[str, str]:
        modes = yowasp.yosys_file("gowin/brams.txt").read_text()
        return {"brams.txt": modes[modes.index("ram block $__GOWIN_SDP_") :]}

    def plls(self, platform: Platform) -> Iterator[Pll]:
        for pll in super().plls(platform):
            feedback, rest = divmod(pll.multiplier, pll.output_divider)
            if not rest and feedback <= _MOST_FEEDBACK:
                yield pll

    def commands(self, platform: Platform, given: list[list[str]]) -> Commands:
        """Amaranth's are for an older nextpnr."""
        synthesis, _, packing = given
        family = packing[packing.index("-d") + 1]
        routing = [
            *("nextpnr-himbaechel-gowin", "--log", "top.tim", "--device", platform.part),
            *("--vopt", f"family={family}", "--vopt", "cst=top.cst"),
            *(f"--vopt={each[2:]}" for each in packing if each == "--sspi_as_gpio"),
            *("--json", "top.json", "--write", "routed.json"),
        ]
        renaming = ["-p", "write_json top.json"]
        return Commands([*synthesis, *renaming], routing, [*packing[:-1], "routed.json"])

    def add_pll(self, m: Module, platform: Platform, pll: Pll) -> Value:
        unused = {"FBDSEL": 6, "IDSEL": 6, "ODSEL": 6, "PSDA": 4, "DUTYDA": 4, "FDLY": 4}
        unused |= {"RESET": 1, "RESET_P": 1, "CLKFB": 1}
        m.submodules.pll = Instance(
            "rPLL",
            p_DEVICE=platform.family,
            p_FCLKIN=f"{pll.reference_mhz:g}",
            **{f"p_{name}": value for name, value in _dividers(pll).items()},
            **{f"i_{name}": Const(0, width) for name, width in unused.items()},
            i_CLKIN=clock_pin(m, platform),
            o_CLKOUT=ClockSignal(),
            o_LOCK=(locked := Signal()),
        )
        return locked

    def retime(
        self, folder: Path, commands: Commands, pll: Pll, constants: Mapping[str, int]
    ) -> None:
        """The packer reads the routed design itself."""
        with routed_cells(folder) as cells:
            cells["pll"]["parameters"] |= {name: f"{n:032b}" for name, n in _dividers(pll).items()}
            for name, bit in constants.items():
                cells[name]["parameters"]["INIT"] = str(bit) * 16

    def true_fmax(self, reported_mhz: float, used: Resources) -> float:
        return reported_mhz
