"""The registers on AXI4 and on Wishbone."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, Signature

from hdloom.rtl.pipeline import index
from hdloom.rtl.registers import NUMBER_BITS, BusShape, RegisterFile

_SLAVE_ERROR = 0b10

AXI_LITE = Signature(
    {
        **{"awaddr": Out(NUMBER_BITS + 2), "awvalid": Out(1), "awready": In(1)},
        **{"wdata": Out(32), "wstrb": Out(4), "wvalid": Out(1), "wready": In(1)},
        **{"bresp": In(2), "bvalid": In(1), "bready": Out(1)},
        **{"araddr": Out(NUMBER_BITS + 2), "arvalid": Out(1), "arready": In(1)},
        **{"rdata": In(32), "rresp": In(2), "rvalid": In(1), "rready": Out(1)},
    }
)
WISHBONE = Signature(
    {
        **{"cyc": Out(1), "stb": Out(1), "we": Out(1), "adr": Out(NUMBER_BITS), "sel": Out(4)},
        **{"dat_w": Out(32), "dat_r": In(32), "ack": In(1), "err": In(1)},
    }
)


def axi_stream(data_bytes: int, user: range | int) -> Signature:
    handshake = {"tvalid": Out(1), "tready": In(1)}
    return Signature(
        {"tdata": Out(8 * data_bytes), "tuser": Out(user), "tlast": Out(1), **handshake}
    )


class AxiCore(wiring.Component):
    """A frame on `s_axis` is a sample, with its task in TUSER. Each gets a one-word frame on `m_axis`.

    That has the row, the distance and the runner-up in 32 bits each, and TUSER high if the sample
    was bad. A write to `s_axil` that is refused gets SLVERR.
    """

    def __init__(self, core: wiring.Component, shape: BusShape) -> None:
        self._registers = RegisterFile(core, shape, streams=True)
        super().__init__(
            {
                "s_axis": In(axi_stream(shape.word_bytes, index(shape.tasks))),
                "m_axis": Out(axi_stream(16, 1)),
                "s_axil": In(AXI_LITE),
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
            samples.tready.eq(registers.i.ready),
            results.tvalid.eq(registers.o.valid),
            results.tdata.eq(registers.o.p),
            results.tuser.eq(registers.o.p.row[-1]),
            results.tlast.eq(1),
            registers.o.ready.eq(results.tready),
        ]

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


class WishboneCore(wiring.Component):
    """A classic Wishbone B4 slave, with word addresses. Every access takes two cycles.

    A write that is refused ends with `err`.
    """

    def __init__(self, core: wiring.Component, shape: BusShape) -> None:
        self._registers = RegisterFile(core, shape, streams=False)
        super().__init__({"wb": In(WISHBONE)})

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
            bus.ack.eq(asked & done & ~failed),
            bus.err.eq(asked & done & failed),
        ]
        m.d.sync += [
            done.eq(asked & ~done),
            failed.eq(bus.we & registers.refused),
            bus.dat_r.eq(registers.read_data),
        ]
        return m
