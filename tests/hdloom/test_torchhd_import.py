import numpy as np
import pytest
import torch
import torchhd
from torchhd import embeddings
from torchhd.models import Centroid

import hdloom

pytestmark = pytest.mark.slow


def trained(x, y, kind=embeddings.Level, vsa="MAP", dim=1000):
    torch.manual_seed(0)
    keys, levels = embeddings.Random(x.shape[1], dim, vsa), kind(11, dim, vsa, low=0.1, high=0.8)
    encoded = torchhd.normalize(
        torchhd.multiset(torchhd.bind(keys.weight, levels(torch.tensor(x))))
    )
    centroid = Centroid(dim, int(y.max()) + 1)
    if vsa == "MAP":
        centroid.add(encoded, torch.tensor(y))
    else:
        bundles = [torchhd.multiset(encoded[y == c]) for c in np.unique(y)]
        centroid.weight.data = torch.stack(bundles).float()
    return (keys, levels, centroid), encoded


@pytest.mark.parametrize("kind", [embeddings.Level, embeddings.Thermometer])
@pytest.mark.parametrize(("vsa", "features"), [("MAP", 4), ("MAP", 5), ("BSC", 5)])
def test_encoding_is_exact_at_ties_and_level_boundaries(rng, kind, vsa, features):
    edges = 0.1 + 0.07 * (rng.integers(-1, 11, (300, features)) + 0.5)
    x = edges + rng.choice([-3e-8, -1e-8, 0, 1e-8, 3e-8], edges.shape)
    modules, encoded = trained(x, (x[:, 0] > 0.4).astype(int), kind, vsa)
    model = hdloom.from_torchhd(*modules, samples=x)
    assert (model.encode(x) == (encoded == (-1 if vsa == "MAP" else 1)).numpy()).all()
    assert model.changed <= (3 if vsa == "MAP" else 0)


def test_more_bits_change_fewer_predictions_and_run_exactly(digits, tmp_path):
    x, y = digits[1].x / 16, digits[1].labels
    modules, _ = trained(x, y)
    coarse, fine = (hdloom.from_torchhd(*modules, bits=bits, samples=x) for bits in (1, 4))
    assert fine.changed < 6 < coarse.changed
    fine.save(tmp_path / "m")
    result = hdloom.simulate(
        loaded := hdloom.load(tmp_path / "m"), hdloom.Dataset.from_arrays(x, y)
    )
    assert (result.mismatches, result.accuracy) == (0, np.mean(fine.predict(x) == y))
    with pytest.raises(hdloom.InputError, match="cannot go on learning"):
        hdloom.learn(loaded, digits[0])


def test_four_features_with_their_many_ties_run_exactly(rng):
    y = np.arange(3000) % 3
    x = 0.3 + 0.15 * y[:, None] * [1, -1, 0.5, 1] + 0.1 * rng.standard_normal((len(y), 4))
    modules, encoded = trained(x, y, dim=10_000)
    model = hdloom.from_torchhd(*modules)
    assert (model.encode(x) == (encoded == -1).numpy()).all()
    result = hdloom.simulate(model, hdloom.Dataset.from_arrays(x, y))
    assert result.mismatches == 0
    assert abs(result.accuracy - np.mean(modules[2](encoded).argmax(1).numpy() == y)) <= 0.002


@pytest.mark.parametrize(
    ("keys", "levels", "message"),
    [
        (embeddings.Projection(4, 64), embeddings.Level(8, 64), "Projection"),
        (embeddings.Random(4, 64), embeddings.Circular(8, 64), "Circular"),
        (embeddings.Random(4, 64, "FHRR"), embeddings.Level(8, 64, "FHRR"), "FHRR"),
        (embeddings.Random(4, 64), embeddings.Level(50, 64, randomness=1), "randomness"),
        (embeddings.Random(4, 32), embeddings.Level(8, 64), "dimensions"),
    ],
)
def test_what_has_no_exact_form_is_refused_by_name(keys, levels, message):
    with pytest.raises(hdloom.InputError, match=message):
        hdloom.from_torchhd(keys, levels, Centroid(64, 2))


def test_fhrr_converts_both_ways(rng):
    a, b = rng.integers(256, size=(2, 100))
    bound = torchhd.bind(hdloom.to_fhrr(a), hdloom.to_fhrr(b))
    assert hdloom.from_fhrr(bound).tolist() == ((a + b) % 256).tolist()
    assert hdloom.from_fhrr(hdloom.to_fhrr(a).inverse()).tolist() == (-a % 256).tolist()
