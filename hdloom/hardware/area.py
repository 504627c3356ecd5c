"""What the building blocks take on a chip. Block RAMs are counted; the rest is fitted to builds."""

from collections.abc import Iterator
from functools import cache

from hdloom.boards.toolchain import Costs, Resources, Toolchain
from hdloom.rtl.compressor import Heights, kernel_heights, plan_tree
from hdloom.rtl.ice40 import SPRAM_DEPTH, SPRAM_WIDTH
from hdloom.rtl.pipeline import ceil_div, index
from hdloom.rtl.ports.link import ring_depth
from hdloom.rtl.ram import RamShape
from hdloom.rtl.replay import ReplayShape
from hdloom.rtl.skid import skid_depth


def logic(chip: Toolchain, *, luts: float = 0, ffs: float = 0, paired: float = 0) -> Resources:
    """Lone LUTs, lone registers, and LUTs that feed a register."""
    return Resources(luts=round(luts + paired + ffs * chip.costs.register), ffs=round(ffs + paired))


def adder(chip: Toolchain, bits: int) -> Resources:
    """An adder or a counter, with its register."""
    return logic(chip, paired=bits, luts=chip.costs.adder)


def index_bits(count: int) -> int:
    """The width of a number below `count`."""
    return index(count)[-1].bit_length()


def _chain_ends(chip: Toolchain, cells: int) -> float:
    """The cells that carry chains, of about 14 useful ones each, lose to their ends."""
    return chip.costs.chain_end * ceil_div(cells, 14)


@cache
def tree(chip: Toolchain, heights: Heights) -> Resources:
    """A compressor tree: its adders, and the registers that only carry a bit along."""
    bits, used = sum(heights), Resources()
    for number, level in enumerate(plan_tree(heights, chip.family), start=1):
        made = sum((len(adder.takes) + 1) * count for adder, count in level.items())
        bits += made - sum(sum(adder.takes) * count for adder, count in level.items())
        if number % chip.family.levels_per_stage:
            used = used.plus(logic(chip, luts=made))
        else:
            ends = _chain_ends(chip, made)
            used = used.plus(logic(chip, paired=made, ffs=bits - made, luts=ends))
    return used


@cache
def kernel(chip: Toolchain, width: int) -> Resources:
    """An XOR/popcount kernel."""
    heights = kernel_heights(width)
    extra = _chain_ends(chip, 2 * heights[1]) + chip.costs.difference * 2 * heights[1]
    return tree(chip, heights).plus(logic(chip, paired=sum(heights), luts=extra))


def _tilings(costs: Costs, width: int, depth: int) -> Iterator[tuple[float, int, int]]:
    """Cost, block RAMs and slices. Yosys cuts a deep memory into slices, and lays those side by side."""
    for bits, words in costs.ram_shapes:
        down, byte = ceil_div(depth, words), min(costs.ram_byte, bits)
        count = ceil_div(down * ceil_div(width, byte) * byte, bits)
        yield count * costs.ram + ((down - 1) * width + down * (down > 1)) / 2, count, down


@cache
def memory(chip: Toolchain, width: int, depth: int, style: str | None = None) -> Resources:
    """A bare memory, in block RAM, distributed RAM or registers."""
    style = style or chip.family.ram_style(width, depth)
    if style == "block":
        _, count, down = min(_tilings(chip.costs, width, depth))
        return Resources(brams=count).plus(logic(chip, luts=(down - 1) * (0.8 * width + 2)))
    if style == "distributed":
        down = ceil_div(depth, 16)
        return logic(
            chip,
            luts=6 * ceil_div(width, 4) * down,
            paired=width * (down > 1),
            ffs=width * (down == 1),
        )
    return logic(chip, ffs=width * (depth + 1), luts=0.75 * width * (depth - 1) + depth)


@cache
def ram(chip: Toolchain, shape: RamShape) -> Resources:
    """A model memory, with its address counter, its output register and its write port."""
    style, address = chip.family.ram_style(shape.width, shape.depth), shape.depth.bit_length()
    absorbed = chip.costs.ram_has_register and style == "block"
    ports = logic(chip, ffs=0 if absorbed else shape.width, paired=len(shape.columns), luts=8)
    if not shape.spram:
        return ports.plus(
            adder(chip, address), *(memory(chip, w, shape.depth, style) for w in shape.columns)
        )
    across = sum(ceil_div(width, SPRAM_WIDTH) for width in shape.columns)
    count = across * ceil_div(shape.depth, SPRAM_DEPTH)
    too_deep = 1000 * (shape.depth > SPRAM_DEPTH)  # They are not stacked in depth.
    return ports.plus(
        adder(chip, address),
        logic(chip, luts=address * len(shape.columns)),
        Resources(sprams=count + too_deep),
    )


@cache
def replay(chip: Toolchain, shape: ReplayShape) -> Resources:
    """A `Replay` buffer."""
    width, slots = shape.lanes * shape.element_bits, ceil_div(shape.lanes, shape.beat)
    counts = (shape.beats, shape.words, shape.passes, shape.words if shape.buffered else 1)
    counters = sum(1.4 * count.bit_length() + 5 for count in counts if count > 1)
    absorbed = (
        shape.buffered
        and chip.costs.ram_has_register
        and chip.family.ram_style(*shape.buffer) == "block"
    )
    registers = (2 - absorbed) * width + shape.beat * shape.element_bits + slots
    control = logic(chip, ffs=registers + 10 * shape.buffered, paired=slots + counters, luts=12)
    return control.plus(memory(chip, *shape.buffer)) if shape.buffered else control


def queue(chip: Toolchain, width: int, pipeline: int, interval: int, unread: int = 0) -> Resources:
    """A `SkidQueue`, and the flags that travel down the pipeline to it. Yosys drops `unread` bits."""
    depth = skid_depth(pipeline, interval)
    control = logic(chip, paired=2 * depth.bit_length() + 2, luts=6, ffs=4 * pipeline)
    return control.plus(memory(chip, width - unread, depth, chip.family.ram_style(width, depth)))


def link(chip: Toolchain, beat_bits: int, beats: int) -> Resources:
    """Everything between the pins and a core."""
    depth = ring_depth(beats * ceil_div(beat_bits, 8))
    fixed = logic(chip, luts=chip.costs.link, paired=270, ffs=170 + max(32, beat_bits))
    return fixed.plus(memory(chip, 9, depth))
