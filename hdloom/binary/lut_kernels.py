"""The inner loops of training look-up tables, compiled by Numba. Samples are the last axis of each array."""

import numba
import numpy as np
from numpy.typing import NDArray

from hdloom.golden.bits import Floats
from hdloom.golden.wired import PINS

Bytes = NDArray[np.uint8]
Indices = NDArray[np.int32]

ENTRIES = 1 << PINS
_compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")


def _sensitivities() -> Floats:
    """`(entry, pin * address)`: how much an entry adds to a pin's finite difference at an address.

    Entries count for less the more of the other pins they differ in (Bacellar and others, 2024).
    """
    entry, pin, address = np.ogrid[:ENTRIES, :PINS, :ENTRIES]
    others = np.bitwise_count((entry ^ address) & ~(1 << pin))
    weights = (2 * (entry >> pin & 1) - 1) * 0.25**others / 1.25 ** (PINS - 1)
    return np.asarray(weights, np.float32).reshape(ENTRIES, -1)


SENSITIVITIES = _sensitivities()


@_compiled
def compare(
    x: Bytes, samples: Indices, moves: Indices, which_move: Indices, cuts: Bytes, bits: Bytes
) -> None:
    """`bits[f * cuts + c] = x[samples, moves[which_move, f]] > cuts[f, c]`."""
    values = np.empty((len(cuts), len(samples)), np.uint8)
    for n in range(len(samples)):
        row, move = x[samples[n]], moves[which_move[n]]
        for feature in range(len(cuts)):
            values[feature, n] = row[np.uint32(move[feature])]
    for feature in range(len(cuts)):
        for level in range(cuts.shape[1]):
            cut, out = cuts[feature, level], bits[feature * cuts.shape[1] + level]
            for n in range(len(samples)):
                out[n] = values[feature, n] > cut


@_compiled
def look_up(bits: Bytes, pins: Indices, entries: Floats, addresses: Bytes, signs: Floats) -> None:
    """Each table's address, and the sign of the entry there."""
    for j in range(len(pins)):
        table = np.uint32(0)
        for entry in range(ENTRIES):
            table |= np.uint32(entries[j, entry] > 0) << np.uint32(entry)
        a, b, c, d = bits[pins[j, 0]], bits[pins[j, 1]], bits[pins[j, 2]], bits[pins[j, 3]]
        address, sign = addresses[j], signs[j]
        for n in range(bits.shape[1]):
            address[n] = a[n] | b[n] << 1 | c[n] << 2 | d[n] << 3
        for n in range(bits.shape[1]):
            sign[n] = np.float32(np.int32(table >> np.uint32(address[n]) & 1) * 2 - 1)


@_compiled
def entry_gradients(addresses: Bytes, errors: Floats, out: Floats) -> None:
    """Each entry's: the sum of the errors of the samples that address it.

    Table `j` has the row `j % len(errors)` of the errors.
    """
    out[:] = 0
    for j in range(len(addresses)):
        address, error, sums = addresses[j], errors[j % len(errors)], out[j]
        for n in range(len(address)):
            sums[address[n]] += error[n]


@_compiled
def candidate_gradients(
    bits: Bytes, addresses: Bytes, errors: Floats, slopes: Floats, candidates: Indices, out: Floats
) -> None:
    """Each candidate input's: its covariance with the gradient of the pin that it could drive.

    Only their differences matter, so those of a pin are made to sum to zero.
    """
    count, rivals = bits.shape[1], candidates.shape[2]
    pulls = np.empty(count, np.float32)
    for j in range(len(addresses)):
        address, error = addresses[j], errors[j % len(errors)]
        for pin in range(PINS):
            slope, gradients = slopes[j, pin], out[j, pin]
            for n in range(count):
                pulls[n] = error[n] * slope[address[n]]
            pulls -= pulls.sum() / np.float32(count)
            for k in range(rivals):
                row, total = bits[np.uint32(candidates[j, pin, k])], np.float32(0)
                for n in range(count):
                    total += pulls[n] * np.float32(row[n])
                gradients[k] = total
            gradients -= gradients.sum() / np.float32(rivals)


@_compiled
def adam(
    values: Floats, gradients: Floats, moments: Floats, rate: float, step: int, limit: float
) -> None:
    """One step of Adam on flat arrays, which keeps the values within ±`limit`. `step` counts from 1."""
    size = np.float32(rate * np.sqrt(1 - 0.995**step) / (1 - 0.9**step))
    means, squares, most = moments[0], moments[1], np.float32(limit)
    for n in range(len(values)):
        means[n] += np.float32(0.1) * (gradients[n] - means[n])
        squares[n] += np.float32(0.005) * (gradients[n] * gradients[n] - squares[n])
        moved = values[n] - size * means[n] / (np.sqrt(squares[n]) + np.float32(1e-8))
        values[n] = min(most, max(-most, moved))
