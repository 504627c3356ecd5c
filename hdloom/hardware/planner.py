"""Choosing the fastest folding that fits a board."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from hdloom.boards.table import BOARDS, FAMILIES, SYNTHESISERS, TOOLCHAINS, Board, find_board
from hdloom.boards.toolchain import Resources, Synthesiser, Toolchain
from hdloom.errors import CheckFailed, InputError, as_input_error
from hdloom.hardware import area
from hdloom.hardware.design import Design
from hdloom.hardware.lookup import stage_kinds
from hdloom.hardware.stage import Folding
from hdloom.hardware.standalone import StandaloneDesign
from hdloom.models.request import Request, Subject, as_request
from hdloom.rtl.family import GENERIC, Family

_PORTABLE_MHZ = 48.0
_MANY_BRAMS, _EASY_HZ, _SPARE_CLOCK = 64, 16e6, 1.1
_FILL = 0.8
"""Beyond this share of the LUTs, placement gets slow and the clock falls."""


@dataclass(frozen=True)
class Target:
    """A design, and the board or at least the FPGA family that it is for, if any."""

    design: Design
    board: Board | None = None
    only_chip: Synthesiser | None = None

    @property
    def chip(self) -> Synthesiser | None:
        return self.board.toolchain if self.board else self.only_chip

    @property
    def family(self) -> Family:
        return self.chip.family if self.chip else GENERIC

    @property
    def flash_start(self) -> int:
        """The first address of the flash that is beyond any bitstream."""
        chips = [self.board.toolchain] if self.board else TOOLCHAINS.values()
        return max(chip.flash_start for chip in chips)

    @property
    def usual_mhz(self) -> float:
        """The clock that a design with these stages usually reaches."""
        pace = max(stage.pace for stage in self.design.stages)
        return self.chip.usual_mhz[pace] if isinstance(self.chip, Toolchain) else _PORTABLE_MHZ

    @property
    def is_crowded(self) -> bool:
        """Whether the design nearly fills its board's chip."""
        board = self.board
        return bool(board and estimate(self.design, board).luts > _FILL * board.capacity.luts)

    @property
    def first_mhz(self) -> float:
        """The clock to try first. A design with many block RAMs spreads out, and has longer wires."""
        if self.board and estimate(self.design, self.board).brams > _MANY_BRAMS:
            return min(self.usual_mhz, self.board.toolchain.usual_mhz.medium)
        return self.usual_mhz


def plan(
    subject: Subject,
    board: str | None = None,
    *,
    family: str | None = None,
    luts: int | None = None,
    folding: str | Folding | None = None,
    advise: bool = True,
) -> Target:
    """Use `folding`, or else the fastest one within `luts` that fits `board`.

    If none does, `advise` takes the time to find out what would.
    """
    request = as_request(subject)
    if luts is not None and (board is None or folding is not None):
        raise InputError(
            "--luts needs --board" if board is None else "give --luts or --folding, not both"
        )
    if family is not None and board is not None:
        raise InputError("give --board or --family, not both")
    if board is None:
        design = Design.default(request) if folding is None else Design.folded(request, folding)
        return Target(design, None, find_family(family or GENERIC.name))

    with as_input_error():
        found = find_board(board)
    if folding is not None:
        design = Design.folded(request, folding)
        chosen = _fastest([design], found, found.capacity.luts)
        if chosen is None:
            raise CheckFailed(
                f"{_shortfall([design], found, found.capacity.luts)}; leave out --folding to have one chosen"
            )
        return Target(chosen, found)

    most = _most(found) if luts is None else min(luts, _most(found))
    comfortable = int(_FILL * found.capacity.luts)
    usual = max(kind.usual_luts for kind in stage_kinds(request))
    budgets = [min(comfortable, usual), comfortable, most] if luts is None else [most]
    designs = Design.candidates(request)
    chosen = next(filter(None, (_fastest(designs, found, budget) for budget in budgets)), None)
    if chosen is None:
        advice = f"; {what_would_fit(request, found, most)}" if advise else ""
        raise CheckFailed(_shortfall(designs, found, most) + advice)
    return Target(chosen, found)


def find_family(name: str) -> Synthesiser | None:
    """`None` for portable Verilog."""
    if name.lower() not in FAMILIES:
        raise InputError(f"unknown family {name!r}; use {', '.join(FAMILIES)}")
    return SYNTHESISERS.get(name.lower())


def estimate(design: Design, board: Board) -> Resources:
    """The core, and its serial link or all that lets it stand alone."""
    chip, inlet = board.toolchain, design.ports.inlet
    if design.request.sensor:
        return design.estimate(chip).plus(StandaloneDesign(design).area(chip))
    return design.estimate(chip).plus(area.link(chip, inlet.word_bits, inlet.words))


def _most(board: Board) -> int:
    """The largest estimate that is worth trying to place."""
    return int(0.93 * board.capacity.luts)


def _placements(designs: Iterable[Design], board: Board) -> Iterator[Design]:
    for design in designs:
        if design.addressable:
            yield design
            for count in (1, 2) if board.capacity.sprams else ():
                for names in combinations(design.spram_choices, count):
                    yield replace(design, spram=names)


def _slowness(design: Design) -> float:
    """Its cycles. With a sensor there is no gain in more speed than an easy clock keeps up with."""
    if design.request.sensor:
        return max(_EASY_HZ, StandaloneDesign(design).least_hz())
    return design.cycles


def _fastest(designs: Iterable[Design], board: Board, luts: int) -> Design | None:
    """SPRAM must be loaded before use, so among equals a design without it wins."""
    limit = board.capacity._replace(luts=luts, ffs=int(_FILL * board.capacity.ffs))
    costs = ((design, estimate(design, board)) for design in _placements(designs, board))
    fitting = [
        (_slowness(d), len(d.spram), cost.luts + 40 * cost.brams, n, d)
        for n, (d, cost) in enumerate(costs)
        if cost.within(limit)
    ]
    if fitting and fitting[0][-1].request.sensor:  # A little more clock is worth less area.
        enough = _SPARE_CLOCK * min(fitting)[0]
        fitting = [(max(enough, slowness), *rest) for slowness, *rest in fitting]  # type: ignore[misc]
    return min(fitting)[-1] if fitting else None


def _shortfall(designs: list[Design], board: Board, luts: int) -> str:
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


def what_would_fit(
    request: Request[Any], board: Board, luts: int, *, other_boards_only: bool = False
) -> str:
    """Advice for a model that does not fit within `luts`: a smaller one, or a larger board."""
    options = []
    for share in (0.9, 0.75, 0.6, 0.5, 0.35, *(2.0**-n for n in range(2, 12))):
        smaller = next(
            filter(None, (k.shrunk(request.model, share) for k in stage_kinds(request))), None
        )
        if smaller and _fastest(Design.candidates(replace(request, model=smaller[0])), board, luts):
            options.append(f"a model trained with {smaller[1]} would fit")
            break
    for other in map(find_board, BOARDS):
        if other_boards_only and other.capacity.luts <= board.capacity.luts:
            continue
        if _fastest(Design.candidates(request), other, _most(other)):
            options.append(
                "a larger --luts would fit it"
                if other.name == board.name
                else f"this model fits the {other.name}"
            )
            break
    return ", and ".join(options) or "it takes fewer features or classes to fit"
