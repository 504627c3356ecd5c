"""A whole search on ECP5: keys for 16 tasks, 10 rows of 512 bits in RAM, and the argmin.

The score is millions of bit comparisons per second per LUT.
"""

import numpy as np
from routing import HEADINGS, route

from hdloom.boards.table import FAMILIES
from hdloom.flow.emit import emit
from hdloom.flow.simulators import open_harness
from hdloom.golden.associative_memory import AssociativeMemory as GoldenMemory
from hdloom.golden.bits import pack
from hdloom.rtl.associative_memory import AssociativeMemory, SearchShape
from hdloom.rtl.ram import fold
from hdloom.sim.words import numbers, words

DIM, ROWS, TASKS, QUERIES = 512, 10, 16, 100

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    golden = GoldenMemory(rng.random((ROWS, DIM)) < 0.5, (ROWS,) * TASKS)
    queries, tasks = rng.random((QUERIES, DIM)) < 0.5, rng.integers(TASKS, size=QUERIES)
    wanted = golden.match(golden.distances(pack(queries), tasks))._asdict()
    shape = SearchShape(dim=DIM, rows=ROWS, tasks=TASKS, beat=64, lanes=DIM, parallel=1)

    def search() -> AssociativeMemory:
        images = shape.images(golden.rows, np.array(golden.row_counts))
        return AssociativeMemory(shape, images=images, family=FAMILIES["ecp5"])

    stimulus = words(bits=fold(queries, 1, shape.beat), task=tasks.repeat(shape.replay.beats))
    with open_harness(emit(search, "search", "", shape)) as harness:
        run = harness.run({"i": stimulus}, {"o": words(**wanted)}, patience=100)
    assert all(np.array_equal(numbers(run.outputs["o"][name]), wanted[name]) for name in wanted)
    cycles, latency = np.diff(run.cycles["o"]).max(), run.cycles["o"][0] - run.cycles["i"][0]

    figures = route(search(), "ecp5")
    score = DIM * ROWS / cycles * figures.mhz / figures.luts
    print(f"| {HEADINGS} | Cycles a query | Latency, cycles | Score |")
    print(f"| {figures} | {cycles} | {latency} | {score:.1f} |")
