import numpy as np
import pytest

from hdloom.flow.simulators import open_harness
from hdloom.golden.front_ends import Bank, Counts, Stats
from hdloom.hardware.front_ends import front_end_block
from hdloom.rtl.ram import to_bits
from hdloom.sim.runner import Scenario
from hdloom.sim.words import numbers, words

LOW, HIGH = -(2**15), 2**15 - 1


def scenario(block, extractor, frames):
    rows, mask = frames.reshape(-1, frames.shape[2]), (1 << len(block.o.p.feature)) - 1
    return Scenario(
        inputs={"i": words(readings=to_bits(rows.astype(np.uint16), 16))},
        outputs={"o": words(feature=extractor(frames).ravel() & mask)},
        samples=len(frames),
        period=frames.shape[1] * block.cycles,
        latency=block.latency,
    )


@pytest.mark.parametrize(
    ("make", "rows", "channels"),
    [
        (lambda frames, rng: Stats(1, frames[0, :0]), 1, 1),
        (lambda frames, rng: Stats(5, frames[1:3, 0]), 8, 3),
        (lambda frames, rng: Bank.spaced(4, widening=True), 7, 2),
        (lambda frames, rng: Counts.drawn(frames, 3, rng), 25, 2),
        (lambda frames, rng: Counts.drawn(frames, 1, rng), 16, 1),
    ],
    ids=["stats-of-one", "stats", "bank", "counts", "one-count"],
)
def test_matches_golden(bench, rng, make, rows, channels):
    frames = rng.integers(LOW, HIGH, (5, rows, channels), np.int16, endpoint=True)
    frames[0], frames[1] = rng.choice([LOW, HIGH], frames.shape[1:]), frames[1] >> 14
    block = front_end_block(extractor := make(frames, rng), rows=rows, channels=channels)
    bench(block, scenario(block, extractor, frames))


@pytest.mark.slow
def test_no_filter_wraps_on_a_square_wave_at_full_scale_and_all_are_quiet_after_it(emit):
    bank, time = Bank.spaced(16, widening=True), np.arange(512)
    a1, a2 = bank.coefficients.T / 2**14
    squares = np.where(np.cos(np.outer(np.arccos(a1 / (1 + a2)), time)) > 0, HIGH, LOW)
    frames = np.vstack([squares, 0 * time + HIGH]).astype(np.int16)[:, :, None]
    run = scenario(block := front_end_block(bank, rows=512, channels=1), bank, frames)
    with open_harness(emit(block)) as harness:
        got = numbers(harness.run(run.inputs, run.outputs, patience=1000).outputs["o"]["feature"])
    np.testing.assert_array_equal(got, bank(frames).ravel())
    assert got.reshape(17, 16).diagonal().min() > 4 * np.log2(512 * HIGH * 4)  # Each one rang.
    assert not got[-16:].any()
