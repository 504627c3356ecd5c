"""A core's streams and registers on AXI4."""

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, Signature

from hdloom.rtl.pipeline import ceil_div, index
from hdloom.rtl.ports.registers import NUMBER_BITS, BusShape, RegisterFile

_SLAVE_ERROR = 0b10

AXI_LITE = Signature(
    {
        **{"awaddr": Out(NUMBER_BITS + 2), "awprot": Out(3), "awvalid": Out(1), "awready": In(1)},
        **{"wdata": Out(32), "wstrb": Out(4), "wvalid": Out(1), "wready": In(1)},
        **{"bresp": In(2), "bvalid": In(1), "bready": Out(1)},
        **{"araddr": Out(NUMBER_BITS + 2), "arprot": Out(3), "arvalid": Out(1), "arready": In(1)},
        **{"rdata": In(32), "rresp": In(2), "rvalid": In(1), "rready": Out(1)},
    }
)


def axi_stream(data_bytes: int, user: range | int) -> Signature:
    handshake = {"tvalid": Out(1), "tready": In(1)}
    content = {"tdata": Out(8 * data_bytes), "tkeep": Out(data_bytes, init=-1 % 2**data_bytes)}
    return Signature({**content, "tuser": Out(user), "tlast": Out(1), **handshake})


class AxiCore(wiring.Component):
    """A frame on `s_axis` is one sample, with TLAST on its last word. Its task is TUSER ORed with `TASK`.

    Each frame gets one word on `m_axis`: the fields of the result, in 32 bits each, then zeros. After a
    frame that is too short or too long, whose last TKEEP lacks a byte that is used, or that has an unknown
    task, the first field is all ones and TUSER is high. The next frame is not affected. The streams work
    from reset. `s_axil` has the registers, and a refused write gets SLVERR. AxPROT is ignored.
    """

    def __init__(self, core: wiring.Component, shape: BusShape) -> None:
        self._registers = RegisterFile(core, shape, streams=True)
        self._used_bytes = ceil_div(shape.bits, 8)
        result_bytes = self._registers.o.p.shape().size // 8
        super().__init__(
            {
                "s_axis": In(axi_stream(shape.word_bytes, index(shape.tasks))),
                "m_axis": Out(axi_stream(max(16, 1 << (result_bytes - 1).bit_length()), 1)),
                "s_axil": In(AXI_LITE),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = registers = self._registers
        samples, results, bus = self.s_axis, self.m_axis, self.s_axil
        m.d.comb += [
            registers.i.valid.eq(samples.tvalid),
            registers.i.p.data.eq(samples.tdata),
            registers.i.p.task.eq(samples.tuser),
            registers.i.p.last.eq(samples.tlast),
            registers.i.p.spoilt.eq(~samples.tkeep[: self._used_bytes].all()),
            samples.tready.eq(registers.i.ready),
            results.tuser.eq(results.tdata[31]),
            results.tlast.eq(1),
            registers.o.ready.eq(results.tready | ~results.tvalid),
            self.irq.eq(registers.irq),
        ]
        with m.If(registers.o.ready):  # No flush reaches this register, so none withdraws a result.
            m.d.sync += [results.tvalid.eq(registers.o.valid), results.tdata.eq(registers.o.p)]

        # Each ready is a register, high for the one cycle in which the transfer is carried out.
        m.d.comb += [
            bus.wready.eq(bus.awready),
            registers.write.eq(bus.awready),
            registers.write_bytes.eq(bus.wstrb),
            registers.write_number.eq(bus.awaddr[2:]),
            registers.write_data.eq(bus.wdata),
            registers.read_number.eq(bus.araddr[2:]),
        ]
        m.d.sync += [
            bus.awready.eq(bus.awvalid & bus.wvalid & ~Cat(bus.awready, bus.bvalid).any()),
            bus.bvalid.eq(bus.awready | bus.bvalid & ~bus.bready),
            bus.arready.eq(bus.arvalid & ~Cat(bus.arready, bus.rvalid).any()),
            bus.rvalid.eq(bus.arready | bus.rvalid & ~bus.rready),
        ]
        with m.If(bus.awready):
            m.d.sync += bus.bresp.eq(Mux(registers.refused, _SLAVE_ERROR, 0))
        with m.If(bus.arready):
            m.d.sync += bus.rdata.eq(registers.read_data)
        return m


BENCH_TASKS = """\
  task write(input [29:0] number, input [31:0] data);
    begin
      {s_axil_awaddr, s_axil_wdata, s_axil_awvalid, s_axil_wvalid} <= {number, 2'b00, data, 2'b11};
      @(posedge clk) while (!s_axil_awready) @(posedge clk);
      {s_axil_awvalid, s_axil_wvalid} <= 0;
      while (!s_axil_bvalid) @(posedge clk);
      if (s_axil_bresp) fail("a write was refused");
    end
  endtask

  task read(input [29:0] number);
    begin
      {s_axil_araddr, s_axil_arvalid} <= {number, 2'b00, 1'b1};
      @(posedge clk) while (!s_axil_arready) @(posedge clk);
      s_axil_arvalid <= 0;
      while (!s_axil_rvalid) @(posedge clk);
      value = s_axil_rdata;
    end
  endtask
"""
"""Verilog with which the exported bench writes a register, or reads one into `value`."""
