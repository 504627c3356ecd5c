"""What a Bridge core takes on a chip."""

from functools import cache

from hdloom import area
from hdloom.boards.toolchain import Resources
from hdloom.rtl.bridge import BridgeShape
from hdloom.rtl.bundler import BundlerShape
from hdloom.rtl.codebook import CodebookShape
from hdloom.rtl.family import Family
from hdloom.rtl.phasor_network import LayerShape, residual_depth


def bridge_area(shape: BridgeShape, family: Family) -> Resources:
    residual = area.memory(family, shape.bits, residual_depth(shape.dim)).plus(
        area.logic(family, luts=60, paired=70)
    )
    fuser = area.logic(family, luts=40 + 4 * shape.bits, paired=25 + 2 * shape.bits)
    if shape.blocks > 2:
        fuser = fuser.plus(_bundler_area(shape.fuser, family))
    return fuser.plus(
        residual,
        residual,
        _codebook_area(shape.codebook, family),
        *(_layer_area(layer, family) for layer in shape.layers),
    )


def _tables_area(family: Family, count: int, bits: int, table_bits: int) -> Resources:
    if bits > 6:
        return Resources().plus(*[area.memory(family, table_bits, 1 << bits, "block")] * count)
    return area.logic(
        family, paired=count * table_bits, luts=count * table_bits * {5: 1.5, 6: 3}.get(bits, 0)
    )


def _bundler_area(shape: BundlerShape, family: Family) -> Resources:
    total, steps = shape.largest.bit_length() + 1, shape.bits + 2
    gates = sum(shape.heights)
    products = area.logic(family, **{"paired" if family.product_latency else "luts": gates})
    half = area.tree(family, shape.heights).plus(
        products, area.adder(family, total), area.logic(family, luts=total)
    )
    wide = total + shape.guard_bits
    cordic = area.logic(
        family, paired=(2 * wide - steps / 2) * (steps - 1) + 8 * steps, luts=1.2 * wide * steps
    )
    return cordic.plus(
        half, half, _tables_area(family, 2 * shape.lanes, shape.bits, shape.table_bits)
    )


@cache
def _layer_area(shape: LayerShape, family: Family) -> Resources:
    pipeline = shape.replay.latency + shape.pipeline(family)
    return _bundler_area(shape, family).plus(
        area.replay(family, shape.replay),
        area.ram(family, shape.weights),
        area.queue(family, shape.bits + 2, pipeline, shape.replay.words),
    )


def _codebook_area(shape: CodebookShape, family: Family) -> Resources:
    bits = shape.result["distance"].width
    return area.replay(family, shape.replay).plus(
        area.ram(family, shape.memories["codebook"]),
        _tables_area(family, shape.lanes, shape.bits, shape.table_bits),
        area.tree(family, (shape.lanes,) * shape.table_bits),
        area.logic(family, paired=shape.lanes * shape.bits + 3 * bits, luts=4.5 * bits),
        area.queue(family, shape.result.size, shape.pipeline(family) + 4, shape.replay.cycles),
    )
