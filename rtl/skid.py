"""Back-pressure for a pipeline that cannot stall."""

from amaranth import Module, Shape, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import Family
from hdloom.rtl.ram import plain_memory


def skid_depth(pipeline: int, interval: int) -> int:
    """Words that a `SkidQueue` needs. Its pointers cannot tell full from empty, hence a spare."""
    return 1 << ((pipeline + SkidQueue.latency) // interval + 1).bit_length()


class Queue(wiring.Component):
    """A FIFO whose writer sees to it that it holds fewer than `depth` items, a power of two.

    Ports: `i` takes an item of `shape` whenever it is valid, and `o` offers it 2 cycles later.
    """

    latency = 2

    def __init__(
        self, shape: ShapeLike, *, depth: int, family: Family, **ports: wiring.Member
    ) -> None:
        if depth < 2 or depth & depth - 1:
            raise ValueError(f"depth must be a power of two from 2 up, not {depth}")
        self._size = Shape.cast(shape).width, depth
        self._style = family.ram_style(*self._size)
        super().__init__(
            {
                "i": In(stream.Signature(shape, always_ready=True)),
                "o": Out(stream.Signature(shape)),
                **ports,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.items = items = plain_memory(*self._size, self._style)
        writer, reader = items.write_port(), items.read_port()
        head, tail = Signal.like(reader.addr, name="head"), Signal.like(writer.addr, name="tail")

        m.d.comb += [writer.en.eq(self.i.valid), writer.addr.eq(tail), writer.data.eq(self.i.p)]
        with m.If(self.i.valid):
            m.d.sync += tail.eq(tail + 1)

        moving = self.o.ready | ~self.o.valid
        m.d.comb += [reader.en.eq(moving), reader.addr.eq(head), self.o.p.eq(reader.data)]
        with m.If(moving):
            m.d.sync += self.o.valid.eq(head != tail)
            with m.If(head != tail):
                m.d.sync += head.eq(head + 1)
        return m


class SkidQueue(Queue):
    """Catches what is still in a pipeline when its output stalls.

    Ports: those of a `Queue`, and `go`.
    `go` falls for one cycle after each cycle in which `o` is stalled. If the pipeline starts work
    only while `go` is high, and delivers at most one item per `interval` such cycles, `pipeline`
    cycles after its last one, then the queue cannot overflow, and the stall costs no extra cycle.
    """

    def __init__(self, shape: ShapeLike, *, pipeline: int, interval: int, family: Family) -> None:
        super().__init__(shape, depth=skid_depth(pipeline, interval), family=family, go=Out(1))

    def elaborate(self, platform: object) -> Module:
        m = super().elaborate(platform)
        m.d.sync += self.go.eq(self.o.ready | ~self.o.valid)
        return m
