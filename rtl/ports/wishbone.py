"""A core's registers on Wishbone."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, Signature

from hdloom.rtl.ports.registers import NUMBER_BITS, BusShape, RegisterFile

WISHBONE = Signature(
    {
        **{"cyc": Out(1), "stb": Out(1), "we": Out(1), "adr": Out(NUMBER_BITS), "sel": Out(4)},
        **{"dat_w": Out(32), "dat_r": In(32), "ack": In(1), "err": In(1)},
    }
)


class WishboneCore(wiring.Component):
    """The port `wb` is a classic Wishbone B4 slave, 32 bits wide.

    `wb_adr` counts words, and an access takes two cycles. A refused write ends with `wb_err`.
    """

    def __init__(self, core: wiring.Component, shape: BusShape) -> None:
        self._registers = RegisterFile(core, shape, streams=False)
        super().__init__({"wb": In(WISHBONE), "irq": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = registers = self._registers
        bus, done, failed = self.wb, Signal(), Signal()
        asked = bus.cyc & bus.stb
        m.d.comb += [
            registers.write.eq(asked & ~done & bus.we),
            registers.write_bytes.eq(bus.sel),
            registers.write_number.eq(bus.adr),
            registers.write_data.eq(bus.dat_w),
            registers.read_number.eq(bus.adr),
            self.irq.eq(registers.irq),
            bus.ack.eq(asked & done & ~failed),
            bus.err.eq(asked & done & failed),
        ]
        m.d.sync += [
            done.eq(asked & ~done),
            failed.eq(bus.we & registers.refused),
            bus.dat_r.eq(registers.read_data),
        ]
        return m


BENCH_TASKS = """\
  task access(input we, input [29:0] number, input [31:0] data);
    begin
      {wb_adr, wb_dat_w, wb_we, wb_cyc, wb_stb} <= {number, data, we, 2'b11};
      @(posedge clk) while (!wb_ack && !wb_err) @(posedge clk);
      {wb_cyc, wb_stb} <= 0;
      value = wb_dat_r;
      if (wb_err) fail("a write was refused");
    end
  endtask

  task write(input [29:0] number, input [31:0] data);
    access(1, number, data);
  endtask

  task read(input [29:0] number);
    access(0, number, 0);
  endtask
"""
"""Verilog with which the exported bench writes a register, or reads one into `value`."""
