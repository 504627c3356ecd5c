"""What a Bridge core takes on a chip."""

from functools import cache

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.hardware import area
from hdloom.rtl.bridge import BridgeShape
from hdloom.rtl.bundler import BundlerShape
from hdloom.rtl.codebook import CodebookShape
from hdloom.rtl.phasor_network import LayerShape, residual_depth


def bridge_area(shape: BridgeShape, chip: Toolchain) -> Resources:
    residual = area.memory(chip, shape.bits, residual_depth(shape.dim)).plus(
        area.logic(chip, luts=60, paired=70)
    )
    fuser = area.logic(chip, luts=40 + 4 * shape.bits, paired=25 + 2 * shape.bits)
    if shape.blocks > 2:
        fuser = fuser.plus(_bundler_area(shape.fuser, chip))
    return fuser.plus(
        residual,
        residual,
        _codebook_area(shape.codebook, chip),
        *(_layer_area(layer, chip) for layer in shape.layers),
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
