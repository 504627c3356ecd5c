"""Keeps a core in step when the frames that reach it are too short or too long."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import Counter, index


class WholeSamples(wiring.Component):
    """Makes exactly one sample of `beats` words from each frame, by padding or by dropping words.

    Ports: `i` has `last` on a frame's last word. `bad` gives a bit for each sample, which is high if
    its frame had the wrong length, or a last word that was `spoilt` or had an unknown task. Up to
    `depth` of those wait to be taken. `between` is high when no frame has begun.
    """

    def __init__(self, *, bits: int, beats: int, tasks: int, depth: int) -> None:
        self._beats, self._tasks, self._depth = beats, tasks, depth
        word = {"data": bits, "task": index(tasks)}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({**word, "last": 1, "spoilt": 1}))),
                "o": Out(stream.Signature(data.StructLayout(word))),
                "bad": Out(stream.Signature(1)),
                "between": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.verdicts = verdicts = fifo.SyncFIFO(width=1, depth=self._depth)
        wiring.connect(m, verdicts.r_stream, wiring.flipped(self.bad))

        word, moved = self.i.p, self.o.valid & self.o.ready
        beat = Counter(m, self._beats, moved, name="beat")
        padding, dropping, known = Signal(), Signal(), word.task < self._tasks
        m.d.comb += [
            self.o.valid.eq((padding | self.i.valid & ~dropping) & verdicts.w_rdy),
            self.o.p.eq(Mux(padding, 0, Cat(word.data, Mux(known, word.task, 0)))),
            self.i.ready.eq(dropping | ~padding & self.o.ready & verdicts.w_rdy),
            verdicts.w_en.eq(moved & beat.last),
            verdicts.w_data.eq(padding | ~word.last | word.spoilt | ~known),
            self.between.eq(beat.first & ~dropping),
        ]
        with m.If(moved):
            m.d.sync += [
                padding.eq(~beat.last & (padding | word.last)),
                dropping.eq(beat.last & ~padding & ~word.last),
            ]
        with m.Elif(self.i.valid & word.last):
            m.d.sync += dropping.eq(0)
        return m
