"""The nearest row and its runner-up. Twin: `rtl.argmin`."""

from typing import NamedTuple

import numpy as np

from hdloom.golden.bits import Integers


class Match(NamedTuple):
    """For each query: the nearest row, its distance, and the least distance of the other rows."""

    row: Integers
    distance: Integers
    runner_up: Integers


def match(distances: Integers, *, absent: int) -> Match:
    """The lowest row wins a tie. With no second row, the runner-up is `absent`."""
    nearest = np.partition(np.pad(distances, [(0, 0), (0, 1)], constant_values=absent), 1)
    return Match(distances.argmin(axis=1), nearest[:, 0], nearest[:, 1])
