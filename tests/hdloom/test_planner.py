import pytest

import hdloom
from hdloom.hardware.design import Design
from hdloom.hardware.planner import estimate, plan


@pytest.mark.slow
@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-12f"])
def test_an_estimate_is_near_the_real_synthesis(random_model, board, tmp_path):
    model = random_model(37, 8, 1000, [7, 3])[0]
    target = plan(model, board, luts=2000)
    expected = estimate(target.design, target.board)
    built = hdloom.build(model, tmp_path, board=board, luts=2000, clock_mhz=25)
    assert expected.luts == pytest.approx(built.luts, rel=0.1)
    assert (expected.brams, target.design.cycles) == (built.brams, built.cycles_per_sample)


def test_more_luts_buy_speed(five_tasks):
    small, large = (plan(five_tasks, "ulx3s-25f", luts=luts).design for luts in (2000, 12000))
    assert large.cycles * 4 < small.cycles


@pytest.mark.slow
def test_every_folding_gives_the_same_answers(five_tasks, digits):
    designs = Design.candidates(five_tasks)
    for design in designs[:: len(designs) // 4]:
        result = hdloom.simulate(five_tasks, digits[1], folding=design.folding_text, limit=50)
        assert (result.mismatches, result.cycles_per_sample) == (0, design.cycles)
