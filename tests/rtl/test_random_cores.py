import pytest
from random_cores import check
from thorough import thorough_designs, thorough_scenario

from hdloom.emitting import core_verilog
from hdloom.planner import Target
from hdloom.simulators import check_with_cocotb

DESIGNS = thorough_designs()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(8), 35, 134, 148, 221])
def test_matches_golden(seed):
    assert check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_the_thorough_scenario(name):
    assert check_with_cocotb(
        core_verilog(Target(DESIGNS[name][0])), thorough_scenario(*DESIGNS[name])
    )
