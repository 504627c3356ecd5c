"""The `learned` rule: IDs, thresholds and rows trained together, with straight-through gradients."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hdloom.binary.recipe import Recipe, Trained
from hdloom.data.tasks import TaskSamples
from hdloom.descent import minimise, seeded, shifted
from hdloom.golden.bits import Integers, bipolar
from hdloom.golden.encoder import Encoder, even_segments
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.task_key import task_key

_BATCH, _RATE, _MIN_STEPS, _EPOCHS = 256, 1e-2, 1500, 60


def _sign(value: Tensor, smooth: Tensor | None = None) -> Tensor:
    """Exactly ±1, with the gradient of `smooth`, or else of `value` itself."""
    smooth = value if smooth is None else smooth
    return value.detach().gt(0).float().mul_(2).sub_(1) + (smooth - smooth.detach())


class BinaryNetwork(nn.Module):
    """The classifier with a real number behind every bit, and a bias behind every threshold."""

    def __init__(
        self, quantiser: Quantiser, segments: tuple[int, ...], row_counts: tuple[int, ...]
    ) -> None:
        super().__init__()
        dim, self.segments = sum(segments), segments
        self.cuts = torch.from_numpy(quantiser.cuts.T).float()
        self.kept = slice(None) if quantiser.kept is None else torch.from_numpy(quantiser.kept)
        self.keys = torch.from_numpy(
            np.stack([bipolar(~task_key(t, dim)) for t in range(len(row_counts))])
        ).float()
        self.unused = torch.arange(max(row_counts)) >= torch.tensor(row_counts)[:, None]
        self.weights = nn.Parameter(0.1 * torch.randn(dim, len(quantiser.cuts)))
        self.rows = nn.Parameter(0.1 * torch.randn(max(row_counts), dim))
        self.bias, self.sharpness = nn.Parameter(torch.zeros(dim)), nn.Parameter(torch.zeros(()))
        self.norm = nn.BatchNorm1d(dim, affine=False, momentum=0.02)

    def forward(self, x: Tensor, tasks: Tensor) -> Tensor:
        """A logit for each row, which falls as its Hamming distance rises."""
        x, weights = x[:, self.kept], _sign(self.weights).split(list(self.segments))
        sums = torch.cat(
            [(x > cuts).float() @ w.T for cuts, w in zip(self.cuts, weights, strict=False)], dim=1
        )
        activity = self.norm(sums) + self.bias
        query = _sign(activity, torch.tanh(1.5 * activity)) * self.keys[tasks]
        logits = query @ _sign(self.rows).T * self.sharpness.exp() / math.sqrt(query.shape[1])
        return logits.masked_fill(self.unused[tasks], -math.inf)

    @torch.no_grad()
    def export(self) -> tuple[Encoder, Integers]:
        """The encoder, and signed votes for the memory's bits."""
        ids = (self.weights <= 0).numpy()
        assert self.norm.running_mean is not None and self.norm.running_var is not None
        limits = self.norm.running_mean - self.bias * (self.norm.running_var + self.norm.eps).sqrt()
        thresholds = limits.floor().long().numpy() + ids.sum(axis=1)
        votes = (_sign(self.rows) * (32 * self.rows.abs()).ceil().clamp(min=1)).long().numpy()
        # No threshold makes a bit always 1, so such a bit is made always 0, and its votes inverted.
        always, features = thresholds < 0, ids.shape[1]
        thresholds = np.where(always, features, thresholds.clip(max=features))
        return Encoder(features, self.segments, ids, thresholds), np.where(always, -votes, votes)


def fit(samples: TaskSamples, quantiser: Quantiser, recipe: Recipe) -> Trained:
    """A trained record encoder, and signed votes for the memory's bits."""
    return Trained(quantiser, *trained_network(samples, quantiser, recipe).export())


def trained_network(samples: TaskSamples, quantiser: Quantiser, recipe: Recipe) -> BinaryNetwork:
    """The recipe's `shift` moves each image by up to that many pixels, afresh in every epoch."""
    segments, shift = even_segments(recipe.dim, quantiser.levels), recipe.shift
    x = torch.from_numpy(samples.x.astype(np.float32)).reshape(-1, *samples.schema.sample_shape)
    tasks, rows = torch.from_numpy(samples.tasks), torch.from_numpy(samples.rows)
    with seeded(recipe.seed):
        network = BinaryNetwork(quantiser, segments, samples.schema.row_counts)

        def loss(batch: Tensor) -> Tensor:
            for latent in (network.weights, network.rows):
                latent.data.clamp_(-1, 1)
            inputs = x[batch]
            if shift:  # Only half of them, since the images to classify will not be shifted.
                inputs[::2] = shifted(inputs[::2], shift)
            return functional.cross_entropy(network(inputs.flatten(1), tasks[batch]), rows[batch])

        optimiser = torch.optim.Adam(network.parameters(), _RATE, fused=True)
        minimise(
            loss,
            optimiser,
            samples=len(x),
            epochs=recipe.epochs or _EPOCHS,
            batch_size=_BATCH,
            min_steps=_MIN_STEPS,
            what="the classifier",
        )
    return network.eval()
