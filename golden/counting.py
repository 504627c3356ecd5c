"""Quick and exact ways to count bits, so that the encoders can read as their equations do."""

from collections.abc import Iterator

import numpy as np

from hdloom.golden.bits import Bits, Floats, Integers, Packed

_SELDOM = 0.01


def _product(plane: Bits, weights: Floats, start: Integers) -> Floats:
    """`start + plane @ weights`. A feature that is seldom set costs only the samples that have one."""
    uses = plane.view(np.uint8).sum(axis=0, dtype=np.int32)
    common = uses > len(plane) * _SELDOM
    rare = np.flatnonzero(~common & (uses > 0))
    dense = np.ones((len(plane), common.sum() + 1), np.float32)
    dense[:, 1:] = plane.compress(common, axis=1)
    sums: Floats = dense @ np.vstack([start, weights[common]], dtype=np.float32)
    rest = plane.take(rare, axis=1)
    odd = np.flatnonzero(rest.any(axis=1))
    sums[odd] += rest[odd].astype(np.float32) @ weights[rare]
    return sums


def exceeds(plane: Bits, weights: Floats, limits: Integers, *, out: Bits) -> None:
    """`out = plane @ weights > limits`, with two dimensions in each float where that is quicker.

    Each takes 12 bits, offset so that the top one is the answer.
    """
    if not 128 < plane.shape[1] < 1024:
        np.greater(plane.astype(np.float32) @ weights, limits.astype(np.float32), out=out)
        return
    half, offsets = -(-len(limits) // 2), 2047 - limits
    low, high = slice(half), slice(-half, None)
    both = _product(
        plane, weights[:, low] + 4096 * weights[:, high], offsets[low] + 4096 * offsets[high]
    )
    np.greater_equal(both, 2048 * 4096, out=out[:, high])
    np.greater_equal(both.astype(np.int32) & 4095, 2048, out=out[:, low])


def count_planes(vectors: Packed) -> Iterator[Packed]:
    """The bits of the sum over axis 0, lowest first, by full adders on whole words."""
    while len(vectors):
        carries = [vectors[:0]]
        while len(vectors) > 1:
            third = max(1, len(vectors) // 3)
            x, y, z = vectors[:third], vectors[third : 2 * third], vectors[2 * third : 3 * third]
            z = z if len(z) else np.zeros_like(x)
            odd = x ^ y
            carries.append(odd & z | x & y)
            vectors = np.concatenate([odd ^ z, vectors[3 * third :]])
        yield vectors[0]
        vectors = np.concatenate(carries)
