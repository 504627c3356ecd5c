"""The head of a pipeline: it collects a vector, then plays it once for each pass."""

from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import Counter, ceil_div, delay, index, require_positive
from hdloom.rtl.ram import plain_memory


@dataclass(frozen=True, kw_only=True)
class ReplayShape:
    """A vector of `size` elements arrives `beat` at a time, and leaves `lanes` at a time."""

    size: int
    element_bits: int = 1
    beat: int
    lanes: int
    passes: int

    def __post_init__(self) -> None:
        require_positive(size=self.size, beat=self.beat, lanes=self.lanes, passes=self.passes)
        if not self.beat <= self.lanes <= self.size:
            raise ValueError(
                f"a beat of {self.beat} and {self.lanes} lanes do not suit a vector of {self.size}: "
                "each must be no larger than the next"
            )
        if self.lanes < self.size and self.lanes % self.beat:
            raise ValueError(f"{self.lanes} lanes are not a whole number of beats of {self.beat}")

    @property
    def beats(self) -> int:
        return ceil_div(self.size, self.beat)

    @property
    def words(self) -> int:
        return ceil_div(self.size, self.lanes)

    @property
    def cycles(self) -> int:
        """Cycles from one vector to the next, at full rate."""
        return max(self.beats, self.words * self.passes)

    @property
    def buffered(self) -> bool:
        """Whether it takes a RAM. One word, or one pass, needs only a register."""
        return self.words > 1 and self.passes > 1

    @property
    def buffer(self) -> tuple[int, int]:
        """Width and depth of that RAM, which has two banks."""
        return self.lanes * self.element_bits, 2 << (self.words - 1).bit_length()

    @property
    def tail(self) -> int:
        """Cycles from a lone vector's last beat to its last `step`."""
        if self.passes > 1:
            return self.words * self.passes
        return 1

    @property
    def latency(self) -> int:
        """Cycles from a `step` to its `word`."""
        return 3 if self.buffered else 2


class Replay(wiring.Component):
    """Collects the next vector from `i` while it plays this one, so that none leaves a gap.

    On each cycle with `go` high and a word to play, `step` describes that word, which appears on
    `word` after `shape.latency` cycles. Elements past the end of the vector are zero. Every data
    register runs a cycle behind the handshake, so that its enable comes straight from a flip-flop.
    """

    def __init__(self, shape: ReplayShape, *, tags: int, family: Family) -> None:
        self._shape, self._family = shape, family
        beat = data.StructLayout({"data": shape.beat * shape.element_bits, "tag": index(tags)})
        flags = dict.fromkeys(["valid", "first_word", "last_word", "first_pass", "last_pass"], 1)
        super().__init__(
            {
                "i": In(stream.Signature(beat)),
                "go": In(1),
                "step": Out(data.StructLayout({**flags, "tag": index(tags)})),
                "word": Out(shape.lanes * shape.element_bits),
            }
        )

    def feed(self, m: Module, source: stream.Interface) -> None:
        """Take beats from a stream whose fields are the data and perhaps the tag, by any names."""
        m.d.comb += [
            self.i.valid.eq(source.valid),
            self.i.p.eq(source.p.as_value()),
            source.ready.eq(self.i.ready),
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, step = self._shape, self.step
        word = Counter(m, shape.words, step.valid, name="word_out")
        passes = Counter(m, shape.passes, step.valid & word.last, name="pass")
        m.d.comb += [
            step.first_word.eq(word.first),
            step.last_word.eq(word.last),
            step.first_pass.eq(passes.first),
            step.last_pass.eq(passes.last),
        ]
        gathered, word_done, vector_done = self._gather(m)
        if shape.buffered:
            self._play_from_ram(m, gathered, word_done, vector_done, word)
        else:
            self._play_from_register(m, gathered, word_done)
        return m

    def _gather(self, m: Module) -> tuple[Signal, Value, Value]:
        """Join beats into a word, which is whole two cycles after its `word_done`."""
        shape, accepted = self._shape, self.i.valid & self.i.ready
        beat = Counter(m, shape.beats, accepted, name="beat")
        beat_bits, width = len(self.i.p.data), len(self.word)
        arrived = delay(m, self.i.p.data, name="arrived")
        gathered = Signal(width, reset_less=True)

        slots = ceil_div(width, beat_bits)
        ends_word = beat.last
        if shape.words > 1:
            ends_word |= Counter(m, slots, accepted, restart=beat.last, name="beat_in_word").last

        # A slot keeps loading for as long as it is selected, so the last thing it loads is its
        # beat. Between words the first is selected, and holds off until there is room.
        slot, was_last = Signal(slots, init=1), delay(m, beat.last, name="was_last")
        with m.If(delay(m, accepted, name="accepted", reset=True)):
            m.d.sync += slot.eq(slot.rotate_left(1))
            if shape.beats % slots:
                with m.If(was_last):
                    m.d.sync += slot.eq(1)
        loading = Cat(slot[0] & delay(m, self.i.ready, name="was_ready"), slot[1:])
        for n, start in enumerate(range(0, width, beat_bits)):
            with m.If(loading[n]):
                m.d.sync += gathered[start : start + beat_bits].eq(arrived)
        if used := shape.size % shape.lanes * shape.element_bits:
            with m.If(delay(m, accepted & beat.last, name="padding")):
                m.d.sync += gathered[used:].eq(0)
        return gathered, accepted & ends_word, accepted & beat.last

    def _play_from_register(self, m: Module, gathered: Signal, word_done: Value) -> None:
        step, full = self.step, Signal()
        taken = step.valid & step.first_pass
        m.d.comb += step.valid.eq(self.go & (full | ~step.first_pass))
        if self._shape.beats < self._shape.passes:  # The input has a cycle to spare.
            m.d.comb += self.i.ready.eq(~full)
        else:
            m.d.comb += self.i.ready.eq(~full | self.go & step.first_pass)
        m.d.sync += full.eq(word_done | full & ~taken)

        tag, playing_tag = (Signal.like(step.tag, reset_less=True) for _ in range(2))
        m.d.comb += step.tag.eq(Mux(step.first_pass, tag, playing_tag))
        m.d.sync += playing_tag.eq(step.tag)
        with m.If(self.i.ready):
            m.d.sync += tag.eq(self.i.p.tag)

        playing = Signal.like(gathered, reset_less=True)
        with m.If(delay(m, step.first_pass, name="copy") if self._shape.passes > 1 else 1):
            m.d.sync += playing.eq(gathered)
        m.d.comb += self.word.eq(playing)

    def _play_from_ram(
        self, m: Module, gathered: Signal, word_done: Value, vector_done: Value, word_out: Counter
    ) -> None:
        shape, step = self._shape, self.step
        style = self._family.ram_style(*shape.buffer)
        m.submodules.banks = banks = plain_memory(*shape.buffer, style)
        writer, reader = banks.write_port(), banks.read_port()
        bank_in, bank_out = Signal(), Signal()
        word_in = Counter(m, shape.words, word_done, name="word_in")
        m.d.comb += [
            writer.en.eq(delay(m, word_done, 2, name="write")),
            writer.addr.eq(delay(m, Cat(word_in.value, bank_in), 2, name="write_address")),
            writer.data.eq(gathered),
            reader.addr.eq(delay(m, Cat(word_out.value, bank_out), name="read_address")),
            self.word.eq(delay(m, reader.data, name="read_data")),
        ]

        one_full, both_full = Signal(), Signal()
        played = step.valid & step.last_word & step.last_pass
        m.d.comb += [step.valid.eq(self.go & one_full), self.i.ready.eq(~both_full)]
        m.d.sync += [bank_in.eq(bank_in ^ vector_done), bank_out.eq(bank_out ^ played)]
        with m.If(vector_done & ~played):
            m.d.sync += [one_full.eq(1), both_full.eq(one_full)]
        with m.Elif(played & ~vector_done):
            m.d.sync += [one_full.eq(both_full), both_full.eq(0)]

        tags = Signal(data.ArrayLayout(len(step.tag), 2), reset_less=True)
        with m.If(self.i.ready):
            m.d.sync += tags[bank_in].eq(self.i.p.tag)
        m.d.comb += step.tag.eq(tags[bank_out])
