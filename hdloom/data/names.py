"""Labels and task names: their order, and finding them again however a file spells them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Label


def as_number(name: Label) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None


def distinct(names: NDArray[np.generic]) -> tuple[Label, ...]:
    """In order of value if all are numbers, so that text and arrays give the same model."""
    found = sorted(np.unique(names).tolist())
    numbers = [as_number(name) for name in found]
    return tuple(found if None in numbers else sorted(found, key=float))


def find(names: NDArray[np.generic], known: Sequence[Label]) -> NDArray[np.int64]:
    """Where each name is in `known`, or −1.

    An exact spelling comes first. Failing that, letter case and the form of a number (`3`, `3.0`)
    are ignored, provided that leaves one candidate.
    """
    forms: list[Callable[[Label], object]] = [str, lambda name: str(name).casefold(), as_number]
    spellings, inverse = np.unique(names, return_inverse=True)
    found = np.full(len(spellings), -1)
    for form in forms:
        places: dict[object, int] = {}
        for place, name in enumerate(known):
            places[form(name)] = -1 if form(name) in places else place
        places.pop(None, None)
        found = np.where(
            found < 0, [places.get(form(name), -1) for name in spellings.tolist()], found
        )
    return found[inverse]
