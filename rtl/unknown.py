"""A classifier that can answer "unknown". Twin: `golden.heads.Unknown`."""

from collections.abc import Mapping
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import Out

from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.chain import Chain
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, ceil_div, wire
from hdloom.rtl.ram import Image, RamBank, RamShape


@dataclass(frozen=True, kw_only=True)
class RailShape:
    """A sample has rows of `row_length` levels, `beat` to a word. Levels 0 and `top` are rails."""

    top: int
    rows: int
    row_length: int
    beat: int


@dataclass(frozen=True, kw_only=True)
class UnknownShape:
    """What the head adds to a classifier of `rows` rows, whose result is `match`."""

    match: data.StructLayout
    rows: int
    absent: int
    """One more than the greatest distance in `match`."""
    most: int
    """The novelty of a sample with a level on a rail."""
    weighs_lead: bool
    prototypes: SearchShape | None
    """The search of a second memory, which holds typical queries."""
    rails: RailShape | None

    @property
    def cycles(self) -> int:
        return self.prototypes.cycles if self.prototypes else 1

    @property
    def memories(self) -> dict[str, RamShape]:
        limit = {"limit": RamShape(8, self.most.bit_length(), 1)}
        return (self.prototypes.memories if self.prototypes else {}) | limit

    @property
    def result(self) -> data.StructLayout:
        return data.StructLayout(
            {**self.match.members, "row": range(self.rows + 1), "novelty": range(self.most + 1)}
        )

    def latency(self, family: Family) -> int:
        """The most cycles that it adds: for a queue, two steps of arithmetic, and the second search."""
        return 3 + (self.prototypes.latency(family) if self.prototypes else 0)


class RejectingClassifier(Chain):
    """A `Chain` whose result also has a `novelty`. Above a limit, `row` is one past the last row.

        i ─▶ encoder ─▶ search ───────────▶ queue ─▶ novelty ─▶ > limit ─▶ o
        │            └▶ search of prototypes ─▶ queue ─┤
        └▶ a level on a rail? ────────────▶ queue ─────┘

    Parameters: each queue holds `in_flight` results. Ports: `load` also writes the prototypes and
    the limit.
    """

    def __init__(
        self,
        blocks: Mapping[str, wiring.Component],
        taps: Mapping[str, str],
        shape: UnknownShape,
        *,
        in_flight: int,
        images: Mapping[str, Image],
        family: Family = GENERIC,
    ) -> None:
        self._shape, self._in_flight, self._images, self._family = shape, in_flight, images, family
        super().__init__(blocks, taps, {"o": Out(stream.Signature(shape.result))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, blocks = self._shape, [*self._blocks.values()]
        self._add_blocks(m)
        sources = {"match": blocks[-1].o}
        if shape.prototypes:
            m.submodules.prototypes = second = AssociativeMemory(
                shape.prototypes, images=self._images, family=self._family
            )
            _fork(m, blocks[0].o, blocks[1].i, second.i)
            sources["nearest"], blocks = second.o, [*blocks, second]
        if shape.rails:
            sources["railed"] = self._watch_rails(m, shape.rails, blocks[0].i)
        else:
            wiring.connect(m, wiring.flipped(self.i), blocks[0].i)
        for block in blocks:
            wiring.connect(m, wiring.flipped(self.load), block.load)
        self._judge(m, {name: self._queued(m, name, each) for name, each in sources.items()})
        return m

    def _queued(self, m: Module, name: str, source: stream.Interface) -> stream.Interface:
        """The same stream, after a queue that lets it run ahead of the others."""
        queue = fifo.SyncFIFO(width=len(Value.cast(source.p)), depth=self._in_flight)
        m.submodules[f"{name}_queue"] = queue
        out = source.signature.create(path=(name,))
        m.d.comb += [
            queue.w_en.eq(source.valid),
            queue.w_data.eq(source.p),
            source.ready.eq(queue.w_rdy),
        ]
        m.d.comb += [out.valid.eq(queue.r_rdy), out.p.eq(queue.r_data), queue.r_en.eq(out.ready)]
        return out

    def _watch_rails(
        self, m: Module, rails: RailShape, onward: stream.Interface
    ) -> stream.Interface:
        """Pass `i` on, and give a bit for each sample: whether any of its levels was on a rail."""
        flags, accepted = stream.Signature(1).create(path=("flag",)), self.i.valid & self.i.ready
        word = Counter(m, ceil_div(rails.row_length, rails.beat), accepted, name="word")
        row = Counter(m, rails.rows, accepted & word.last, name="row")
        levels = [self.i.p.levels.word_select(n, rails.top.bit_length()) for n in range(rails.beat)]
        railed = wire(m, Cat(level.matches(0, rails.top) for level in levels), name="railed")
        in_last_word, earlier = (rails.row_length - 1) % rails.beat + 1, Signal()
        m.d.comb += [
            onward.valid.eq(self.i.valid & flags.ready),
            onward.p.eq(self.i.p),
            self.i.ready.eq(onward.ready & flags.ready),
            flags.valid.eq(accepted & word.last & row.last),
            flags.p.eq(earlier | Mux(word.last, railed[:in_last_word], railed).any()),
        ]
        with m.If(accepted):
            m.d.sync += earlier.eq(flags.p & ~flags.valid)
        return flags

    def _judge(self, m: Module, sources: Mapping[str, stream.Interface]) -> None:
        shape, match = self._shape, sources["match"].p
        rams = RamBank(m, {"limit": shape.memories["limit"]}, self._images, self.load, self._family)
        novelty = sources.get("nearest", sources["match"]).p.distance
        if shape.weighs_lead:
            novelty = novelty + shape.absent - match.runner_up + match.distance
        if "railed" in sources:
            novelty = Mux(sources["railed"].p, shape.most, novelty)

        moving, present = (
            self.o.ready | ~self.o.valid,
            Cat(each.valid for each in sources.values()).all(),
        )
        m.d.comb += [each.ready.eq(moving & present) for each in sources.values()]
        summed, judged = (
            Signal(shape.result, reset_less=True, name=name) for name in ("summed", "judged")
        )
        is_summed, unknown = Signal(), summed.novelty > rams.read("limit", Const(0))
        with m.If(moving):
            m.d.sync += [summed[name].eq(match[name]) for name in shape.match.members]
            m.d.sync += [summed.novelty.eq(novelty), is_summed.eq(present)]
            m.d.sync += [judged.eq(summed), self.o.valid.eq(is_summed)]
            m.d.sync += judged.row.eq(Mux(unknown, shape.rows, summed.row))
        m.d.comb += self.o.p.eq(judged)


def _fork(m: Module, source: stream.Interface, *sinks: stream.Interface) -> None:
    """Give each word to all of the sinks in the same cycle. None may wait for `valid` to be ready."""
    m.d.comb += source.ready.eq(Cat(sink.ready for sink in sinks).all())
    for sink in sinks:
        m.d.comb += [sink.valid.eq(source.valid & source.ready), sink.p.eq(source.p.as_value())]
