"""A binary model of text, or of windows of sensor rows."""

import logging
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from hdloom.binary.model import BinaryModel, dump_encoder, restore_encoder
from hdloom.data.dataset import Dataset
from hdloom.data.windows import pieces, windows
from hdloom.errors import InputError, check_range, some
from hdloom.golden.bits import Integers, batches
from hdloom.golden.ngram import BLANK, NGramEncoder
from hdloom.golden.quantiser import Quantiser
from hdloom.golden.task_key import MAX_TASKS
from hdloom.model_file import Arrays

if TYPE_CHECKING:
    from hdloom.binary.sequence_design import SequenceDesign


_log = logging.getLogger(__name__)

MAX_STEPS, MAX_NGRAM = 4096, 16


def check_lengths(steps: int, n: int) -> None:
    check_range("window", steps, 1, MAX_STEPS)
    check_range("ngram", n, 1, min(steps, MAX_NGRAM))


def _codes(texts: NDArray[Any], steps: int) -> NDArray[np.uint32]:
    """The first `steps` code points of each text, padded with zeros."""
    return np.ravel(texts).astype(f"U{steps}").view(np.uint32).reshape(-1, steps)


def _plain(character: str) -> str:
    return " " if character.isspace() else character.lower()[0]


@dataclass(frozen=True)
class Alphabet:
    """The quantiser of text. Letter case and kinds of space are ignored, and so are other characters."""

    characters: NDArray[np.uint32]
    """Code points, ascending, with"""
    symbols: NDArray[np.uint16]
    """the symbol of each, from 1 up."""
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


@dataclass(frozen=True)
class SequenceModel(BinaryModel):
    """Its encoder is an `NGramEncoder`. The quantiser of a window has cut points for every step."""

    kind = "sequence"

    @property
    def grams(self) -> NGramEncoder:
        assert isinstance(self.classifier.encoder, NGramEncoder)
        return self.classifier.encoder

    @property
    def core_inputs(self) -> int:
        return self.features if self.grams.step else self.grams.steps

    @property
    def layout(self) -> Any:
        return self.schema.table or self.schema.sample_shape[-1]

    def shaped(self, data: Dataset, *, training: bool) -> Dataset:
        steps, stride = self.grams.steps, self.schema.stride
        if stride and data.x.shape[1] * steps == self.features and len(data.sample_shape) < 2:
            return windows(data, steps, stride, one_label=training)
        if isinstance(self.quantiser, Alphabet):
            data = data.normalised(self.quantiser.form)
            data = pieces(data, steps) if training else data
            self._check_alphabet(data, training=training)
        return data

    def _check_alphabet(self, texts: Dataset, *, training: bool) -> None:
        steps = self.grams.steps
        symbols = (self.to_core(texts.x[batch]) for batch in batches(len(texts), steps))
        known = np.concatenate([(each != BLANK).sum(axis=1) for each in symbols])
        unread = (known < self.grams.n) | (
            2 * known < np.strings.str_len(texts.x[:, 0]).clip(max=steps)
        )
        if training:
            labels = texts.require_labels()
            if lost := np.setdiff1d(labels, labels[~unread]).tolist():
                raise InputError(
                    f"the model's alphabet lacks the characters of {some(lost)}; train afresh"
                )
        if unread.any():
            _log.warning("%d texts have too few known characters to mean much", unread.sum())

    def learning(self, tasks: int, classes: int | None = None) -> Self:
        raise InputError("a model of sequences cannot learn on the chip; use `learn` on the host")

    def design_type(self) -> "type[SequenceDesign]":
        from hdloom.binary.sequence_design import SequenceDesign  # Amaranth is slow to import.

        return SequenceDesign

    def _dump_encoding(self) -> tuple[dict[str, Any], Arrays]:
        grams, quantiser = self.grams, self.quantiser
        sizes = {"dim": grams.dim, "n": grams.n, "steps": grams.steps}
        if isinstance(quantiser, Alphabet):
            alphabet: Arrays = {"characters": quantiser.characters, "symbols": quantiser.symbols}
            return {"grams": sizes}, alphabet
        assert grams.step
        description, arrays = dump_encoder(grams.step)
        return {"grams": sizes, **description}, {"cuts": quantiser.cuts, **arrays}

    @classmethod
    def _restore_encoding(cls, description: dict[str, Any], arrays: Arrays) -> tuple[Any, Any]:
        grams = NGramEncoder(**description["grams"])
        check_lengths(grams.steps, grams.n)
        if "characters" in arrays:
            return Alphabet(arrays["characters"], arrays["symbols"], grams.steps), grams
        step = restore_encoder(len(arrays["cuts"]) // grams.steps, description, arrays)
        return Quantiser(arrays["cuts"]), replace(grams, step=step)
