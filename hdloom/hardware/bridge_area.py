"""What a Bridge core takes on a chip."""

from functools import cache

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.hardware import area
from hdloom.rtl.bridge import BridgeShape
from hdloom.rtl.bundler import BundlerShape
from hdloom.rtl.codebook import CodebookShape
from hdloom.rtl.lfsr import DEGREE
from hdloom.rtl.phasor_network import LayerShape, residual_depth
from hdloom.rtl.projector import ProjectorShape


def bridge_area(shape: BridgeShape, chip: Toolchain) -> Resources:
    networks = zip(shape.layers[::2], shape.layers[1::2], strict=True)
    output = area.logic(chip, luts=40 + 4 * shape.bits, paired=25 + 2 * shape.bits)
    return output.plus(
        *(_residual_area(first, second, chip) for first, second in networks),
        *(_layer_area(layer, chip) for layer in shape.layers),
        _codebook_area(shape.codebook, chip),
        *[_fuser_area(shape, chip), _bundler_area(shape.bundler, chip)]
        if shape.sources > 1
        else [],
    )


def projector_area(shape: ProjectorShape, chip: Toolchain) -> Resources:
    pipeline, tag = shape.pipeline(chip.family), area.index_bits(shape.tasks)
    return area.replay(chip, shape.replay).plus(
        area.kernel(chip, shape.lanes),
        area.adder(chip, shape.inputs.bit_length()),
        area.ram(chip, shape.memories["lines"]),
        area.tree(chip, shape.heights),
        area.logic(chip, paired=max(shape.lanes, DEGREE) + sum(shape.heights), ffs=tag * pipeline),
        area.queue(chip, shape.bits + tag, pipeline, shape.replay.words),
    )


def _residual_area(first: LayerShape, second: LayerShape, chip: Toolchain) -> Resources:
    queue = area.memory(chip, first.bits, residual_depth(first, second, chip.family))
    return queue.plus(area.logic(chip, luts=60, paired=70))


def _fuser_area(shape: BridgeShape, chip: Toolchain) -> Resources:
    address = shape.dim.bit_length()
    waiting = area.memory(chip, shape.bits, 1 << address).plus(area.logic(chip, paired=3 * address))
    return _bundler_area(shape.fuser, chip).plus(
        *[waiting] * (shape.sources - 1),
        area.logic(chip, paired=address + 10, ffs=shape.sources * (shape.bits + 2)),
        area.queue(chip, shape.bits + 2, shape.fuser.pipeline(chip.family), 1),
    )


def _tables_area(chip: Toolchain, count: int, bits: int, table_bits: int) -> Resources:
    if bits > 6:
        return Resources().plus(*[area.memory(chip, table_bits, 1 << bits, "block")] * count)
    return area.logic(
        chip, paired=count * table_bits, luts=count * table_bits * {5: 1.5, 6: 3}.get(bits, 0)
    )


def _bundler_area(shape: BundlerShape, chip: Toolchain) -> Resources:
    total, steps = shape.largest.bit_length() + 1, shape.bits + 2
    gates = sum(shape.heights)
    products = area.logic(chip, **{"paired" if chip.family.product_latency else "luts": gates})
    half = area.tree(chip, shape.heights).plus(
        products, area.adder(chip, total), area.logic(chip, luts=total)
    )
    wide = total + shape.guard_bits
    cordic = area.logic(
        chip, paired=(2 * wide - steps / 2) * (steps - 1) + 8 * steps, luts=1.2 * wide * steps
    )
    return cordic.plus(
        half, half, _tables_area(chip, 2 * shape.lanes, shape.bits, shape.table_bits)
    )


@cache
def _layer_area(shape: LayerShape, chip: Toolchain) -> Resources:
    pipeline = shape.replay.latency + shape.pipeline(chip.family)
    return _bundler_area(shape, chip).plus(
        area.replay(chip, shape.replay),
        area.ram(chip, shape.weights),
        area.queue(chip, shape.bits + 2, pipeline, shape.replay.words),
    )


def _codebook_area(shape: CodebookShape, chip: Toolchain) -> Resources:
    bits = shape.result["distance"].width
    return area.replay(chip, shape.replay).plus(
        area.ram(chip, shape.memories["codebook"]),
        _tables_area(chip, shape.lanes, shape.bits, shape.table_bits),
        area.tree(chip, (shape.lanes,) * shape.table_bits),
        area.logic(chip, paired=shape.lanes * shape.bits + 3 * bits, luts=4.5 * bits),
        area.queue(chip, shape.result.size, shape.pipeline(chip.family) + 4, shape.replay.cycles),
    )
