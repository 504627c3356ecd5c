"""The cocotb bench for every stream block. `runner.Scenario` says what goes in and must come out."""

import json
import random
from collections import deque
from itertools import pairwise
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge


class _Stream:
    def __init__(self, dut: Any, name: str, fields: dict[str, list[str]]) -> None:
        self.name, self.fields = name, list(fields)
        self.valid, self.ready = dut[f"{name}_valid"], getattr(dut, f"{name}_ready", None)
        self.ports = [dut[f"{name}_{field}"] for field in fields]
        self.words = deque(
            [int(n, 16) for n in word] for word in zip(*fields.values(), strict=True)
        )
        self.cycles: list[int] = []
        self.waiting = False
        """Whether a word was on offer in the last cycle, and was not taken."""

    def settle(self, cycle: int) -> None:
        offered = bool(self.valid.value)
        self.waiting = offered and self.ready is not None and not self.ready.value
        if offered and not self.waiting:
            self.words.popleft()
            self.cycles.append(cycle)


class _Source(_Stream):
    def drive(self, idle: float) -> None:
        if self.waiting:
            return
        self.valid.value = offering = bool(self.words) and random.random() >= idle
        # Between words the payload is noise, which must have no effect.
        word = self.words[0] if offering else [random.getrandbits(len(p)) for p in self.ports]
        for port, value in zip(self.ports, word, strict=True):
            port.value = value


class _Sink(_Stream):
    def drive(self, stall: float) -> None:
        if self.ready is not None:
            self.ready.value = random.random() >= stall

    def settle(self, cycle: int) -> None:
        where = f"{self.name} word {len(self.cycles)}"
        assert self.valid.value or not self.waiting, f"{where} was withdrawn while stalled"
        if self.valid.value:
            assert self.words, f"{where} is one too many"
            got = [int(port.value) for port in self.ports]
            assert got == self.words[0], f"{where}: {self.fields} are {got}, not {self.words[0]}"
        super().settle(cycle)


class _Bench:
    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.scenario = json.loads(Path(str(cocotb.plusargs["scenario"])).read_text())
        for port, value in self.scenario["ties"].items():
            dut[port].value = value
        Clock(dut.clk, 10, unit="ns").start()

    async def start(self) -> None:
        await self.reset()
        if load := self.scenario["load"]:
            await self.run({"load": load}, {}, idle=0, stall=0, quiet_cycles=4)

    async def reset(self) -> None:
        for name in [*self.scenario["inputs"], "load"]:
            if hasattr(self.dut, f"{name}_valid"):
                self.dut[f"{name}_valid"].value = 0
        self.dut.rst.value = 1
        await ClockCycles(self.dut.clk, 1)
        self.dut.rst.value = 0

    async def play(self, *, idle: float, stall: float, stop: int | None = None) -> list[_Stream]:
        scenario = self.scenario
        unused: dict[str, Any] = (
            {"load": {"address": [], "data": []}} if hasattr(self.dut, "load_valid") else {}
        )
        return await self.run(
            {**scenario["inputs"], **unused}, scenario["outputs"], idle=idle, stall=stall, stop=stop
        )

    async def run(
        self,
        inputs: dict[str, Any],
        outputs: dict[str, Any],
        *,
        idle: float,
        stall: float,
        quiet_cycles: int = 50,
        stop: int | None = None,
    ) -> list[_Stream]:
        """Run until all words have moved and nothing more comes, or until `stop` have gone in."""
        sources = [_Source(self.dut, *stream) for stream in inputs.items()]
        sinks = [_Sink(self.dut, *stream) for stream in outputs.items()]
        streams: list[_Stream] = [*sources, *sinks]
        cycle = last_move = blocked_until = filling = 0
        while any(s.words for s in streams) or cycle < last_move + quiet_cycles:
            if len(sources[0].cycles) == stop:
                break
            assert cycle < last_move + self.scenario["patience"], "the design has stopped"
            if stall and cycle > blocked_until + 100 and random.random() < 0.01:
                blocked_until, filling = cycle + random.randrange(300), random.random() < 0.3
            if filling and last_move == cycle - 1 < blocked_until:
                blocked_until = cycle + 200  # And so on, until every buffer is full.
            for source in sources:
                source.drive(idle)
            for sink in sinks:
                sink.drive(1 if cycle < blocked_until else stall)
            await RisingEdge(self.dut.clk)
            for stream in streams:
                stream.settle(cycle)
            last_move = max((s.cycles[-1] for s in streams if s.cycles), default=0)
            cycle += 1
        return streams


@cocotb.test()
async def keeps_its_timing_at_full_rate(dut: Any) -> None:
    bench = _Bench(dut)
    await bench.start()
    streams = {stream.name: stream.cycles for stream in await bench.play(idle=0, stall=0)}
    if (period := bench.scenario["period"]) is not None:
        per_sample = len(streams["o"]) // bench.scenario["samples"]
        ends = streams["o"][per_sample - 1 :: per_sample]
        assert {b - a for a, b in pairwise(ends)} == {period}, "samples are not a period apart"
    if (latency := bench.scenario["latency"]) is not None:
        assert streams["o"][-1] - streams["i"][-1] == latency


@cocotb.test()
@cocotb.parametrize((("idle", "stall"), [(0.7, 0.0), (0.0, 0.7), (0.3, 0.3)]))
async def survives_idle_and_stall(dut: Any, idle: float, stall: float) -> None:
    bench = _Bench(dut)
    await bench.start()
    await bench.play(idle=idle, stall=stall)


@cocotb.test()
async def forgets_a_sample_cut_short_by_reset(dut: Any) -> None:
    bench = _Bench(dut)
    await bench.start()
    words = len(next(iter(bench.scenario["inputs"]["i"].values())))
    per_sample = words // bench.scenario["samples"]
    await bench.play(idle=0, stall=0.5, stop=words - 1 - per_sample // 3)
    await (bench.start() if bench.scenario["rewrites_itself"] else bench.reset())
    await bench.play(idle=0, stall=0)
