"""What is asked of training, and what the training of an encoder gives."""

from typing import NamedTuple

import numpy as np

from hdloom.binary.heads import Heads
from hdloom.golden.bits import Integers
from hdloom.golden.heads import Value
from hdloom.golden.quantiser import Quantiser
from hdloom.models.alphabet import Alphabet
from hdloom.models.binary import AnyEncoder
from hdloom.models.rules import RULES, Rule


class Recipe(NamedTuple):
    """What was asked of training, with the defaults filled in."""

    rule_name: str
    dim: int
    levels: int | None
    seed: int
    rng: np.random.Generator
    shift: int = 0
    epochs: int | None = None
    memory: str = "ram"
    heads: Heads = Heads()

    @property
    def rule(self) -> Rule:
        return RULES[self.rule_name]


class Trained(NamedTuple):
    """The parts in front of a memory, and signed votes for its bits if they were trained together."""

    quantiser: Quantiser | Alphabet
    encoder: AnyEncoder
    votes: Integers | None = None
    value: Value | None = None
    """The head of a regression."""
