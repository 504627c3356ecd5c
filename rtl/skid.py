"""Back-pressure for a pipeline that cannot stall."""

from amaranth import Cat, Module, Mux, Shape, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import select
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


_BANK_BITS = 4
_LFSR_TAPS = {3: 1, 4: 2, 5: 2, 6: 4, 7: 5}
"""For each width, the bit that with the top one gives a sequence of every value but all ones."""


class QuickQueue(wiring.Component):
    """A `SkidQueue`, with the same parameters and ports, for the fastest clocks.

    It has no adder and no comparator: its pointers are LFSRs, and it counts its items in unary. Its
    RAM is in banks of 16 words, a LUT's worth, and the bank is chosen after their read registers.
    """

    latency = SkidQueue.latency

    def __init__(self, shape: ShapeLike, *, pipeline: int, interval: int, family: Family) -> None:
        self._most, self._family = (pipeline + self.latency) // interval + 1, family
        items = {
            "i": In(stream.Signature(shape, always_ready=True)),
            "o": Out(stream.Signature(shape)),
        }
        super().__init__({**items, "go": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = max(3, self._most.bit_length())
        head, tail, held = Signal(bits), Signal(bits), Signal(max(3, self._most + 1))
        # `held` hears of a pop a cycle late, so that `ready` need not reach all of its registers.
        has_one, popped = Signal(), Signal()
        moving = self.o.ready | ~self.o.valid
        push, pop = self.i.valid, moving & has_one

        size, read = (Shape.cast(self.i.p.shape()).width, 1 << min(bits, _BANK_BITS)), []
        for bank in range(1 << len(head[min(bits, _BANK_BITS) :])):
            m.submodules[f"bank{bank}"] = items = plain_memory(*size, self._family.ram_style(*size))
            writer, reader = items.write_port(), items.read_port()
            m.d.comb += [writer.addr.eq(tail), writer.data.eq(self.i.p), reader.addr.eq(head)]
            m.d.comb += [writer.en.eq(push & (tail >> _BANK_BITS == bank)), reader.en.eq(moving)]
            read.append(reader.data)
        was_head = Signal(bits, reset_less=True)
        m.d.comb += self.o.p.eq(select(was_head >> _BANK_BITS, read))

        for pointer, step in ((tail, push), (head, pop)):
            with m.If(step):
                m.d.sync += pointer.eq(Cat(~(pointer[-1] ^ pointer[_LFSR_TAPS[bits]]), pointer))
        with m.If(push ^ popped):
            m.d.sync += held.eq(Mux(push, Cat(1, held), held[1:]))
        with m.If(moving):
            m.d.sync += [self.o.valid.eq(has_one), was_head.eq(head)]
        has_two = Mux(popped, held[2], held[1])
        m.d.sync += [
            self.go.eq(moving),
            popped.eq(pop),
            has_one.eq(push | has_two | has_one & ~moving),
        ]
        return m
