"""Sequences: permutation, n-grams and their majority. Twin: `golden.ngram`."""

from collections.abc import Mapping
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import Counter, Timeline, ceil_div, delay, index, require_positive, wire
from hdloom.rtl.ram import LOAD, Image, RamShape, plain_memory
from hdloom.rtl.reducer import without_padding
from hdloom.rtl.skid import SkidQueue
from hdloom.rtl.task_key import TaskKey

MIN_WORDS = 4
"""A word of state is back in its RAM this many cycles after it was read."""


@dataclass(frozen=True, kw_only=True)
class NGramShape:
    """A sample is up to `steps` vectors of `dim` bits, which pass `dims` bits per cycle."""

    dim: int
    dims: int
    n: int
    steps: int
    tasks: int = 1

    def __post_init__(self) -> None:
        require_positive(dim=self.dim, dims=self.dims, n=self.n, tasks=self.tasks)
        if self.n > self.steps:
            raise ValueError(f"{self.steps} steps are too few for n-grams of {self.n}")
        if self.words < MIN_WORDS:
            most = (self.dim - 1) // (MIN_WORDS - 1)
            raise ValueError(f"n-grams take at most {most} of {self.dim} dimensions at a time")

    @property
    def words(self) -> int:
        return ceil_div(self.dim, self.dims)

    @property
    def counter_bits(self) -> int:
        return (self.steps - self.n + 1).bit_length() + 1


def _circulate(m: Module, update: Signal, step: Timeline, words: int, family: Family) -> Value:
    """A vector of state. Its word is read at `step[0]`, and replaced by `update` at `step[3]`."""
    state = plain_memory(len(update), words, family.ram_style(len(update), words))
    m.submodules += state
    writer, reader = state.write_port(), state.read_port()
    m.d.comb += [
        reader.addr.eq(step[0].word),
        writer.en.eq(step[3].valid),
        writer.addr.eq(step[3].word),
        writer.data.eq(update),
    ]
    return reader.data


class NGramBundler(wiring.Component):
    """The majority of a sequence's n-grams, where `permute` rotates one place upwards.

        product[k] = step ^ permute(the last step's product[k - 1]),  gram = product[n]

    Ports: `i` takes `dims` bits of a step per word. Every word has the sample's `task`, and says
    whether this step is its `last`. The last may be `blank`, and then adds no n-gram. `o` gives
    `dims` bits of the majority per word, with ties going to 1 in the odd dimensions.
    Latency: 6 cycles. Throughput: 1 word per cycle.
    """

    pipeline = 4
    latency = pipeline + SkidQueue.latency

    def __init__(self, shape: NGramShape, *, family: Family = GENERIC) -> None:
        self._shape, self._family = shape, family
        word = {"bits": shape.dims, "task": index(shape.tasks)}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({**word, "last": 1, "blank": 1}))),
                "o": Out(stream.Signature(data.StructLayout(word))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        m.submodules.queue = queue = SkidQueue(
            self.o.p.shape(), pipeline=self.pipeline, interval=1, family=self._family
        )
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        flags = dict.fromkeys(["valid", "last_word", "first_step", "last_step", "counts"], 1)
        fields = {"word": range(shape.words), "task": index(shape.tasks)}
        step = Signal(data.StructLayout(flags | fields))
        word, seen = Counter(m, shape.words, step.valid, name="word"), Signal(shape.n)
        with m.If(step.valid & word.last):
            m.d.sync += seen.eq(Mux(self.i.p.last, 0, Cat(1, seen)))  # Steps so far, in unary.
        m.d.comb += [
            self.i.ready.eq(queue.go),
            step.valid.eq(self.i.valid & self.i.ready),
            step.last_word.eq(word.last),
            step.first_step.eq(~seen[0]),
            step.last_step.eq(self.i.p.last),
            step.counts.eq(Cat(1, seen)[shape.n - 1] & ~self.i.p.blank),
            step.word.eq(word.value),
            step.task.eq(self.i.p.task),
        ]
        at = Timeline(m, step, name="step")
        votes = self._vote(m, at.later(1), self._bind(m, at, self.i.p.bits))
        done = at[self.pipeline]
        m.d.comb += [
            queue.i.valid.eq(done.valid & done.last_step),
            queue.i.p.bits.eq(without_padding(m, votes, shape.dim, done.last_word)),
            queue.i.p.task.eq(done.task),
        ]
        return m

    def _bind(self, m: Module, at: Timeline, bits: Value) -> Value:
        """A word of the n-gram, three cycles after that of its newest step."""
        shape, dims = self._shape, self._shape.dims
        products = [bits := delay(m, bits, 2, name="bits")]
        if shape.n > 1:
            kept = Signal(dims * (shape.n - 1), reset_less=True)
            earlier = delay(m, _circulate(m, kept, at, shape.words, self._family), name="earlier")
            for k in range(shape.n - 1):
                # The bit that rotates in is the top of the word below, or of the whole vector.
                old, below = earlier.word_select(k, dims), Signal(name="below", reset_less=True)
                with m.If(at[2].valid):
                    top = products[k][(shape.dim - 1) % dims]
                    m.d.sync += below.eq(Mux(at[2].last_word, top, old[-1]))
                products.append(wire(m, bits ^ Cat(below, old[:-1]), name="product"))
            m.d.sync += kept.eq(Cat(products[:-1]))
        return delay(m, products[-1], name="gram")

    def _vote(self, m: Module, at: Timeline, gram: Value) -> Value:
        """Count ones up and zeros down. `gram` is due at `at[2]`, and the signs a cycle later."""
        shape = self._shape
        counters = Signal(data.ArrayLayout(shape.counter_bits, shape.dims), reset_less=True)
        stored = _circulate(m, counters.as_value(), at, shape.words, self._family)
        counts = at[2].counts
        for lane, counter in enumerate(counters):
            even = Const(lane % 2 == 0) ^ (at[1].word[0] if shape.dims % 2 else 0)
            start, so_far = even.replicate(len(counter)), stored.word_select(lane, len(counter))
            old = Mux(at[1].first_step, start, so_far)
            change = Cat(counts, counts & ~gram[lane]).as_signed()
            m.d.sync += counter.eq(delay(m, old, name="old_count") + change)
        return Cat(~counter[-1] for counter in counters)


@dataclass(frozen=True)
class CharacterShape:
    """A step of a sequence that is a number of `bits` bits. Its vector takes `cycles` to make."""

    bits: int
    cycles: int

    @property
    def memories(self) -> dict[str, RamShape]:
        return {}


@dataclass(frozen=True)
class SequenceShape:
    """The n-grams, and what makes the vector of each step: a record encoder, or a symbol."""

    grams: NGramShape
    step: EncoderShape | CharacterShape

    @property
    def cycles(self) -> int:
        """From one sample to the next, if no symbol is blank. A blank takes one cycle."""
        return self.grams.steps * self.step.cycles

    @property
    def memories(self) -> dict[str, RamShape]:
        return self.step.memories

    def latency(self, family: Family) -> int:
        """Cycles from a lone sample's last word in to its last word out, at most."""
        step = self.step
        if isinstance(step, CharacterShape):
            return step.cycles + TaskKey.latency + NGramBundler.latency
        return 2 * step.cycles + step.latency(family) + NGramBundler.latency  # Two rows may wait.


class SequenceEncoder(wiring.Component):
    """Turns `steps` rows of levels, or `steps` symbols, into the majority of their n-grams.

    Ports: as for `Encoder`. Each row starts on a new word of `i`. A symbol is one word, and its
    vector is the task key of the same number. The symbol 0 is blank, and is skipped.
    Throughput: one sample per `shape.cycles`.
    """

    def __init__(
        self, shape: SequenceShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._shape, self._bundler = shape, NGramBundler(shape.grams, family=family)
        if isinstance(shape.step, CharacterShape):
            self._source = TaskKey(
                dim=shape.grams.dim, lanes=shape.grams.dims, tasks=1 << shape.step.bits
            )
            beat = data.StructLayout({"levels": shape.step.bits, "task": index(shape.grams.tasks)})
        else:
            self._source = Encoder(shape.step, images=images, family=family)
            beat = self._source.i.p.shape()
        super().__init__(
            {
                "i": In(stream.Signature(beat)),
                "o": self._bundler.signature.members["o"],
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.source = source = self._source
        m.submodules.bundler = bundler = self._bundler
        wiring.connect(m, bundler.o, wiring.flipped(self.o))
        m.d.comb += [
            bundler.i.valid.eq(source.o.valid),
            bundler.i.p.bits.eq(source.o.p.bits),
            source.o.ready.eq(bundler.i.ready),
        ]
        if isinstance(source, Encoder):
            self._from_rows(m, source, bundler.i.p)
        else:
            self._from_symbols(m, source, bundler.i.p)
        return m

    def _from_rows(self, m: Module, encoder: Encoder, word: data.View) -> None:
        grams, moved = self._shape.grams, encoder.o.valid & encoder.o.ready
        wiring.connect(m, wiring.flipped(self.i), encoder.i)
        wiring.connect(m, wiring.flipped(self.load), encoder.load)
        row_done = moved & Counter(m, grams.words, moved, name="word").last
        m.d.comb += [
            word.last.eq(Counter(m, grams.steps, row_done, name="row").last),
            word.task.eq(encoder.o.p.task),
        ]

    def _from_symbols(self, m: Module, key: TaskKey, word: data.View) -> None:
        """Hold each symbol while its vector is made. Only the last blank needs a pass."""
        grams, moved = self._shape.grams, key.i.valid & key.i.ready
        position = Counter(m, grams.steps, self.i.valid & self.i.ready, name="position")
        last, task = Signal(reset_less=True), Signal.like(word.task, reset_less=True)
        symbol_done = key.i.ready & Counter(m, grams.words, moved, name="word").last
        m.d.comb += self.i.ready.eq(symbol_done | ~key.i.valid)
        with m.If(self.i.ready):
            m.d.sync += [
                key.i.valid.eq(self.i.valid & (self.i.p.levels.any() | position.last)),
                key.i.p.task.eq(self.i.p.levels),
                last.eq(position.last),
                task.eq(self.i.p.task),
            ]
        flags = Signal.like(Cat(task, last, 0), reset_less=True)
        with m.If(key.i.ready):
            m.d.sync += flags.eq(Cat(task, last, key.i.p.task == 0))
        m.d.comb += Cat(word.task, word.last, word.blank).eq(flags)
