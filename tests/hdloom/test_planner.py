import pytest

import hdloom
from hdloom.planner import estimate, plan


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-12f", "ulx3s-85f"])
@pytest.mark.parametrize(
    "sizes", [(1, 2, 1, [2]), (4, 16, 2048, [3]), (784, 4, 5000, [2] * 5), (37, 8, 1000, [100])]
)
def test_a_folding_is_found(random_model, board, sizes):
    target = plan(random_model(*sizes)[0], board)
    assert estimate(target.design, target.board).within(target.board.capacity)


def test_more_luts_buy_speed(five_tasks):
    small, large = (plan(five_tasks, "ulx3s-25f", luts=luts).design for luts in (2000, 12000))
    assert large.cycles * 4 < small.cycles


@pytest.mark.slow
def test_every_folding_gives_the_same_answers(five_tasks, digits):
    designs = list(five_tasks.design_type().candidates(five_tasks))
    for design in designs[:: len(designs) // 4]:
        result = hdloom.simulate(five_tasks, digits[1], folding=design.folding_text, limit=50)
        assert (result.mismatches, result.cycles_per_sample) == (0, design.cycles)
