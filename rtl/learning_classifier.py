"""The classifier core with a learner beside its associative memory."""

from collections.abc import Mapping

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In

from hdloom.rtl.associative_memory import AssociativeMemory
from hdloom.rtl.classifier import ClassifierShape, classifier_ports, show_results
from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.learner import Learner, LearnerShape, Operation
from hdloom.rtl.pipeline import Counter, delay
from hdloom.rtl.ram import Image


class LearningClassifier(wiring.Component):
    """A `Classifier` whose input words also carry a `LearnerShape.command`.

    Samples to classify flow as before. Any other waits until the core is empty, has the core to
    itself, and is answered on `report`. COMMIT and READ need a sample too, whose levels they ignore.
    """

    def __init__(
        self,
        shape: ClassifierShape[EncoderShape],
        *,
        images: Mapping[str, Image],
        family: Family = GENERIC,
    ) -> None:
        self._shape, learning = shape, LearnerShape(shape.search)
        self._encoder = Encoder(shape.encoder, images=images, family=family)
        self._search = AssociativeMemory(shape.search, images=images, family=family)
        self._learner = Learner(learning, images=images, family=family)
        beat = data.StructLayout(
            {"levels": len(self._encoder.i.p.levels), **learning.command.members}
        )
        super().__init__(
            {
                **classifier_ports(self._encoder, self._search),
                "i": In(stream.Signature(beat)),
                "report": self._learner.signature.members["report"],
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.encoder = encoder = self._encoder
        m.submodules.search = search = self._search
        m.submodules.learner = learner = self._learner
        show_results(m, self, encoder, search)
        wiring.connect(m, learner.report, wiring.flipped(self.report))

        loading = delay(m, self.load.valid | learner.writes.valid, name="loading", reset=True)
        loaded = delay(m, Mux(self.load.valid, self.load.p, learner.writes.p), name="loaded")
        for part in (encoder, search, learner):
            m.d.comb += [part.load.valid.eq(loading), part.load.p.eq(loaded)]

        # Samples that have begun and have not been answered. No pipeline here holds 128.
        accepted = self.i.valid & self.i.ready
        beat = Counter(m, self._shape.encoder.replay.beats, accepted, name="beat")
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
