"""Random sizes, foldings and families on the cocotb bench: `python benchmarks/random_designs.py [COUNT]`.

The tests run a few of the same kinds.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "benches"))

from random_cores import check


def outcome(seed: int) -> str:
    try:
        return f"{check(seed)} passed"
    except AssertionError as failure:
        return f"seed {seed} FAILED: {failure}"


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        outcomes = Counter(pool.map(outcome, range(int(sys.argv[1]) if sys.argv[1:] else 300)))
    for what, count in outcomes.items():
        print(count, what)
