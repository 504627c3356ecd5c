"""What stands between a board's pins and the serial design: a PLL and a reset."""

import re
from dataclasses import dataclass
from pathlib import Path

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, Signal
from amaranth.build import Platform
from amaranth.lib import cdc, io

from hdloom.boards import yowasp
from hdloom.boards.table import Board

_RESET_MICROSECONDS = 15
"""iCE40 block RAM reads as zero for about 3 µs after configuration."""


@dataclass(frozen=True)
class Pll:
    """A Verilog module `pll`, from `icepll` or `ecppll`."""

    mhz: float
    verilog: str
    input_port: str
    output_port: str
    on_pad: bool
    """Whether its input is the package pin itself."""


def clock_step_mhz(board: Board) -> float:
    """The spacing of the clocks to choose from. On ECP5 it keeps the phase detector above 10 MHz."""
    reference = float(board.platform().default_clk_frequency) / 1e6
    return reference / max(1, reference // 10) if board.family.name == "ecp5" else 1.5


def design_pll(board: Board, mhz: float, folder: Path) -> Pll:
    """The PLL setting nearest to `mhz`."""
    platform = board.platform()
    arguments = ["-i", str(platform.default_clk_frequency / 1e6), "-o", str(mhz), "-f", "pll.v"]
    on_pad = False
    if board.family.name == "ecp5":
        report, ports = yowasp.run("ecppll", *arguments, folder=folder), ("clkin", "clkout0")
    else:
        # The UP5K's one PLL takes over the input of pin 35, so a clock there must use the pad form.
        pin = platform.lookup(platform.default_clk).ios[0].names[0]
        on_pad = (platform.device, platform.package, pin) == ("iCE40UP5K", "SG48", "35")
        report = yowasp.run("icepll", "-m", *["-p"] * on_pad, *arguments, folder=folder)
        ports = "clock_in", "clock_out"
    [achieved] = re.findall(r"([\d.]+) MHz \(achieved\)|clkout0 frequency: ([\d.]+)", report)
    return Pll(float("".join(achieved)), (folder / "pll.v").read_text(), *ports, on_pad)


class BoardTop(Elaboratable):
    """Clocks the Verilog module `design`, and joins its `rx` and `tx` to the board's UART."""

    def __init__(self, design: str, pll: Pll) -> None:
        self._design, self._pll = design, pll

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(reset_less=True)
        pll, locked = self._pll, Signal()
        pin = platform.request(platform.default_clk, dir="-")
        if pll.on_pad:
            reference = pin.io
        else:
            m.submodules.reference = buffer = io.Buffer("i", pin)
            reference = buffer.i
        platform.add_file("pll.v", pll.verilog)
        ports = {f"i_{pll.input_port}": reference, f"o_{pll.output_port}": ClockSignal()}
        m.submodules.pll = Instance("pll", o_locked=locked, **ports)

        stable, reset = Signal(), Signal(init=1)
        m.submodules.stable = cdc.FFSynchronizer(locked, stable)
        timer = Signal(int(_RESET_MICROSECONDS * pll.mhz).bit_length() + 1)
        with m.If(~stable):
            m.d.sync += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.sync += timer.eq(timer + 1)
        m.d.sync += reset.eq(~timer[-1])

        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.design = Instance(
            self._design, i_clk=ClockSignal(), i_rst=reset, i_rx=rx.i, o_tx=tx.o
        )
        return m
