"""The fusion of the blocks that are present. Twin: `golden.bridge`."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.bundler import BundlerShape, bundle
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.phasor_network import Mode, phase_stream
from hdloom.rtl.pipeline import Counter, Timeline, delay
from hdloom.rtl.skid import Queue, SkidQueue


class Fuser(wiring.Component):
    """Takes a symbol of `dim` phases from each of `shape.inputs` blocks in turn, and gives their bundle.

    The symbols wait in queues for the last. A block whose bit of `absent` is high has the weight 0.
    Throughput: 1 word per cycle.
    """

    def __init__(self, shape: BundlerShape, *, dim: int, family: Family = GENERIC) -> None:
        self._shape, self._dim, self._family = shape, dim, family
        super().__init__(
            {"i": In(phase_stream(shape.bits, shape.inputs)), "o": Out(phase_stream(shape.bits))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, family, taken = self._shape, self._family, self.i.valid & self.i.ready
        done = 1 + shape.pipeline(family)
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=done, interval=1, family=family
        )
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        word = Counter(m, self._dim, taken, name="word")
        block = Counter(m, shape.inputs, taken & word.last, name="block")
        step = Signal(data.StructLayout({"valid": 1, "first_word": 1, "mode": Mode}))
        m.d.comb += [
            self.i.ready.eq(queue.go),
            step.valid.eq(taken & block.last),
            step.first_word.eq(1),
            step.mode.eq(self.i.p.mode),
        ]
        phases = []
        for n in range(shape.inputs - 1):
            waiting = Queue(shape.bits, depth=1 << self._dim.bit_length(), family=family)
            m.submodules[f"waiting{n}"] = waiting
            m.d.comb += [
                waiting.i.valid.eq(taken & (block.value == n)),
                waiting.i.p.eq(self.i.p.phase),
                waiting.o.ready.eq(step.valid),
            ]
            phases.append(waiting.o.p)

        at = Timeline(m, step, name="step")
        held = delay(m, Cat(*phases, self.i.p.phase), name="phases")
        weights = Cat(Cat(~bit, Const(0, 1)) for bit in delay(m, self.i.p.absent, 2, name="absent"))
        cordic = bundle(m, shape, at.later(1), held, weights, family)
        m.d.comb += [
            queue.i.valid.eq(at[done].valid),
            queue.i.p.phase.eq(cordic.phase),
            queue.i.p.mode.eq(at[done].mode),
        ]
        return m
