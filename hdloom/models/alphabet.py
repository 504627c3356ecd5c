"""From texts to symbols."""

import logging
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Dataset
from hdloom.data.windows import pieces
from hdloom.errors import InputError, listed
from hdloom.golden.bits import Integers, batches
from hdloom.golden.ngram import BLANK
from hdloom.golden.task_key import MAX_TASKS

_log = logging.getLogger(__name__)


def _codes(texts: NDArray[Any], steps: int) -> NDArray[np.uint32]:
    """The first `steps` code points of each text, padded with zeros."""
    return np.ravel(texts).astype(f"U{steps}").view(np.uint32).reshape(-1, steps)


def _plain(character: str) -> str:
    return " " if character.isspace() else character.lower()[0]


@dataclass(frozen=True)
class Alphabet:
    """The quantiser of text. Letter case and kinds of space are ignored, and so are other characters."""

    characters: NDArray[np.uint32]
    """Code points, ascending."""
    symbols: NDArray[np.uint16]
    """The symbol of each character, from 1 up."""
    steps: int

    @classmethod
    def of(cls, texts: NDArray[Any], steps: int) -> Self:
        """The commonest characters in `texts`."""
        counts = np.bincount(np.frombuffer("".join(texts[:, 0]).encode("utf-32-le"), np.uint32))
        seen = [chr(code) for code in np.argsort(-counts, kind="stable") if code and counts[code]]
        kept = sorted(list(dict.fromkeys(map(_plain, seen)))[: MAX_TASKS - 1])  # A symbol is a key.
        number = {character: n for n, character in enumerate(kept, start=BLANK + 1)}
        spellings = {*seen, *"".join(kept).upper(), *kept, *"\t\n\r\xa0"}
        known = sorted(each for each in spellings if _plain(each) in number)
        symbols = [number[_plain(each)] for each in known]
        return cls(np.array(list(map(ord, known)), np.uint32), np.array(symbols, np.uint16), steps)

    @property
    def features(self) -> int:
        """How many symbols a sample becomes."""
        return self.steps

    @property
    def levels(self) -> int:
        return int(self.symbols.max()) + 1

    @property
    def form(self) -> Literal["NFC", "NFD"]:
        """How accents are encoded: composed, unless it has only loose ones."""
        known = "".join(map(chr, self.characters.tolist()))
        loose = any(map(unicodedata.combining, known)) and unicodedata.is_normalized(
            "NFD", " ".join(known)
        )
        return "NFD" if loose else "NFC"

    @cached_property
    def _table(self) -> NDArray[np.uint16]:
        table = np.full(int(self.characters[-1]) + 2, BLANK, np.uint16)
        table[self.characters] = self.symbols
        return table

    def __call__(self, texts: NDArray[Any]) -> Integers:
        return self._table.take(_codes(texts, self.steps), mode="clip")

    def shaped(self, texts: Dataset, least: int, *, training: bool) -> Dataset:
        """Texts as samples, each of which should have at `least` so many known characters."""
        texts = texts.normalised(self.form)
        texts = pieces(texts, self.steps) if training else texts
        symbols = (self(texts.x[batch]) for batch in batches(len(texts), self.steps))
        known = np.concatenate([(each != BLANK).sum(axis=1) for each in symbols])
        lengths = np.strings.str_len(texts.x[:, 0]).clip(max=self.steps)
        unread = (known < least) | (2 * known < lengths)
        if training:
            labels = texts.require_labels()
            if lost := np.setdiff1d(labels, labels[~unread]).tolist():
                raise InputError(
                    f"the model's alphabet lacks the characters of {listed(lost)}; train afresh"
                )
        if unread.any():
            _log.warning("%d texts have too few known characters to mean much", unread.sum())
        return texts
