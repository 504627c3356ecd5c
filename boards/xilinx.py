"""Synthesis for Xilinx's 7 series. There is no open router for it here, and so no clock to report."""

from typing import ClassVar

from hdloom.boards import yowasp
from hdloom.boards.toolchain import Synthesiser
from hdloom.rtl.xilinx import Xilinx


class XilinxSynthesiser(Synthesiser):
    name = "xilinx"
    block_family = family = Xilinx()
    # Yosys has no behaviour for the block RAMs, so they stay memories, which Vivado infers.
    before_synthesis = """
        synth_xilinx -flatten -noiopad -nodsp -top {top} -run :map_memory
        memory_libmap -logic-cost-rom 0.015625 -lib +/xilinx/lutrams_xc5v.txt a:ram_style=distributed
        techmap -map +/xilinx/lutrams_xc5v_map.v
        memory_map a:ram_style=block %n
    """
    synthesis_options = "-flatten -nodsp -nowidelut -run fine:"
    inner_options = "-noiopad -noclkbuf"
    cell_models: ClassVar = {"FDRE|LUT[1-6]": [yowasp.yosys_file("xilinx/cells_sim.v")]}
    clock_constraint = ".xdc", Synthesiser.clock_constraint[1]
