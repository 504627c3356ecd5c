"""Choosing the fastest folding that fits a board."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hdloom import area
from hdloom.boards.table import BOARDS, Board, find_board
from hdloom.boards.toolchain import Resources
from hdloom.design import Design
from hdloom.errors import CheckFailed, InputError, as_input_error
from hdloom.model import Model
from hdloom.rtl.family import GENERIC, Family

Folding = str | Mapping[str, int]

_MANY_BRAMS, _SPREAD_MHZ = 64, 125.0
_FILL = 0.8
"""Beyond this share of the LUTs, placement gets slow and the clock falls."""


@dataclass(frozen=True)
class Target:
    """A design, and the board that it is for, if any."""

    design: Design[Any]
    board: Board | None = None

    @property
    def family(self) -> Family:
        return self.board.family if self.board else GENERIC

    @property
    def first_mhz(self) -> float:
        """The clock to try first. A design with many block RAMs spreads out, and has longer wires."""
        usual = self.design.usual_mhz[self.family.name]
        if self.board and estimate(self.design, self.board).brams > _MANY_BRAMS:
            return min(usual, _SPREAD_MHZ)
        return usual


def plan(
    model: Model,
    board: str | None = None,
    *,
    luts: int | None = None,
    folding: Folding | None = None,
    advise: bool = True,
) -> Target:
    """Use `folding`, or else the fastest one within `luts` that fits `board`.

    If none does, `advise` takes the time to find out what would.
    """
    kind = model.design_type()
    if luts is not None and (board is None or folding is not None):
        raise InputError(
            "--luts needs --board" if board is None else "give --luts or --folding, not both"
        )
    if board is None:
        return Target(kind.default(model) if folding is None else kind.folded(model, folding))

    with as_input_error():
        found = find_board(board)
    if folding is not None:
        design = kind.folded(model, folding)
        chosen = _fastest([design], found, found.capacity.luts)
        if chosen is None:
            raise CheckFailed(
                f"{_shortfall([design], found, found.capacity.luts)}; leave out --folding to have one chosen"
            )
        return Target(chosen, found)

    most = _most(found) if luts is None else min(luts, _most(found))
    comfortable = int(_FILL * found.capacity.luts)
    budgets = [min(comfortable, kind.usual_luts), comfortable, most] if luts is None else [most]
    designs = list(kind.candidates(model))
    chosen = next(filter(None, (_fastest(designs, found, budget) for budget in budgets)), None)
    if chosen is None:
        advice = f"; {_what_would_fit(model, found, most)}" if advise else ""
        raise CheckFailed(_shortfall(designs, found, most) + advice)
    return Target(chosen, found)


def estimate(design: Design[Any], board: Board) -> Resources:
    """The core and its serial link."""
    return design.estimate(board.family).plus(
        area.link(board.family, design.beat_bits, design.beats)
    )


def _most(board: Board) -> int:
    """The largest estimate that is worth trying to place."""
    return int(0.93 * board.capacity.luts)


def _placements(designs: Iterable[Design[Any]], board: Board) -> Iterator[Design[Any]]:
    for design in designs:
        if design.addressable:
            yield design
            if board.capacity.sprams:
                yield from (replace(design, spram=name) for name in design.spram_choices)


def _fastest(designs: Iterable[Design[Any]], board: Board, luts: int) -> Design[Any] | None:
    """SPRAM must be loaded before use, so among equals a design without it wins."""
    limit = board.capacity._replace(luts=luts, ffs=int(_FILL * board.capacity.ffs))
    costs = ((design, estimate(design, board)) for design in _placements(designs, board))
    fitting = [
        (d.cycles, bool(d.spram), cost.luts + 40 * cost.brams, n, d)
        for n, (d, cost) in enumerate(costs)
        if cost.within(limit)
    ]
    return min(fitting)[-1] if fitting else None


def _shortfall(designs: list[Design[Any]], board: Board, luts: int) -> str:
    limit = board.capacity._replace(luts=luts)

    def excess(cost: Resources) -> list[float]:
        return [need / max(have, 0.5) for need, have in zip(cost, limit, strict=True)]

    least = min(
        (estimate(d, board) for d in _placements(designs, board)),
        key=lambda c: max(excess(c)),
        default=None,
    )
    if least is None:
        return f"the design does not fit the {board.name}: a memory is too deep"
    worst = excess(least).index(max(excess(least)))
    unit = ("LUTs", "flip-flops", "block RAMs", "SPRAMs", "multipliers")[worst]
    need, have = least[worst], limit[worst]
    return f"the design does not fit the {board.name}: it needs about {need:,} {unit} of {have:,}"


def _what_would_fit(model: Model, board: Board, luts: int) -> str:
    kind, options = model.design_type(), []
    for share in (0.75, 0.5, 0.35, *(2.0**-n for n in range(2, 12))):
        smaller = kind.default(model).shrunk(share)
        if smaller and _fastest(kind.candidates(smaller[0]), board, luts):
            options.append(f"a model trained with {smaller[1]} would fit")
            break
    for other in map(find_board, BOARDS):
        if _fastest(kind.candidates(model), other, _most(other)):
            options.append(
                "a larger --luts would fit it"
                if other.name == board.name
                else f"this model fits the {other.name}"
            )
            break
    return ", and ".join(options) or "it takes fewer features or classes to fit"
