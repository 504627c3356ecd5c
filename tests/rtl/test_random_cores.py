import pytest
from random_cores import check
from subjects import subjects

SUBJECTS = subjects()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(8), 35, 134, 148, 221])
def test_matches_golden(seed):
    assert check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("name", SUBJECTS)
def test_the_thorough_benches_pass(name):
    SUBJECTS[name].bench(SUBJECTS[name].verilog(), {})
