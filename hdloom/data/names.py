"""Labels and task names: their order, and finding them again however a file spells them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Label


def as_number(name: Label) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None


def caseless(name: Label) -> str:
    """Without its letter case, and with its accents encoded in one way."""
    return unicodedata.normalize("NFC", str(name).casefold())


def folded(name: str) -> str:
    """A column's name, also without its spacing."""
    return re.sub(r"[\s_]+", " ", caseless(name))


def unified(names: NDArray[np.str_]) -> NDArray[np.str_]:
    """Respell `Cat` among `cat`, or `3.0` among `3`, as the commoner. Single letters stay apart."""
    spellings, inverse, counts = np.unique(names, return_inverse=True, return_counts=True)
    forms = [
        re.sub(r"^(-?\d+)\.0+$", r"\1", name.casefold() if len(name) > 1 else name)
        for name in map(partial(unicodedata.normalize, "NFC"), spellings.tolist())
    ]
    usual = {forms[n]: spellings[n] for n in np.argsort(counts, kind="stable")}
    return np.asarray(np.array([usual[form] for form in forms])[inverse])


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
    forms: list[Callable[[Label], object]] = [str, caseless, as_number]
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
