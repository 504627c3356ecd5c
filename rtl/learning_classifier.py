"""The classifier core with a learner beside its associative memory."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In

from hdloom.rtl.associative_memory import AssociativeMemory
from hdloom.rtl.chain import Chain
from hdloom.rtl.learner import Learner, Operation
from hdloom.rtl.pipeline import Counter, delay


class LearningClassifier(Chain):
    """An encoder and an associative memory, whose input words also carry a `learner`'s command.

    Samples to classify flow as in any `Chain`. Any other waits until the core is empty, has the core
    to itself, and is answered on `report`. Every command needs a sample, even one that ignores it.
    Parameters: a sample is `beats` words of the encoder's input.
    """

    def __init__(
        self, encoder: wiring.Component, search: AssociativeMemory, learner: Learner, *, beats: int
    ) -> None:
        self._learner, self._beats = learner, beats
        beat = {"levels": len(encoder.i.p.levels), **learner.command.shape().members}
        ports = {
            "i": In(stream.Signature(data.StructLayout(beat))),
            "report": learner.signature.members["report"],
        }
        super().__init__({"encoder": encoder, "search": search}, {"encoder": "query"}, ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        encoder, search = self._blocks.values()
        wiring.connect(m, search.o, wiring.flipped(self.o))
        self._add_blocks(m)
        m.submodules.learner = learner = self._learner
        wiring.connect(m, learner.report, wiring.flipped(self.report))

        loading = delay(m, self.load.valid | learner.writes.valid, name="loading", reset=True)
        loaded = delay(m, Mux(self.load.valid, self.load.p, learner.writes.p), name="loaded")
        for part in (encoder, search, learner):
            m.d.comb += [part.load.valid.eq(loading), part.load.p.eq(loaded)]

        # Samples that have begun and have not been answered. No pipeline here holds 128.
        accepted = self.i.valid & self.i.ready
        beat = Counter(m, self._beats, accepted, name="beat")
        teaching, unanswered = Signal(), Signal(8)
        started = delay(m, accepted & beat.first & ~teaching, name="started", reset=True)
        answered = delay(m, self.o.valid & self.o.ready, name="answered", reset=True)
        m.d.sync += unanswered.eq(unanswered + started - answered)

        lesson, admitted = self.i.p.operation != Operation.CLASSIFY, Signal()
        empty = (unanswered == 0) & ~started
        with m.If(self.i.valid & beat.first & lesson & empty & ~teaching):
            m.d.sync += [teaching.eq(1), admitted.eq(1)]
        with m.If(~teaching):
            m.d.sync += learner.command.eq(self.i.p.as_value()[len(self.i.p.levels) :])
        with m.If(accepted):
            m.d.sync += admitted.eq(0)
        with m.If(self.report.valid & self.report.ready & self.report.p.last):
            m.d.sync += teaching.eq(0)

        passes = ~beat.first | admitted | ~teaching & ~lesson
        m.d.comb += [
            encoder.i.valid.eq(self.i.valid & passes),
            encoder.i.p.eq(self.i.p.as_value()),
            self.i.ready.eq(encoder.i.ready & passes),
            search.i.valid.eq(encoder.o.valid & ~teaching),
            search.i.p.eq(encoder.o.p),
            learner.i.valid.eq(encoder.o.valid & teaching),
            learner.i.p.eq(encoder.o.p.bits),
            encoder.o.ready.eq(Mux(teaching, learner.i.ready, search.i.ready)),
        ]
        return m
