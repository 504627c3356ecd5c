"""What the halves of a binary core take on a chip."""

from functools import cache

from hdloom import area
from hdloom.boards.toolchain import Resources
from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.encoder import EncoderShape
from hdloom.rtl.family import Family
from hdloom.rtl.learner import LearnerShape
from hdloom.rtl.ngram import NGramBundler, SequenceShape
from hdloom.rtl.pipeline import index, parts


def _index_bits(count: int) -> int:
    return index(count)[-1].bit_length()


@cache
def encoder_area(shape: EncoderShape, family: Family) -> Resources:
    folded, bits = shape.replay.words > 1, shape.features.bit_length() + 1
    lane = area.kernel(family, shape.lanes).plus(
        area.adder(family, bits),
        area.logic(
            family,
            luts=bits * folded + -shape.features % shape.lanes * (shape.id_seed is not None) / 2,
            paired=2,
        ),
    )
    window = max(31, shape.lanes + shape.dims - 1) * (shape.id_seed is not None)
    plane = shape.lanes * shape.planes
    tag = _index_bits(shape.tasks)
    return area.replay(family, shape.replay).plus(
        *[lane] * shape.dims,
        *(area.ram(family, ram) for ram in shape.memories.values()),
        area.logic(
            family,
            paired=plane + window * folded + shape.dims,
            ffs=window
            + shape.dims * bits * family.threshold_latency
            + tag * shape.pipeline(family),
            luts=plane * max(0, shape.level_bits - 2),
        ),
        area.queue(
            family, shape.dims + tag, shape.pipeline(family), shape.replay.words, shape.tasks == 1
        ),
    )


@cache
def search_area(shape: SearchShape, family: Family) -> Resources:
    bits = shape.absent.bit_length()
    row = area.kernel(family, shape.lanes).plus(
        area.adder(family, bits), area.logic(family, luts=bits, ffs=bits)
    )
    merges = shape.parallel - 1 + (shape.replay.passes > 1)
    key = max(31, shape.beat) * (shape.tasks > 1)
    result = 2 * bits + _index_bits(shape.rows)
    return area.replay(family, shape.replay).plus(
        *[row] * shape.parallel,
        *(area.ram(family, ram) for ram in shape.memories.values()),
        area.logic(
            family, luts=3.5 * bits * merges + 0.8 * key, paired=result * merges + 1.5 * key
        ),
        area.queue(
            family, result, shape.pipeline(family), shape.replay.words * shape.replay.passes
        ),
    )


@cache
def sequence_area(shape: SequenceShape, family: Family) -> Resources:
    grams, step = shape.grams, shape.step
    if isinstance(step, int):
        window = max(31, grams.dims)
        source = area.logic(
            family, paired=window + grams.dims + step + 30, luts=window * 1.5 * parts(step, 4)
        )
    else:
        source = encoder_area(step, family)
    history, counters = grams.dims * (grams.n - 1), grams.dims * grams.counter_bits
    return source.plus(
        *[area.adder(family, grams.counter_bits)] * grams.dims,
        *(area.memory(family, width, grams.words) for width in (history, counters) if width),
        area.logic(
            family,
            paired=history + 30,
            luts=grams.dims,
            ffs=counters + history + 2 * grams.dims + 4 * grams.words.bit_length(),
        ),
        area.queue(
            family,
            grams.dims + _index_bits(grams.tasks),
            NGramBundler.pipeline,
            1,
            grams.tasks == 1,
        ),
    )


def learner_area(shape: LearnerShape, family: Family) -> Resources:
    paired = 170 + 2 * shape.search.lanes + 3 * shape.search.dim.bit_length()
    return area.logic(family, luts=330, paired=paired, ffs=90).plus(
        area.replay(family, shape.replay), area.ram(family, shape.memories["cells"])
    )
