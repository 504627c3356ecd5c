"""The Bridge core. Twin: `golden.bridge`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hdloom.rtl.bundler import Bundler, BundlerShape
from hdloom.rtl.codebook import Codebook, CodebookShape
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.fuser import Fuser
from hdloom.rtl.phasor import Midpoint
from hdloom.rtl.phasor_network import LayerShape, Mode, PhasorNetwork, phase_stream
from hdloom.rtl.pipeline import Counter, ceil_div, require_positive
from hdloom.rtl.ram import LOAD, Image, RamShape
from hdloom.rtl.skid import SkidQueue


@dataclass(frozen=True, kw_only=True)
class BridgeShape:
    """A Bridge core's sizes and folding, and so the layout of its memories."""

    dim: int
    hidden: int
    rows: int
    blocks: int
    """How many it has. All but the label's are `sources`."""
    bits: int
    table_bits: int
    weight_bits: int
    lanes: int
    """Weights that a forward layer takes per cycle. A reverse one takes a source's share of that."""
    search_lanes: int
    spram: tuple[str, ...] = ()
    """Which weights are in SPRAM: the `forward` ones, or all `weights`."""

    def __post_init__(self) -> None:
        require_positive(hidden=self.hidden, rows=self.rows)
        if not 2 <= self.blocks <= self.dim:
            raise ValueError(f"blocks must be from 2 to dim ({self.dim}), not {self.blocks}")

    @property
    def sources(self) -> int:
        """How many symbols a sample has."""
        return self.blocks - 1

    @cached_property
    def layers(self) -> list[LayerShape]:
        sizes = (self.dim, self.hidden), (self.hidden, self.dim)
        networks = ("forward", self.sources), ("reverse", 1)
        return [
            LayerShape(
                inputs=inputs,
                outputs=outputs,
                sources=sources,
                lanes=min(ceil_div(self.lanes * sources, self.sources), inputs),
                bits=self.bits,
                table_bits=self.table_bits,
                weight_bits=self.weight_bits,
                name=f"{name}{number % 2 + 1}",
                number=number,
                spram=name in self.spram or "weights" in self.spram,
            )
            for number, ((name, sources), (inputs, outputs)) in enumerate(product(networks, sizes))
        ]

    @cached_property
    def codebook(self) -> CodebookShape:
        return CodebookShape(
            dim=self.dim,
            rows=self.rows,
            beat=1,
            lanes=self.search_lanes,
            bits=self.bits,
            table_bits=self.table_bits,
        )

    def _exact_table_bits(self, inputs: int) -> int:
        """Wide enough to keep a bundle within 1 LSB."""
        return self.bits + 2 + (inputs - 1).bit_length()

    @property
    def fuser(self) -> BundlerShape:
        """For the forward networks' results, if there are several."""
        count, table_bits = self.sources, self._exact_table_bits(self.sources)
        return BundlerShape(
            inputs=count, lanes=count, bits=self.bits, table_bits=table_bits, weight_bits=2
        )

    @property
    def bundler(self) -> BundlerShape:
        """For `Mode.FUSE` with more than two blocks."""
        table_bits = self._exact_table_bits(self.blocks)
        return BundlerShape(inputs=self.blocks, lanes=1, bits=self.bits, table_bits=table_bits)

    @property
    def cycles(self) -> int:
        """Cycles from one classification to the next, at full rate."""
        layers = (layer.sources * layer.replay.cycles for layer in self.layers)
        return max(self.codebook.replay.cycles, *layers)

    def latency(self, family: Family) -> int:
        """Cycles to a lone sample's result, from when its last phase is offered at full rate."""
        slowest = max(layer.replay.cycles for layer in self.layers[:2])
        waiting = (self.sources - 1) * (slowest - self.dim)
        fusing = 1 + self.fuser.pipeline(family) + SkidQueue.latency if self.sources > 1 else 0
        networks = sum(layer.latency(family) for layer in self.layers) + 2 * PhasorNetwork.binding
        return waiting + networks + fusing + self.codebook.latency(family)

    @property
    def memories(self) -> dict[str, RamShape]:
        return {layer.name: layer.weights for layer in self.layers} | self.codebook.memories

    def images(
        self, weights: Sequence[NDArray[np.integer]], codes: NDArray[np.integer]
    ) -> dict[str, Image]:
        """Memory contents, from the weights of the four layers and the label codebook."""
        layers = {layer.name: layer.image(w) for layer, w in zip(self.layers, weights, strict=True)}
        return layers | self.codebook.images(codes)


def symbol_layout(bits: int) -> data.StructLayout:
    return data.StructLayout({"phase": bits, "cancelled": 1, "last": 1})


class SymbolOutput(wiring.Component):
    """Gives out a generated symbol as it is, or bundles each run of `blocks` phases into one."""

    def __init__(self, shape: BridgeShape, *, family: Family) -> None:
        self._shape, self._family = shape, family
        super().__init__(
            {
                "i": In(phase_stream(shape.bits)),
                "o": Out(stream.Signature(symbol_layout(shape.bits))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, fusing = self._shape, self.i.p.mode == Mode.FUSE
        part = Signal()
        ready, fused = self._bundler(m, part)
        word = Counter(m, shape.dim, self.i.valid & self.i.ready, name="word")
        result = Counter(m, shape.dim // shape.blocks, fused.valid & fused.ready, name="result")
        left_over = shape.dim % shape.blocks
        spare = word.value >= shape.dim - left_over if left_over else 0

        # The next symbol waits until the last bundle has left, which keeps results in order.
        bundling = Signal()
        with m.If(fused.valid & fused.ready & result.last):
            m.d.sync += bundling.eq(0)
        with m.If(part & ready & word.first):
            m.d.sync += bundling.eq(1)
        with m.If(~(bundling & word.first)):
            with m.If(fusing):
                m.d.comb += [part.eq(self.i.valid & (spare == 0)), self.i.ready.eq(ready)]
            with m.Else():
                m.d.comb += [self.o.valid.eq(self.i.valid), self.i.ready.eq(self.o.ready)]
        m.d.comb += [self.o.p.eq(Cat(self.i.p.phase, 0, word.last)), fused.ready.eq(self.o.ready)]
        with m.If(bundling):
            m.d.comb += [self.o.valid.eq(fused.valid), self.o.p.eq(Cat(fused.p, result.last))]
        return m

    def _bundler(self, m: Module, valid: Signal) -> tuple[Signal, stream.Interface]:
        """The `ready` for a phase on `i`, and the stream of bundles."""
        shape, phase = self._shape, self.i.p.phase
        if shape.blocks == 2:
            m.submodules.bundler = bundler = Midpoint(bits=shape.bits, lanes=1)
            second, held = Signal(), Signal.like(phase, reset_less=True)
            with m.If(valid & bundler.i.ready):
                m.d.sync += [second.eq(~second), held.eq(phase)]
            m.d.comb += [bundler.i.valid.eq(valid & second), bundler.i.p.eq(Cat(held, phase))]
        else:
            m.submodules.bundler = bundler = Bundler(shape.bundler, family=self._family)
            m.d.comb += [bundler.i.valid.eq(valid), bundler.i.p.eq(phase)]
        return bundler.i.ready, bundler.o


class Bridge(wiring.Component):
    """Forward networks, their fusion, a reverse network, and then what the sample's `mode` asks for.

        CLASSIFY  `o` gives the row of the codebook that is nearest to the result.
        GENERATE  `symbol` gives the result itself, with `last` high on its last phase.
        FUSE      the networks are skipped, and `symbol` gives one bundle per `blocks` phases.

    Ports: `i` takes `dim` phases for each source in turn, one per word, even if it is `absent`.
    `forward`, `reverse` and `distances` show the fused symbol and what the later stages give. `load`
    writes the weights and the codebook, while no symbol is in the core.
    Throughput: one sample per `shape.cycles`.
    """

    def __init__(
        self, shape: BridgeShape, *, images: Mapping[str, Image], family: Family = GENERIC
    ) -> None:
        self._forward = PhasorNetwork(*shape.layers[:2], images=images, family=family)
        self._fuser = (
            Fuser(shape.fuser, dim=shape.dim, family=family) if shape.sources > 1 else None
        )
        self._reverse = PhasorNetwork(*shape.layers[2:], images=images, family=family)
        self._codebook = Codebook(shape.codebook, images=images, family=family)
        self._output = SymbolOutput(shape, family=family)
        shown = Out(stream.Signature(data.StructLayout({"phase": shape.bits}), always_ready=True))
        super().__init__(
            {
                "i": self._forward.signature.members["i"],
                "o": self._codebook.signature.members["o"],
                "symbol": self._output.signature.members["o"],
                "forward": shown,
                "reverse": shown,
                "distances": self._codebook.signature.members["distances"],
                "load": In(LOAD),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.forward = forward = self._forward
        m.submodules.reverse = reverse = self._reverse
        m.submodules.codebook = codebook = self._codebook
        m.submodules.output = output = self._output
        for part in (forward, reverse, codebook):
            wiring.connect(m, wiring.flipped(self.load), part.load)
        wiring.connect(m, wiring.flipped(self.i), forward.i)
        fused = forward.o
        if self._fuser:
            m.submodules.fuser = fuser = self._fuser
            wiring.connect(m, forward.o, fuser.i)
            fused = fuser.o
        wiring.connect(m, fused, reverse.i)
        wiring.connect(m, codebook.o, wiring.flipped(self.o))
        wiring.connect(m, codebook.distances, wiring.flipped(self.distances))
        wiring.connect(m, output.o, wiring.flipped(self.symbol))
        for shown, source in ((self.forward, fused), (self.reverse, reverse.o)):
            m.d.comb += [shown.valid.eq(source.valid & source.ready), shown.p.eq(source.p.phase)]

        m.d.comb += [codebook.i.p.eq(reverse.o.p.phase), output.i.p.eq(reverse.o.p)]
        with m.If(reverse.o.p.mode == Mode.CLASSIFY):
            m.d.comb += [codebook.i.valid.eq(reverse.o.valid), reverse.o.ready.eq(codebook.i.ready)]
        with m.Else():
            m.d.comb += [output.i.valid.eq(reverse.o.valid), reverse.o.ready.eq(output.i.ready)]
        return m
