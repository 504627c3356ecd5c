"""What stands between a board's pins and the serial design: a PLL and a reset."""

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, Signal
from amaranth.build import Platform
from amaranth.lib import cdc, io

from hdloom.boards.table import Board
from hdloom.boards.toolchain import Pll

_RESET_MICROSECONDS = 15
"""iCE40 block RAM reads as zero for about 3 µs after configuration."""


class BoardTop(Elaboratable):
    """Clocks the Verilog module `design`, and joins its `rx` and `tx` to the board's UART."""

    def __init__(self, design: str, board: Board, pll: Pll) -> None:
        self._design, self._board, self._pll = design, board, pll

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(reset_less=True)
        locked = self._board.toolchain.add_pll(m, platform, self._pll)
        for resource, signal in self._board.known.held_high:
            pin = getattr(platform.request(resource, dir="-"), signal)
            m.submodules[f"{resource}_{signal}"] = buffer = io.Buffer("o", pin)
            m.d.comb += buffer.o.eq(1)

        stable, reset = Signal(), Signal(init=1)
        m.submodules.stable = cdc.FFSynchronizer(locked, stable)
        timer = Signal(int(_RESET_MICROSECONDS * self._pll.mhz).bit_length() + 1)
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
