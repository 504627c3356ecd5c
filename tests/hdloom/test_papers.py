"""The quick reproductions, on enlarged digits that stand in for MNIST and Fashion-MNIST."""

import struct
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def stand_ins(large_digits, tmp_path, monkeypatch):
    for name in ("mnist", "fashion-mnist"):
        (tmp_path / name).mkdir()
        for prefix, part in zip(("train", "t10k"), large_digits, strict=True):
            images = struct.pack(">4I", 0x803, len(part), 28, 28) + part.x.tobytes()
            labels = struct.pack(">2I", 0x801, len(part)) + part.labels.astype("u1").tobytes()
            (tmp_path / name / f"{prefix}-images-idx3-ubyte").write_bytes(images)
            (tmp_path / name / f"{prefix}-labels-idx1-ubyte").write_bytes(labels)
    monkeypatch.setenv("HDLOOM_DATA", str(tmp_path))


def pictures(folder):
    return {path.stem for path in Path(folder).glob("*.png")}


def test_tphdc(cli):
    results = cli("reproduce", "tphdc", "-o", "out", "--quick", "--json")
    table = {kind: np.mean(means) for kind, means in results["table1"].items()}
    assert table["baseline"] + 0.05 < table["keys"] < table["ideal"] + 0.01
    assert results["faults"]["keys"][0] > 0.9 > 0.75 > results["faults"]["keys"][-1]
    assert "91.9 ± 5.9" in Path("out/README.md").read_text()
    assert pictures("out") == {"five-tasks", "learning-curves", "tasks", "faults"}


def test_bridge(cli):
    results = cli("reproduce", "bridge", "-o", "out", "--quick", "--json")
    assert results["pretrained_on"] == {"mnist": "glyphs", "fashion-mnist": "glyphs"}
    assert results["continual"]["none"][-1] < 0.4 < 0.8 < results["continual"]["unbundled"][-1]
    assert results["generation"]["6/6/6"]["mnist"] > 0.98
    assert {"dimension", "losses", "generated-mnist", "continual"} <= pictures("out")
