"""What the package's structure promises."""

import subprocess
import sys

import numpy as np
import pytest

import hdloom
from hdloom import cache
from hdloom.hardware.design import Design


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "m", "x.npz"]])
def test_quick_verbs_import_no_heavy_library(random_model, tmp_path, arguments):
    random_model(4, 4, 64, [2])[0].save(tmp_path / "m")
    np.savez(tmp_path / "x", x=np.eye(4))
    command = [sys.executable, "-X", "importtime", "-m", "hdloom", *arguments]
    imports = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    assert [
        name for name in ("amaranth", "torch", "numba", "sklearn") if f" {name}\n" in imports
    ] == []


def test_digests_see_nested_files_and_every_element(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "cache.py"))
    (file := tmp_path / "a/b/c.py").parent.mkdir(parents=True)
    digests = set()
    for text in "xy":
        file.write_text(text)
        digests.add(cache.source_digest.__wrapped__())
    assert len(digests) == 2
    assert cache.digest([np.eye(99)[40].repeat(99)]) != cache.digest([np.eye(99)[41].repeat(99)])


@pytest.mark.parametrize(
    ("name", "identity"),
    [
        ("margin-1", "68640292a79aa51f3c4ed406000600200060000100"),
        ("learned-1", "68640240d2883408373c1d06000600200020000200"),
        ("imported-1", "68640259ba3a232fb754a706000600200060000200"),
        ("bridge-1", "686402fffd2609e7b103ab08000400"),
        ("text-2", "68640227bd1b24ae17504501000100100010000100"),
        ("windows-2", "686402ad44904313c1b5c002000200100040000100"),
        ("kept-2", "6864025ecb7bdf2b1cc9b70300030020002000010004000300"),
    ],
)
def test_bitstreams_in_the_field_are_still_recognised(name, identity, request):
    model = hdloom.load(request.config.rootpath / f"tests/stored_models/{name}.hdloom")
    assert Design.identified(model, bytes.fromhex(identity)).identity.hex() == identity
    with pytest.raises(hdloom.InputError, match="another version of the link; build it again"):
        Design.identified(model, b"hd\1" + bytes.fromhex(identity)[3:])
