"""Blocks joined one after another, as a whole core."""

from collections.abc import Mapping
from itertools import pairwise

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.ram import LOAD


def output_streams(block: wiring.Component, *, can_stall: bool) -> list[str]:
    """The names of a block's output streams: its results, or those that only show what it does."""
    return [
        name
        for name, member in block.signature.members.items()
        if member.flow == Out
        and member.is_signature
        and isinstance(member.signature, stream.Signature)
        and member.signature.always_ready != can_stall
    ]


def _other_outputs(block: wiring.Component) -> list[str]:
    names = output_streams(block, can_stall=False) + output_streams(block, can_stall=True)
    return [name for name in names if name != "o"]


class Chain(wiring.Component):
    """Passes each sample through its blocks in turn, with no gap between samples.

    Parameters: `blocks` are named, and each has streams `i` and `o`. `taps` names a port for any
    block whose output should be shown.
    Ports: `i` is the first block's, and `o` the last one's. Any other output of a block is the chain's too.
    `load` reaches every block's memories; use it only while no sample is in the chain.
    """

    def __init__(
        self,
        blocks: Mapping[str, wiring.Component],
        taps: Mapping[str, str],
        more_ports: Mapping[str, wiring.Member] | None = None,
    ) -> None:
        self._blocks, self._taps = blocks, taps
        first, last = next(iter(blocks.values())), next(reversed([*blocks.values()]))
        ports = {"i": first.signature.members["i"], "o": last.signature.members["o"]}
        for name, block in blocks.items():
            if name in taps:
                ports[taps[name]] = Out(stream.Signature(block.o.p.shape(), always_ready=True))
            ports |= {n: block.signature.members[n] for n in _other_outputs(block)}
        super().__init__({**ports, "load": In(LOAD), **(more_ports or {})})

    @property
    def latency(self) -> int:
        """Cycles from a lone sample's last word to its result."""
        return sum(block.latency for block in self._blocks.values())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        blocks = [*self._blocks.values()]
        wiring.connect(m, wiring.flipped(self.i), blocks[0].i)
        for before, after in pairwise(blocks):
            wiring.connect(m, before.o, after.i)
        for block in blocks:
            wiring.connect(m, wiring.flipped(self.load), block.load)
        wiring.connect(m, blocks[-1].o, wiring.flipped(self.o))
        self._add_blocks(m)
        return m

    def _add_blocks(self, m: Module) -> None:
        """Make the blocks submodules, and drive the outputs that show their work."""
        for name, block in self._blocks.items():
            m.submodules[name] = block
            for shown in _other_outputs(block):
                wiring.connect(m, getattr(block, shown), wiring.flipped(getattr(self, shown)))
        for name, port in self._taps.items():
            tap, source = getattr(self, port), self._blocks[name].o
            m.d.comb += [tap.valid.eq(source.valid & source.ready), tap.p.eq(source.p)]
