"""What a design keeps in its board's flash: memories that a bitstream cannot hold, and what it learns."""

from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.pipeline import Counter, ceil_div, select
from hdloom.rtl.ports.flash import BLOCK_BYTES, PAGE_BYTES, Access, Flash
from hdloom.rtl.ports.spi import SPI
from hdloom.rtl.ram import LOAD

_KEY_BYTES = 3


class Run(NamedTuple):
    """So many words, for the `load` port from `address` on."""

    address: int
    words: int


@dataclass(frozen=True, kw_only=True)
class KeeperShape:
    """The flash holds the `fixed` runs from `start` on, and then two slots for the `kept` one.

    A slot is whole blocks: a page that starts with its seal, and then the words. The seal is the
    `key`, and a byte with the slot's generation and the complement of that.
    """

    start: int
    word_bytes: int
    fixed: tuple[Run, ...]
    kept: Run | None
    key: int
    """Tells this model's slots from any other's."""

    @property
    def places(self) -> list[int]:
        """Where each fixed run starts, and where the last ends."""
        sizes = [run.words * self.word_bytes for run in self.fixed]
        return [self.start + sum(sizes[:n]) for n in range(len(sizes) + 1)]

    @property
    def slot_blocks(self) -> int:
        return (
            ceil_div(PAGE_BYTES + self.kept.words * self.word_bytes, BLOCK_BYTES)
            if self.kept
            else 0
        )

    @property
    def slots(self) -> list[int]:
        """Where each starts, and where the second ends."""
        first = ceil_div(self.places[-1], BLOCK_BYTES)
        return [(first + n * self.slot_blocks) * BLOCK_BYTES for n in range(3)]


class Keeper(wiring.Component):
    """After a reset, copies the fixed runs and then the newest sealed slot from the flash to `load`.

    Words on `i` are a new state of the kept run. It erases the older slot, fills it, and seals it last.
    Erasing only sets bits and programming only clears them, so a seal that either has left half done
    is never taken for another. Whenever the power fails, then, one whole state is left.

    Ports: `busy` is low between jobs. `restored` says that a slot was copied, which `ignore` prevents.
    """

    def __init__(self, shape: KeeperShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "i": In(stream.Signature(8 * shape.word_bytes)),
                "load": Out(LOAD),
                "ignore": In(1),
                "restored": Out(1),
                "busy": Out(1, init=1),
                "pins": Out(SPI),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        m.submodules.flash = flash = Flash()
        wiring.connect(m, flash.pins, wiring.flipped(self.pins))
        moved, in_seal, next_run, next_block = Signal(), Signal(), Signal(), Signal()
        m.d.comb += moved.eq(flash.o.valid | flash.i.ready)

        runs = [*shape.fixed, *filter(None, [shape.kept])]
        run = Counter(m, len(runs), next_run, name="run")
        byte = Counter(m, shape.word_bytes, moved & ~in_seal, name="byte")
        word = Signal(range(max(each.words for each in runs) + 1))
        word_moved, last_word = moved & ~in_seal & byte.last, Signal()
        m.d.sync += last_word.eq(word == select(run.value, [each.words - 1 for each in runs]))
        with m.If(word_moved):
            m.d.sync += word.eq(Mux(last_word, 0, word + 1))
        with m.If(flash.o.valid):
            loaded = self.load.p.data[: 8 * shape.word_bytes]
            m.d.sync += loaded.eq(Cat(loaded[8:], flash.o.p))
            m.d.sync += self.load.p.address.eq(
                select(run.value, [each.address for each in runs]) | word
            )
        m.d.sync += self.load.valid.eq(word_moved & flash.o.valid)

        # `slot` and `generation` are those of the newest state, or of the one that is being saved.
        slot, generation, found = Signal(init=1), Signal(4), Signal()
        seal_byte = Counter(m, _KEY_BYTES + 1, moved & in_seal, name="seal_byte")
        seal = Cat(Const(shape.key, 8 * _KEY_BYTES), generation, ~generation)
        sealing = seal.word_select(seal_byte.value, 8)
        block = Counter(m, max(1, shape.slot_blocks), next_block, name="block")
        m.d.comb += flash.last.eq(Mux(in_seal, seal_byte.last, byte.last & last_word))

        def access(kind: int, address: Value | int) -> Value:
            """Ask for this, and give the signal that it is done."""
            command = flash.command
            m.d.comb += [
                command.valid.eq(1),
                command.p.access.eq(kind),
                command.p.address.eq(address),
            ]
            return command.ready

        in_slot = select(slot, shape.slots[:2])
        with m.FSM(init="seal 0" if shape.kept else "copy"):
            for n, then in enumerate(("seal 1", "copy") if shape.kept else ()):
                with m.State(f"seal {n}"):
                    spoilt, number = Signal(name=f"spoilt{n}"), flash.o.p[:4]
                    newer = ~found | (number == (generation + 1)[:4])
                    m.d.comb += in_seal.eq(1)
                    with m.If(moved & ~seal_byte.last & (flash.o.p != sealing)):
                        m.d.sync += spoilt.eq(1)
                    with m.If(
                        moved & seal_byte.last & ~spoilt & (flash.o.p[4:] == ~number) & newer
                    ):
                        m.d.sync += [found.eq(1), slot.eq(n), generation.eq(number)]
                    with m.If(access(Access.READ, shape.slots[n])):
                        m.d.sync += self.restored.eq(found & ~self.ignore)
                        m.next = then
            with m.State("copy"):
                is_kept = run.last & bool(shape.kept)
                source = Mux(is_kept, in_slot | PAGE_BYTES, select(run.value, shape.places))
                with m.If(is_kept & ~self.restored):
                    m.next = "idle"
                with m.Else(), m.If(access(Access.READ, source)):
                    m.d.comb += next_run.eq(~run.last)
                    with m.If(run.last):
                        m.next = "idle"
            with m.State("idle"):
                m.d.comb += self.busy.eq(self.i.valid)
                if shape.kept:
                    with m.If(self.i.valid):
                        m.d.sync += [slot.eq(~slot), generation.eq(generation + 1)]
                        m.next = "erase"
            if shape.kept:
                with (
                    m.State("erase"),
                    m.If(access(Access.ERASE, in_slot + block.value * BLOCK_BYTES)),
                ):
                    m.d.comb += next_block.eq(1)
                    with m.If(block.last):
                        m.next = "fill"
                with m.State("fill"):
                    m.d.comb += [
                        flash.i.valid.eq(self.i.valid),
                        flash.i.p.eq(self.i.p.word_select(byte.value, 8)),
                        self.i.ready.eq(word_moved),
                    ]
                    with m.If(access(Access.PROGRAM, in_slot | PAGE_BYTES)):
                        m.next = "seal"
                with m.State("seal"):
                    m.d.comb += [in_seal.eq(1), flash.i.valid.eq(1), flash.i.p.eq(sealing)]
                    with m.If(access(Access.PROGRAM, in_slot)):
                        m.next = "idle"
        return m
