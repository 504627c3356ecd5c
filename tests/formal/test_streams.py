"""Every stream block holds its output under stall, and neither loses nor invents a result."""

import pytest
from amaranth import Assert, Module, Signal, Value
from amaranth.lib import data, stream, wiring

from hdloom.rtl import skid
from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.bundler import Bundler, BundlerShape
from hdloom.rtl.codebook import Codebook, CodebookShape, Similarity, SymbolShape
from hdloom.rtl.encoder import Encoder, EncoderShape
from hdloom.rtl.front_end import FrontEnd
from hdloom.rtl.hamming import HammingDistance
from hdloom.rtl.ngram import CharacterShape, NGramShape, SequenceEncoder, SequenceShape
from hdloom.rtl.phasor import Bind, Midpoint
from hdloom.rtl.phasor_network import LayerShape, PhasorLayer
from hdloom.rtl.pipeline import Counter, delay
from hdloom.rtl.ports.whole_samples import WholeSamples
from hdloom.rtl.projector import Projector, ProjectorShape
from hdloom.rtl.raw.quantiser import Quantiser, QuantiserShape
from hdloom.rtl.raw.window import Window
from hdloom.rtl.raw.words import Gain, Gather
from hdloom.rtl.task_key import TaskKey
from hdloom.rtl.unknown import RailShape, RejectingClassifier, UnknownShape
from hdloom.rtl.wired_classifier import WiredClassifier, WiredShape
from hdloom.rtl.wired_encoder import Comparison, Lut, WiredEncoder, WiredEncoderShape, Wiring

pytestmark = pytest.mark.slow

PATIENCE = 31
PHASES = {"bits": 2, "table_bits": 2}


def encoder(lanes):
    shape = EncoderShape(features=2, segments=(2, 0), id_seed=1, beat=1, lanes=lanes, dims=1)
    return Encoder(shape, images={})


def memory():
    return AssociativeMemory(
        SearchShape(dim=2, rows=2, tasks=2, beat=1, lanes=2, parallel=1), images={}
    )


def projector():
    sizes = {"scale_bits": 1, "turn_bits": 2, "bits": 2, "beat": 1, "lanes": 1}
    return Projector(ProjectorShape(inputs=2, dim=2, seed=1, **sizes), images={})


def sequences():
    return SequenceEncoder(
        SequenceShape(NGramShape(dim=4, dims=1, n=2, steps=2), CharacterShape(1, 4)), images={}
    )


WIRING = Wiring(
    features=2,
    level_bits=1,
    luts=(Lut(0x6996, (Comparison(0, 0),) * 4), Lut(0xAAAA, (Comparison(1, 0),) * 4)),
)


def wired(beat, depth):
    return WiredClassifier(
        WiredShape(wiring=WIRING, row_counts=(2,), beat=beat, depth=depth, radix=2)
    )


def rejecting():
    core, rails = wired(2, 99), RailShape(top=1, rows=1, row_length=2, beat=2)
    shape = UnknownShape(
        match=core.o.p.shape(),
        rows=2,
        absent=2,
        most=3,
        weighs_lead=False,
        prototypes=None,
        rails=rails,
    )
    return RejectingClassifier({"classifier": core}, {}, shape, in_flight=2, images={})


class Tally:
    """The least arithmetic. No front end's own has a say in its handshakes."""

    rows, phases, feature, constants = 2, 2, range(2), ({"bit": 0}, {"bit": 1})
    constant = state = data.StructLayout({"bit": 1})

    def update(self, m, turn, new):
        m.d.comb += new.bit.eq(turn.old.bit ^ turn.constants.bit ^ turn.readings[0][0])
        return new.bit


BLOCKS = {
    # How to make it, and a sample's words in and out.
    "hamming": (lambda: HammingDistance(dim=3, lanes=3), 1, 1),
    "task-key": (lambda: TaskKey(dim=4, lanes=2, tasks=2), 1, 1),
    "encoder-from-ram": (lambda: encoder(1), 2, 2),
    "encoder-from-register": (lambda: encoder(2), 2, 2),
    "memory": (memory, 2, 1),
    "sequences": (sequences, 2, 4),
    "wired": (lambda: wired(2, 1), 1, 1),
    "wired-gathering": (lambda: wired(1, 2), 2, 1),
    "wired-unpipelined": (lambda: wired(2, 99), 1, 1),
    "wired-encoder": (lambda: WiredEncoder(WiredEncoderShape(wiring=WIRING, beat=1, dims=1)), 2, 2),
    "unknown": (rejecting, 1, 1),
    "front-end": (lambda: FrontEnd(Tally(), channels=2), 2, 2),
    "gain": (lambda: Gain([1, -2], [0, 1]), 1, 1),
    "gather": (lambda: Gather(1, beat=2, row=2), 2, 1),
    "window": (lambda: Window(1, size=3, hop=2), 2, 3),
    "quantiser": (
        lambda: Quantiser(QuantiserShape(values=range(2), kept=(True, True), levels=2), images={}),
        1,
        1,
    ),
    "bind": (lambda: Bind(bits=2, lanes=1), 1, 1),
    "midpoint": (lambda: Midpoint(bits=3, lanes=1), 1, 1),
    "bundler": (lambda: Bundler(BundlerShape(inputs=3, lanes=1, **PHASES)), 3, 1),
    "similarity": (lambda: Similarity(SymbolShape(dim=2, lanes=1, **PHASES)), 2, 1),
    "codebook": (
        lambda: Codebook(CodebookShape(dim=2, rows=2, beat=1, lanes=1, **PHASES), images={}),
        2,
        1,
    ),
    "layer": (
        lambda: PhasorLayer(
            LayerShape(inputs=2, outputs=2, lanes=1, weight_bits=2, name="w", number=0, **PHASES),
            images={},
        ),
        2,
        2,
    ),
    "projector": (projector, 2, 2),
}


def sabotaged(m, o, fault, trigger):
    """The stream `o`, with one fault whenever `trigger` is high."""
    seen = stream.Signature(o.p.shape()).create()
    wiring.connect(m, o, wiring.flipped(seen))
    was_valid = delay(m, seen.valid, name="was_valid")
    with m.If(trigger):
        if fault == "changes":
            m.d.comb += seen.p.eq(~Value.cast(o.p))
        elif fault == "loses":
            with m.If(~was_valid):
                m.d.comb += [o.ready.eq(1), seen.valid.eq(0)]
        elif fault == "invents":
            m.d.comb += o.ready.eq(0)
    return seen


def is_steady(m, i, o, words_in, words_out):
    before = delay(m, Value.cast(o.p), name="before")
    with m.If(delay(m, o.valid & ~o.ready, name="stalled", reset=True)):
        m.d.sync += Assert(o.valid & (Value.cast(o.p) == before))


def keeps_count(m, i, o, words_in, words_out):
    """No result comes unless one is owed. One that is owed comes soon, and so does room for input."""
    taken, given = i.valid & i.ready, o.valid & o.ready
    sample_in = taken & Counter(m, words_in, taken, name="in").last
    sample_out = given & Counter(m, words_out, given, name="out").last
    owed, waited = Signal(5), Signal(range(PATIENCE + 1))
    m.d.sync += [owed.eq(owed + sample_in - sample_out), waited.eq(0)]
    with m.If(o.valid):
        m.d.sync += Assert(owed != 0)
    with m.Elif((owed != 0) | i.valid & ~i.ready):
        m.d.sync += [Assert(waited != PATIENCE), waited.eq(waited + 1)]


def watched(name, claim, fault=None):
    """A block under a claim, and all of its inputs."""
    m, trigger, (make, *words) = Module(), Signal(), BLOCKS[name]
    m.submodules.block = block = make()
    claim(m, block.i, o := sabotaged(m, block.o, fault, trigger), *words)
    load = [block.load.valid, block.load.p.as_value()] if hasattr(block, "load") else []
    return m, block.i.valid, Value.cast(block.i.p), o.ready, trigger, *load


@pytest.mark.parametrize("name", BLOCKS)
def test_holds_its_output_under_stall(holds, name):
    assert holds(*watched(name, is_steady))
    assert not holds(*watched(name, is_steady, "changes"))


@pytest.mark.parametrize("name", BLOCKS)
def test_neither_loses_nor_invents(holds, name):
    assert holds(*watched(name, keeps_count), by="reach")
    fault = ["loses", "invents"][list(BLOCKS).index(name) % 2]
    assert not holds(*watched(name, keeps_count, fault), by="reach")


def test_a_queue_that_is_too_short_is_found(holds, monkeypatch):
    depth = skid.skid_depth
    monkeypatch.setattr(skid, "skid_depth", lambda *sizes: depth(*sizes) // 2)
    assert not holds(*watched("memory", keeps_count), by="reach")


@pytest.mark.parametrize("beats", [3, 4])
def test_each_frame_becomes_one_sample_of_three_words(holds, beats):
    m = Module()
    m.submodules.block = block = WholeSamples(bits=1, beats=beats, tasks=3, depth=2)
    taken, given, begun = block.i.valid & block.i.ready, block.o.valid & block.o.ready, Signal()
    word = Counter(m, 3, given, name="word")
    with m.If(taken):
        m.d.sync += begun.eq(~block.i.p.last)
    m.d.sync += Assert((taken & ~begun) == (given & word.first))
    inputs = block.i.valid, block.i.p.as_value(), block.o.ready, block.bad.ready
    assert holds(m, *inputs) == (beats == 3)
