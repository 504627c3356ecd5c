import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import hdloom
from hdloom.bridge import continual
from hdloom.bridge.autoencoder import Autoencoder
from hdloom.bridge.channels import Channels, angle
from hdloom.golden import phasor
from hdloom.models.extractor import Extractor

pytestmark = pytest.mark.slow

SMALL = {"dim": 128, "hidden": 32, "epochs": 40}


@pytest.fixture(scope="module")
def model(digits):
    return hdloom.train_bridge(digits[0], **SMALL)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "b.hdloom")
    return tmp_path / "b.hdloom"


def test_local_losses_alone_learn_to_classify(model, digits):
    assert model.evaluate(digits[1]).accuracy > 0.9


def test_fine_tuning_rescues_ternary_weights_and_spares_generation(digits):
    tuned = hdloom.train_bridge(digits[0], bits=(4, 4, 2), fine_tune=40, **SMALL)
    plain = tuned.at(tuned.bits)
    assert set(np.unique(tuned.fixed[0])) == {-1, 0, 1}
    assert tuned.evaluate(digits[1]).accuracy > max(0.94, plain.evaluate(digits[1]).accuracy)
    np.testing.assert_array_equal(hdloom.imagine(tuned, [3]), hdloom.imagine(plain, [3]))


def test_fixed_point_follows_floating_point(model):
    exact = (
        Channels.restored(*model.weights, 0)
        .translate(torch.tensor(model.codes), -1, 0)
        .detach()
        .numpy()
    )
    fine = model.at((8, 8, 8)).routed("label", "input")
    _, symbols = fine.golden.translate(fine.encode("label", range(10)))
    assert np.cos(phasor.to_radians(symbols, 8) - exact).mean() > 0.995


def test_imagined_digits_are_recognised_by_another_classifier(model, digits):
    imagined = hdloom.imagine(model.at((8, 8, 8)), range(10))
    assert np.sum(hdloom.train(digits[0]).predict(imagined) == range(10)) >= 8


def test_a_student_comes_close_to_its_teacher(model, digits):
    student = hdloom.distill(model)
    assert not np.array_equal(student.fixed[0], model.fixed[0])
    assert student.evaluate(digits[1]).accuracy > model.evaluate(digits[1]).accuracy - 0.05


@pytest.mark.parametrize(
    ("replay", "least", "most"), [("none", 0, 0.75), ("unbundled", 0.9, 1), ("means", 0.85, 1)]
)
def test_replay_prevents_forgetting(model, digits, replay, least, most):
    (x, y), (test_x, test_y) = (
        (
            torch.from_numpy(model.sources["input"].projection.from_features(part.x)),
            torch.tensor(part.labels),
        )
        for part in (each[each.labels < 4] for each in digits)
    )
    channels, codes = Channels(2, 128, 32, 0), torch.tensor(model.codes)
    list(continual.learn_in_turn(channels, x, y, codes, [(0, 1), (2, 3)], replay=replay, epochs=1))
    assert least <= channels.accuracy(test_x, test_y, codes) <= most


def test_the_angles_gradient_is_exact_but_bounded():
    x, y = (
        torch.tensor([3.0, 0.0], requires_grad=True),
        torch.tensor([4.0, 1e-6], requires_grad=True),
    )
    angle(x, y).sum().backward()
    assert (x.grad[0].item(), y.grad[0].item()) == pytest.approx((-4 / 25, 3 / 25))
    assert abs(x.grad[1]) < 1e-5


@pytest.mark.parametrize("shape", [(28, 28), (17, 22, 3)])
def test_the_numpy_extractor_equals_the_pytorch_one(rng, shape):
    colours = shape[2] if len(shape) == 3 else 1
    network, x = Autoencoder(colours), rng.random((3, *shape), np.float32)
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    extractor = Extractor(shape, {"low": np.float32(0), "high": np.float32(1), **weights})
    padded = np.pad(
        x.reshape(3, *shape[:2], colours),
        [(0, 0), (0, -shape[0] % 4), (0, -shape[1] % 4), (0, 0)],
        "edge",
    )
    with torch.no_grad():
        maps = network.encode(torch.tensor(padded).permute(0, 3, 1, 2))
        copies = network.decode(maps).clamp(0, 1).permute(0, 2, 3, 1)[:, : shape[0], : shape[1]]
    features = extractor.encode(x.reshape(3, -1))
    np.testing.assert_allclose(features, maps.permute(0, 2, 3, 1).flatten(1), atol=1e-5)
    np.testing.assert_allclose(extractor.decode(features), copies.flatten(1), atol=1e-5)


def test_images_from_the_command_line(cli, large_digits):
    for name, part in zip(("train", "test"), large_digits, strict=True):
        np.savez(name, x=part.x.reshape(-1, 28, 28), y=part.labels)
    cli(
        "bridge",
        "train",
        "train.npz",
        "-o",
        "b",
        "--pretrain",
        "train.npz",
        "--dim",
        128,
        "--hidden",
        32,
    )
    assert cli("evaluate", "b", "test.npz", "--json")["accuracy"] > 0.9
    assert "convolutional extractor" in cli("generate", "b", "--raw", "-o", "core", status=2)
    cli("bridge", "imagine", "b", "--count", 2, "-o", "grid.png")
    assert Path("grid.png").read_bytes().startswith(b"\x89PNG")
    assert (
        cli("bridge", "distill", "b", "-o", "s", "--symbols", 500, "--steps", 2, "--json")["dim"]
        == 128
    )


def test_a_saved_model_predicts_without_pytorch(model, saved, digits):
    assert hdloom.load(saved).to_bytes() == model.to_bytes()
    script = "import sys; sys.modules['torch'] = None; from hdloom.cli import main; main()"
    np.savez(data := saved.with_name("d.npz"), x=digits[1].x, y=digits[1].labels)

    def without_torch(*arguments):
        return subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True
        )

    labels = [str(label) for label in model.predict(digits[1])]
    assert without_torch("predict", saved, data).stdout.split() == labels
    before = saved.read_bytes()
    refused = without_torch("bridge", "train", data, "-o", saved)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "needs PyTorch" in refused.stderr
    assert saved.read_bytes() == before


def test_interrupted_training_leaves_the_earlier_file(cli, saved, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    monkeypatch.setattr(Channels, "fit", interrupt)
    assert "interrupted" in cli("bridge", "train", "digits", "-o", saved, status=130)
    assert saved.read_bytes() == before


def test_bad_input(model, digits, random_bridge):
    for message, call in {
        "and 3 samples": lambda: hdloom.train_bridge(digits[0], blocks={"b": np.ones((3, 2))}),
        "weight bits": lambda: hdloom.train_bridge(digits[0], bits=(4, 4, 9)),
        "0 to 15": lambda: model.decode("label", np.full((1, 128), 16)),
        "as many samples": lambda: hdloom.fuse(
            model, np.ones((1, 128), int), np.ones((2, 128), int)
        ),
        "unknown label": lambda: hdloom.imagine(model, ["cat"]),
    }.items():
        with pytest.raises(hdloom.InputError, match=message):
            call()
    with pytest.raises(hdloom.CheckFailed, match=r"--hidden \d+ would fit"):
        hdloom.generate(random_bridge(2000, 200, (4, 4, 4)), "unused", board="icebreaker")


def test_the_hardware_verbs_accept_it(cli, saved):
    result = cli("simulate", saved, "digits", "--json")
    assert (result["mismatches"], result["cycles_per_sample"]) == (0, 128)
    assert result["accuracy"] == cli("evaluate", saved, "digits", "--json")["accuracy"]
    on_board = cli("run", saved, "digits", "--port", "sim", "--board", "icebreaker")
    assert on_board == cli("predict", saved, "digits")


@pytest.mark.parametrize("blocks", [2, 3])
def test_a_board_generates_and_fuses(random_bridge, rng, blocks):
    model = random_bridge(20, 4, (8, 5, 3), blocks=blocks)
    on_host, on_board = (hdloom.imagine(model, ["b", "c"], port=port) for port in (None, "sim"))
    np.testing.assert_array_equal(on_board, on_host)
    symbols = rng.integers(256, size=(blocks, 3, 20))
    np.testing.assert_equal(hdloom.fuse(model, *symbols, port="sim"), hdloom.fuse(model, *symbols))


def test_the_three_block_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "three_blocks.py"))
    top, bottom, both, explained = (
        float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()
    )
    assert min(top, bottom) > 0.7
    assert both > max(top, bottom)
    assert explained > 0.2
