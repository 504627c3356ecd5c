"""What the building blocks take on a chip. Block RAMs are counted; the rest is fitted to builds."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from hdloom.boards.toolchain import Resources
from hdloom.rtl.compressor import Heights, kernel_heights, plan_tree
from hdloom.rtl.family import Family
from hdloom.rtl.ice40 import SPRAM_DEPTH, SPRAM_WIDTH
from hdloom.rtl.link import ring_depth
from hdloom.rtl.pipeline import parts
from hdloom.rtl.ram import RamShape
from hdloom.rtl.replay import ReplayShape
from hdloom.rtl.skid import skid_depth


class _BlockRam(NamedTuple):
    shapes: list[tuple[int, int]]
    byte: int
    """The fewest bits that can be written alone."""
    cost: int
    """What Yosys counts for one, against a half for each bit of a multiplexer."""


_BLOCK_RAMS = {
    "ecp5": _BlockRam([(1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512)], 9, 128),
    "ice40": _BlockRam([(2, 2048), (4, 1024), (8, 512), (16, 256)], 1, 64),
}


def logic(family: Family, *, luts: float = 0, ffs: float = 0, paired: float = 0) -> Resources:
    """Lone LUTs, lone registers, and LUTs that feed a register. On iCE40 each takes a cell."""
    cells = luts + paired + (ffs if family.name == "ice40" else 0)
    return Resources(luts=round(cells), ffs=round(ffs + paired))


def adder(family: Family, bits: int) -> Resources:
    """An adder or a counter, with its register."""
    return logic(family, paired=bits, luts=3 if family.name == "ecp5" else 1)


def _chain_ends(family: Family, cells: int) -> float:
    """Each ECP5 carry chain, of about 14 useful cells, loses one or two more to its end."""
    return 1.6 * parts(cells, 14) * (family.name == "ecp5")


@cache
def tree(family: Family, heights: Heights) -> Resources:
    """A compressor tree: its adders, and the registers that only carry a bit along."""
    bits, used = sum(heights), Resources()
    for number, level in enumerate(plan_tree(heights, family.adder_span), start=1):
        made = sum((len(adder.takes) + 1) * count for adder, count in level.items())
        bits += made - sum(sum(adder.takes) * count for adder, count in level.items())
        if number % family.levels_per_stage:
            used = used.plus(logic(family, luts=made))
        else:
            ends = _chain_ends(family, made)
            used = used.plus(logic(family, paired=made, ffs=bits - made, luts=ends))
    return used


@cache
def kernel(family: Family, width: int) -> Resources:
    heights = kernel_heights(width)
    extra = _chain_ends(family, 2 * heights[1]) if family.name == "ecp5" else 2 * heights[1]
    return tree(family, heights).plus(logic(family, paired=sum(heights), luts=extra))


def _tilings(ram: _BlockRam, width: int, depth: int) -> Iterator[tuple[float, int, int]]:
    """Cost, block RAMs and slices. Yosys cuts a deep memory into slices, and lays those side by side."""
    for bits, words in ram.shapes:
        down, byte = parts(depth, words), min(ram.byte, bits)
        count = parts(down * parts(width, byte) * byte, bits)
        yield count * ram.cost + ((down - 1) * width + down * (down > 1)) / 2, count, down


@cache
def memory(family: Family, width: int, depth: int, style: str | None = None) -> Resources:
    style = style or family.ram_style(width, depth)
    if style == "block":
        _, count, down = min(_tilings(_BLOCK_RAMS[family.name], width, depth))
        return Resources(brams=count).plus(logic(family, luts=(down - 1) * (0.8 * width + 2)))
    if style == "distributed":
        down = parts(depth, 16)
        return logic(
            family,
            luts=6 * parts(width, 4) * down,
            paired=width * (down > 1),
            ffs=width * (down == 1),
        )
    return logic(family, ffs=width * (depth + 1), luts=0.75 * width * (depth - 1) + depth)


@cache
def ram(family: Family, shape: RamShape) -> Resources:
    """A model memory, with its address counter, its output register and its write port."""
    style, address = family.ram_style(shape.width, shape.depth), shape.depth.bit_length()
    absorbed = family.name == "ecp5" and style == "block"
    ports = logic(family, ffs=0 if absorbed else shape.width, paired=len(shape.columns), luts=8)
    if not shape.spram:
        return ports.plus(
            adder(family, address), *(memory(family, w, shape.depth, style) for w in shape.columns)
        )
    across = sum(parts(width, SPRAM_WIDTH) for width in shape.columns)
    count = across * parts(shape.depth, SPRAM_DEPTH)
    too_deep = 1000 * (shape.depth > SPRAM_DEPTH)  # They are not stacked in depth.
    return ports.plus(
        adder(family, address),
        logic(family, luts=address * len(shape.columns)),
        Resources(sprams=count + too_deep),
    )


@cache
def replay(family: Family, shape: ReplayShape) -> Resources:
    width, slots = shape.lanes * shape.element_bits, parts(shape.lanes, shape.beat)
    counts = (shape.beats, shape.words, shape.passes, shape.words if shape.buffered else 1)
    counters = sum(1.4 * count.bit_length() + 5 for count in counts if count > 1)
    absorbed = (
        shape.buffered and family.name == "ecp5" and family.ram_style(*shape.buffer) == "block"
    )
    registers = (2 - absorbed) * width + shape.beat * shape.element_bits + slots
    control = logic(family, ffs=registers + 10 * shape.buffered, paired=slots + counters, luts=12)
    return control.plus(memory(family, *shape.buffer)) if shape.buffered else control


def queue(family: Family, width: int, pipeline: int, interval: int, unread: int = 0) -> Resources:
    """A `SkidQueue`, and the flags that travel down the pipeline to it. Yosys drops `unread` bits."""
    depth = skid_depth(pipeline, interval)
    control = logic(family, paired=2 * depth.bit_length() + 2, luts=6, ffs=4 * pipeline)
    return control.plus(memory(family, width - unread, depth, family.ram_style(width, depth)))


def link(family: Family, beat_bits: int, beats: int) -> Resources:
    """Everything between the pins and a core."""
    depth = ring_depth(beats * parts(beat_bits, 8))
    fixed = logic(
        family, luts=400 if family.name == "ecp5" else 330, paired=270, ffs=170 + max(32, beat_bits)
    )
    return fixed.plus(memory(family, 9, depth))
