"""Labels and task names: their order, and finding them again however a file spells them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Label
from hdloom.errors import InputError

_FEW = 4
_MOST_FRACTIONS = 11
"""Enough classes for tenths from 0 to 1, or for ratings in half stars."""


def as_number(name: Label) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None


def composed(text: str) -> str:
    """With its accents encoded in one way."""
    return unicodedata.normalize("NFC", text)


def caseless(name: Label) -> str:
    """A name without what a slip of the hand changes: its case, its letters' width, a final stop."""
    plain = unicodedata.normalize("NFKC", str(name)).casefold()
    return composed(plain[:1] + plain[1:].rstrip(".,;"))


def folded(name: str) -> str:
    """A column's name without its letter case and its kind of spacing."""
    return re.sub(r"[\s_]+", " ", caseless(name))


def is_code(name: Label) -> bool:
    """Whether a name has so few letters that their case may matter, as in `Aa` or `Cm7`."""
    return 0 < sum(map(str.isalpha, str(name))) < 3


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """For each name, the commonest way in which it is spelled.

    `3.0` is always `3`, and single letters always differ. Otherwise another letter case must be
    plainly a slip.
    """
    commonest, usual = dict[str, str](), {}
    for name, count in counts.most_common():
        if re.fullmatch(r"-?\d\.\d{6,}e\+\d\d", name) and not float(name) % 1:  # As NumPy saves 3.
            usual[name] = commonest.setdefault(whole := str(int(float(name))), whole)
            continue
        form = re.sub(r"^(-?\d+)\.0+$", r"\1", caseless(name) if len(name) > 1 else name)
        usual[name] = other = commonest.setdefault(form, name)
        if name != other and as_number(name) is None and not _is_slip(name, other, counts):
            raise InputError(f"has {other!r} in {counts[other]:,} rows and {name!r} in {count:,}")
    return usual


def _is_slip(name: str, usual: str, counts: Counter[str]) -> bool:
    """A spelling used once among several; or a word that is rare, or has a stray capital a few times."""
    if counts[name] == 1 and counts[usual] >= _FEW:
        return True
    stray_capital = counts[name] <= _FEW and name[1:] == usual[1:]
    return not is_code(name) and (stray_capital or counts[usual] >= 9 * counts[name])


def find_columns(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Where each of the `wanted` names is among those `present`.

    Exact names pair up first. Of the rest, two pair up if no other is `folded` to the same.
    """
    places: list[int | None] = [None] * len(wanted)
    for form in (composed, folded):
        free, taken = defaultdict[str, list[int]](list), set(places)
        for place, name in enumerate(present):
            free[form(name)] += [place] * (place not in taken)
        lacking = {n: form(name) for n, name in enumerate(wanted) if places[n] is None}
        rivals = Counter(lacking.values())
        for n, name in lacking.items():
            if len(free[name]) > 1:
                raise InputError(f"{len(free[name])} columns are called {wanted[n]!r}")
            if free[name] and rivals[name] == 1:
                [places[n]] = free[name]
    return places


def distinct(names: NDArray[np.generic]) -> tuple[Label, ...]:
    """In order of value if all are numbers, so that text and arrays give the same model."""
    found = sorted(np.unique(names).tolist())
    numbers = [as_number(name) for name in found]
    return tuple(found if None in numbers else sorted(found, key=float))


def find(
    names: NDArray[np.generic], known: Sequence[Label], *, exact: bool = False
) -> NDArray[np.int64]:
    """Where each name is in `known`, or −1.

    An exact spelling comes first. Failing that, and unless it must be `exact`, letter case and the
    form of a number (`3`, `3.0`) are ignored, provided that leaves one candidate.
    """
    forms: list[Callable[[Label], object]] = [lambda name: composed(str(name))]
    forms += [] if exact else [caseless, as_number]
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
    return np.asarray(found[inverse])


def are_quantities(labels: NDArray[np.generic]) -> bool:
    """Whether labels are measurements rather than classes: fractions, and many different ones."""
    numbers = [as_number(label) for label in np.unique(labels).tolist()]
    many = len(numbers) > min(_MOST_FRACTIONS, max(2, len(labels) // 2))
    return many and None not in numbers and any(number % 1 for number in numbers if number)
