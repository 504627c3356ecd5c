import numpy as np
import pytest

from hdloom.boards.table import FAMILIES
from hdloom.flow.simulators import open_harness
from hdloom.golden import codebook, phasor
from hdloom.rtl.bundler import Bundler, BundlerShape
from hdloom.rtl.codebook import Codebook, CodebookShape, Similarity, SymbolShape
from hdloom.rtl.phasor import Bind, Midpoint
from hdloom.rtl.ram import fold, to_bits
from hdloom.sim.runner import Scenario
from hdloom.sim.words import differ, words


def laid_out(numbers, lanes, bits):
    """Each row as words of `lanes` numbers, padded with ones, which must not count."""
    return to_bits(~fold(~numbers.astype(np.int64), 1, lanes), bits)


def elementwise(kind, a, b, bits):
    """The block's scenario for `(words, lanes)` phases."""
    result = kind(a, b, bits)
    phases, flags = (
        (result.phase, {"cancelled": result.cancelled}) if kind is phasor.midpoint else (result, {})
    )
    outputs = {"o": words(phases=to_bits(phases, bits), **flags)}
    inputs = {"i": words(a=to_bits(a, bits), b=to_bits(b, bits))}
    return Scenario(inputs=inputs, outputs=outputs, samples=len(a), period=1, latency=1)


ELEMENTWISE = [
    (phasor.bind, Bind),
    (phasor.unbind, lambda **sizes: Bind(**sizes, unbind=True)),
    (phasor.midpoint, Midpoint),
]


def bundling(shape, phases, weights, latency=None):
    """The bundler's scenario for `(results, inputs)` phases."""
    fields = {"phases": laid_out(phases, shape.lanes, shape.bits)}
    if shape.weight_bits:
        fields["weights"] = laid_out(weights, shape.lanes, shape.weight_bits)
    result = phasor.weighted_bundle(
        phases.T,
        weights.T if shape.weight_bits else 1,
        shape.bits,
        weight_bits=shape.weight_bits or 2,
        table_bits=shape.table_bits,
    )
    return Scenario(
        inputs={"i": words(**fields)},
        outputs={"o": words(**result._asdict())},
        samples=len(phases),
        period=-(-shape.inputs // shape.lanes),
        latency=latency,
    )


def hard_inputs(shape, rng, count):
    """Random, all-equal at the largest weight, cancelling, and all but cancelling."""
    n, turn, largest = shape.inputs, 1 << shape.bits, (1 << (shape.weight_bits or 2) - 1) - 1
    phases = rng.integers(turn, size=(4, count, n))
    weights = rng.integers(-largest, largest + 1, size=phases.shape)
    phases[1] = (np.arange(count) * max(1, turn // 8) % turn)[:, None]
    weights[1] = rng.choice([-largest, largest], size=(count, 1))
    phases[2:, :, n // 2 : n // 2 * 2] = (phases[2:, :, : n // 2] + turn // 2) % turn
    weights[2:, :, n // 2 : n // 2 * 2] = weights[2:, :, : n // 2]
    phases[3, :, 0] = (phases[3, :, 0] + 1) % turn
    return phases.reshape(-1, n), weights.reshape(-1, n)


def assert_batch_matches(verilog, scenario):
    with open_harness(verilog) as harness:
        got = harness.run(scenario.inputs, scenario.outputs, patience=2000).outputs["o"]
    for field, wanted in scenario.outputs["o"].items():
        assert not differ(got[field], wanted).any()


@pytest.mark.parametrize(("golden", "block"), ELEMENTWISE)
@pytest.mark.parametrize(("bits", "lanes"), [(2, 1), (4, 4), (12, 3)])
def test_elementwise_blocks(bench, rng, golden, block, bits, lanes):
    pairs = np.indices((1 << bits,) * 2) if bits <= 4 else rng.integers(1 << bits, size=(2, 90))
    bench(block(bits=bits, lanes=lanes), elementwise(golden, *pairs.reshape(2, -1, lanes), bits))


@pytest.mark.slow
@pytest.mark.parametrize(("golden", "block"), ELEMENTWISE)
def test_every_pair_of_8_bit_phases(emit, golden, block):
    pairs = np.indices((256, 256)).reshape(2, -1, 2)
    assert_batch_matches(emit(block(bits=8, lanes=2)), elementwise(golden, *pairs, 8))


@pytest.mark.slow
@pytest.mark.parametrize("bits", [4, 8])
def test_the_bundler_on_every_pair(emit, bits):
    shape = BundlerShape(inputs=2, lanes=2, bits=bits, table_bits=phasor.exact_table_bits(bits, 2))
    pairs = np.indices((1 << bits,) * 2).reshape(2, -1).T
    assert_batch_matches(emit(Bundler(shape)), bundling(shape, pairs, None))


@pytest.mark.parametrize(
    ("family", "inputs", "lanes", "bits", "table_bits", "weight_bits"),
    [
        ("generic", 1, 1, 2, 2, None),
        ("generic", 7, 3, 8, 13, None),
        ("generic", 4, 4, 12, 16, 3),
        ("ice40", 6, 1, 4, 4, 2),
        ("ecp5", 10, 4, 4, 4, 4),
        ("generic", 2, 2, 6, 2, 8),
    ],
)
@pytest.mark.slow
def test_bundler(bench, rng, family, inputs, lanes, bits, table_bits, weight_bits):
    shape = BundlerShape(
        inputs=inputs, lanes=lanes, bits=bits, table_bits=table_bits, weight_bits=weight_bits
    )
    block = Bundler(shape, family=FAMILIES[family])
    bench(block, bundling(shape, *hard_inputs(shape, rng, 8), block.latency))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "lanes", "bits", "table_bits", "weight_bits"),
    [(1024, 7, 8, 20, None), (1024, 16, 4, 4, 8), (3, 3, 12, 3, 2)],
)
@pytest.mark.slow
def test_bundler_at_length(emit, rng, inputs, lanes, bits, table_bits, weight_bits):
    shape = BundlerShape(
        inputs=inputs, lanes=lanes, bits=bits, table_bits=table_bits, weight_bits=weight_bits
    )
    scenario = bundling(shape, *hard_inputs(shape, rng, 200_000 // inputs))
    assert scenario.outputs["o"]["cancelled"].any()
    assert_batch_matches(emit(Bundler(shape)), scenario)


@pytest.mark.parametrize(
    ("dim", "lanes", "bits", "table_bits"), [(1, 1, 2, 2), (23, 5, 4, 4), (6, 2, 12, 12)]
)
def test_similarity(bench, rng, dim, lanes, bits, table_bits):
    a, b = rng.integers(1 << bits, size=(2, 12, dim))
    b[0], b[1] = a[0], (a[1] + (1 << bits - 1)) % (1 << bits)
    block = Similarity(SymbolShape(dim=dim, lanes=lanes, bits=bits, table_bits=table_bits))
    sums = phasor.similarity(a, b, bits, table_bits=table_bits) % (1 << len(block.o.p.similarity))
    inputs = {"i": words(a=laid_out(a, lanes, bits), b=to_bits(fold(b, 1, lanes), bits))}
    bench(
        block,
        Scenario(
            inputs=inputs, outputs={"o": words(similarity=sums)}, samples=12, latency=block.latency
        ),
    )


@pytest.mark.parametrize(
    ("dim", "rows", "beat", "lanes", "bits"), [(1, 1, 1, 1, 2), (23, 5, 2, 6, 4), (8, 3, 8, 8, 8)]
)
def test_codebook(bench, rng, dim, rows, beat, lanes, bits):
    codes, symbols = (rng.integers(1 << bits, size=(count, dim)) for count in (rows, 10))
    symbols[0] = codes[-1] = codes[0]  # A tie.
    shape = CodebookShape(dim=dim, rows=rows, beat=beat, lanes=lanes, bits=bits, table_bits=5)
    golden = codebook.Codebook(codes, bits, 5)
    distances = golden.distances(symbols)
    scenario = Scenario(
        inputs={"i": words(phases=laid_out(symbols, beat, bits))},
        outputs={
            "o": words(**golden.match(distances)._asdict()),
            "distances": words(rows=distances.ravel()),
        },
        samples=len(symbols),
        period=shape.replay.cycles,
    )
    bench(Codebook(shape, images=shape.images(codes)), scenario)
