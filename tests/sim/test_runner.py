"""The checks must fail when the hardware is wrong."""

from dataclasses import replace

import numpy as np
import pytest

import hdloom
from hdloom.flow.simulators import with_contents_in_files
from hdloom.hardware.record import RecordStage
from hdloom.hardware.search import SearchStage
from hdloom.rtl.family import GENERIC
from hdloom.rtl.hamming import HammingDistance
from hdloom.rtl.ram import Ram, RamShape, to_bits
from hdloom.sim.runner import BenchFailure, Scenario
from hdloom.sim.words import words


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outputs": {"o": words(distance=np.array([1, 2, 4]))}}, r"are \[3\], not \[4\]"),
        ({"outputs": {"o": words(distance=np.array([1, 2]))}}, "one too many"),
        ({"outputs": {"o": words(distance=np.array([1, 2, 3, 3]))}, "patience": 400}, "stopped"),
        ({"period": 2}, "period"),
    ],
)
def test_the_bench_notices(bench, change, message):
    right = Scenario(
        inputs={"i": words(a=np.array([1, 3, 7]), b=np.zeros(3))},
        outputs={"o": words(distance=np.array([1, 2, 3]))},
        samples=3,
    )
    with pytest.raises(BenchFailure, match=message):
        bench(HammingDistance(dim=3, lanes=3), replace(right, **change))


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "stage"), [("thresholds", "encoder"), ("rows", "search")])
def test_simulate_names_the_first_wrong_sample_and_stage(
    five_tasks, digits, monkeypatch, memory, stage
):
    kind = RecordStage if stage == "encoder" else SearchStage
    right_images = kind.images

    def wrong_images(design):
        images = right_images(design)
        images[memory][3, 1] ^= True
        return images

    monkeypatch.setattr(kind, "images", wrong_images)
    result = hdloom.simulate(five_tasks, digits[1])
    assert result.mismatches > 0
    assert result.first_mismatch.stage == stage
    with pytest.raises(
        hdloom.CheckFailed, match=f"sample {result.first_mismatch.sample} .* {stage}"
    ):
        result.check()
    if sample := result.first_mismatch.sample:
        assert hdloom.simulate(five_tasks, digits[1], limit=sample).mismatches == 0


def test_a_large_memory_reaches_the_simulator_as_a_file(emit, tmp_path):
    image = to_bits(np.arange(70) * 0x1_0000_0001, 40)
    text = emit(Ram(RamShape(0, 40, 70), image=image, family=GENERIC)).text
    assert with_contents_in_files(text, tmp_path).count("$readmemh") == 2
    for file in tmp_path.glob("memory*.hex"):
        assert file.read_text().splitlines()[-1] == "@45 45"
