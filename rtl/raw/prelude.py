"""The steps from readings to levels, joined into one block that goes before a core."""

from collections.abc import Mapping
from itertools import pairwise

from amaranth import Cat, Module, Shape
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.front_end import READING
from hdloom.rtl.pipeline import Counter
from hdloom.rtl.ram import LOAD
from hdloom.rtl.raw.quantiser import Quantiser
from hdloom.rtl.raw.words import Gather


class Prelude(wiring.Component):
    """Turns each sample of `words` readings into the levels that a core takes.

        i ─▶ `steps`, such as a window and a front end ─▶ quantiser ─▶ gather ─▶ o
        └──────────────────────────── command ───────────────────────────────────┘

    Parameters: it holds up to `in_flight` samples.

    Ports: `i` takes a `reading`: one signed 16-bit number, or with no `steps` perhaps several. The
    `command` fields of a sample's first word go out with all of its levels. `features` shows what the
    quantiser takes, and `load` writes its cut points.
    """

    def __init__(
        self,
        steps: Mapping[str, wiring.Component],
        quantiser: Quantiser,
        gather: Gather,
        *,
        words: int,
        reading: Shape = READING,
        in_flight: int,
        command: data.StructLayout,
    ) -> None:
        self._steps, self._words = {**steps, "quantiser": quantiser, "gather": gather}, words
        self._in_flight = in_flight
        feature = data.StructLayout({"value": quantiser.i.p.shape()})
        inward = data.StructLayout({"reading": reading, **command.members})
        outward = data.StructLayout({"levels": len(gather.o.p), **command.members})
        super().__init__(
            {
                "i": In(stream.Signature(inward)),
                "o": Out(stream.Signature(outward)),
                "features": Out(stream.Signature(feature, always_ready=True)),
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, step in self._steps.items():
            m.submodules[name] = step
        *_, quantiser, gather = steps = [*self._steps.values()]
        for before, after in pairwise(steps):
            _join(m, before.o, after.i)
        wiring.connect(m, wiring.flipped(self.load), quantiser.load)

        command = self.i.p.as_value()[len(self.i.p.reading) :]
        m.submodules.commands = commands = fifo.SyncFIFO(width=len(command), depth=self._in_flight)
        word = Counter(m, self._words, self.i.valid & self.i.ready, name="word")
        room = commands.w_rdy | ~word.first
        m.d.comb += [
            steps[0].i.valid.eq(self.i.valid & room),
            steps[0].i.p.eq(self.i.p.reading),
            self.i.ready.eq(steps[0].i.ready & room),
            commands.w_en.eq(self.i.valid & self.i.ready & word.first),
            commands.w_data.eq(command),
            commands.r_en.eq(self.o.valid & self.o.ready & gather.last),
            self.o.valid.eq(gather.o.valid),
            self.o.p.eq(Cat(gather.o.p, commands.r_data)),
            gather.o.ready.eq(self.o.ready),
            self.features.valid.eq(quantiser.i.valid & quantiser.i.ready),
            self.features.p.eq(quantiser.i.p),
        ]
        return m


def _join(m: Module, source: stream.Interface, sink: stream.Interface) -> None:
    """Connect streams of one number, which either side may have wrapped in a layout."""
    number = source.p
    if isinstance(number, data.View):
        [(name, _)] = number.shape()
        number = number[name]
    m.d.comb += [sink.valid.eq(source.valid), sink.p.eq(number), source.ready.eq(sink.ready)]
