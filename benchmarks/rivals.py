"""Boosted trees and a small network, each compiled to a pipeline that takes a sample on every cycle.

Both take 4-bit inputs, and end in hdloom's own argmin. Neither can stall, so neither pays for a queue.
"""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import data, stream, wiring

from hdloom.golden.bits import Integers
from hdloom.rtl.compressor import compress, plan_tree
from hdloom.rtl.ecp5 import ECP5
from hdloom.rtl.pipeline import Cuts, delay
from hdloom.rtl.tournament import nearest

BITS = 4


class Pipeline(wiring.Component):
    """`costs` makes a cost for each class from the input bits, and takes a step of `cuts` a cycle."""

    def __init__(
        self, features: int, classes: int, costs: Callable[[Module, Value, Cuts], list[Value]]
    ) -> None:
        self._costs, self.latency = costs, 0
        i, o = ({"levels": BITS * features}, {"row": range(classes)})
        streams = (stream.Signature(data.StructLayout(each), always_ready=True) for each in (i, o))
        super().__init__({"i": wiring.In(next(streams)), "o": wiring.Out(next(streams))})

    def elaborate(self, platform: object) -> Module:
        m, cuts = Module(), Cuts(1)
        m.d.comb += self.o.p.row.eq(nearest(m, self._costs(m, self.i.p.levels, cuts), 2, cuts).row)
        m.d.comb += self.o.valid.eq(delay(m, self.i.valid, cuts.cycles, name="valid", reset=True))
        self.latency = cuts.cycles
        return m


class Rival(NamedTuple):
    make: Callable[[], Pipeline]
    library: str = ""
    """The Verilog that it instantiates."""


def boosted_trees(
    x: Integers, y: Integers, *, trees: int, depth: int = 4, leaf_bits: int = 4
) -> Rival:
    """After TreeLUT (Khataei and Bazargan, 2025): shared comparators, few-bit leaves, a sum a class."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    booster = HistGradientBoostingClassifier(
        max_iter=trees,
        max_depth=depth,
        learning_rate=0.5,
        l2_regularization=1,
        early_stopping=False,
    )
    forests = [
        [tree.nodes for tree in each] for each in zip(*booster.fit(x, y)._predictors, strict=True)
    ]
    leaves = [[nodes["value"][nodes["is_leaf"] > 0] for nodes in forest] for forest in forests]
    unit = max(np.ptp(each) for forest in leaves for each in forest) / (2**leaf_bits - 1)
    scores = booster._baseline_prediction[0] + [sum(map(max, forest)) for forest in leaves]
    offsets = np.rint((scores.max() - scores) / unit).astype(int).tolist()

    def costs(m: Module, levels: Value, cuts: Cuts) -> list[Value]:
        levels = next(cuts)(m, levels, name="levels")
        compared, chosen, tests = next(cuts), next(cuts), dict[tuple[int, int], Value]()

        def cost(nodes: Any, best: float, at: int = 0) -> Value:
            node = nodes[at]
            if node["is_leaf"]:
                return Const(round((best - node["value"]) / unit))
            test = int(node["feature_idx"]), int(node["num_threshold"])
            if test not in tests:
                tests[test] = compared(m, levels.word_select(test[0], BITS) > test[1], name="test")
            right, left = (cost(nodes, best, node[side]) for side in ("right", "left"))
            width = max(
                len(right), len(left)
            )  # In gates, so that no register gets a reset of its own.
            return right & tests[test].replicate(width) | left & ~tests[test].replicate(width)

        sums = []
        for forest, values, offset in zip(forests, leaves, offsets, strict=True):
            useful = [
                (n, v) for n, v in zip(forest, values, strict=True) if round(np.ptp(v) / unit)
            ]
            terms = [chosen(m, cost(n, v.max()), name="leaf") for n, v in useful] + [Const(offset)]
            sums.append(
                [Cat(t[bit] for t in terms if bit < len(t)) for bit in range(max(map(len, terms)))]
            )
        depths = [len(plan_tree(tuple(map(len, columns)), ECP5())) for columns in sums]
        levels_of_adders = [next(cuts) for _ in range(max(depths))]
        totals = [
            delay(
                m, compress(m, columns, ECP5(), levels_of_adders), max(depths) - own, name="total"
            )
            for columns, own in zip(sums, depths, strict=True)
        ]
        return [Cat(total, Const(0, max(map(len, totals)) - len(total))) for total in totals]

    return Rival(lambda: Pipeline(x.shape[1], len(forests), costs))


def _quantised_network(x: Integers, y: Integers, hidden: int) -> list[Integers]:
    """Two layers of 4-bit weights, and their biases, trained with the rounding in place."""
    import torch

    from hdloom.descent import minimise, seeded, straight_through

    with seeded(0):
        sizes = (x.shape[1], hidden), (hidden,), (hidden, y.max() + 1), (y.max() + 1,)
        real = [torch.nn.Parameter(0.2 * torch.randn(size)) for size in sizes]
        inputs, wanted = torch.tensor(x, dtype=torch.float32), torch.tensor(y)

        def whole() -> list[torch.Tensor]:
            scaled = (8 * p.clamp(-0.9, 0.9) if p.ndim > 1 else 128 * p for p in real)
            return [straight_through(each, each.round()) for each in scaled]

        def loss(batch: torch.Tensor) -> torch.Tensor:
            first, first_bias, second, second_bias = whole()
            active = ((inputs[batch] @ first + first_bias) / 16).clamp(0, 15)
            logits = straight_through(active, active.floor()) @ second + second_bias
            return torch.nn.functional.cross_entropy(logits / 12, wanted[batch])

        minimise(loss, torch.optim.Adam(real, 0.01), samples=len(x), epochs=200, what="the network")
    return [each.detach().long().numpy() for each in whole()]


def da4ml_network(x: Integers, y: Integers, *, hidden: int = 16) -> Rival:
    """A 4-bit network as adders, by da4ml, with a register after every one of them."""
    from da4ml.codegen import RTLModel
    from da4ml.trace import FixedVariableArrayInput, HWConfig, comb_trace
    from da4ml.trace.ops import quantize, relu

    first, first_bias, second, second_bias = _quantised_network(x, y, hidden)
    inputs = FixedVariableArrayInput(x.shape[1], HWConfig(1, -1, -1))
    active = relu((quantize(inputs, 0, BITS, 0) @ first + first_bias) * 2.0**-4, f=0)
    scores = quantize(active, 0, BITS, 0, overflow_mode="SAT") @ second + second_bias
    most = (15 * second.clip(min=0).sum(axis=0) + second_bias).max()
    logic = comb_trace(inputs, -scores + int(most))
    with tempfile.TemporaryDirectory() as folder:
        RTLModel(logic, "network", folder, latency_cutoff=1).write()
        sources = sorted(Path(folder, "src").rglob("*.v"))
        library = "".join(
            p.read_text() for p in sources if p.stem not in ("lookup_table", "multiplier")
        )
        cycles = 1 + sum("_stage" in path.name for path in sources)
        wrapper = Path(folder, "src/network_wrapper.v").read_text()
    width = (int(re.search(r"output \[(\d+):0\]", wrapper)[1]) + 1) // len(second_bias)

    def costs(m: Module, levels: Value, cuts: Cuts) -> list[Value]:
        out = Signal(width * len(second_bias))
        m.submodules += Instance(
            "network_wrapper", i_clk=ClockSignal(), i_model_inp=levels, o_model_out=out
        )
        for _ in range(cycles):
            next(cuts)
        return [out.word_select(n, width) for n in range(len(second_bias))]

    return Rival(lambda: Pipeline(x.shape[1], len(second_bias), costs), library)
