"""A core on AXI or Wishbone, against the bus models of cocotbext, with random stalls."""

import itertools
import json
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from hdloom.rtl.registers import NO_ROW, ControlBit, Register, StatusBit

SCENARIO = json.loads(Path(cocotb.plusargs["scenario"]).read_text())
IS_AXI = hasattr(cocotb.top, "s_axis_tdata")


def numbers(fields):
    return [[int(n, 16) for n in word] for word in zip(*fields.values(), strict=True)]


def samples():
    """The words, the task and the result of each."""
    words = numbers(SCENARIO["inputs"]["i"])
    beats = len(words) // SCENARIO["samples"]
    for n, result in enumerate(numbers(SCENARIO["outputs"]["o"])):
        data, tasks = zip(*words[n * beats : (n + 1) * beats], strict=True)
        yield list(data), tasks[0], result


def frames():
    """Good samples, between frames that end early or late, for which the result is `None`."""
    for n, (words, task, result) in enumerate(samples()):
        yield words, task, result
        wrong = [words[:1], words[:-1], [*words, 0], words * 2, words * 3 + words[:2]][n % 5]
        yield wrong, task, None


def pauses(share):
    return (random.random() < share for _ in itertools.count())


class Registers:
    def __init__(self, dut):
        self.dut = dut
        self.parts = -(-4 * len(SCENARIO["inputs"]["i"]["levels"][0]) // 32)
        if IS_AXI:
            self.bus = axi.AxiLiteMaster(
                axi.AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst
            )
            for side, names in (
                (self.bus.write_if, ("aw", "w", "b")),
                (self.bus.read_if, ("ar", "r")),
            ):
                for name in names:
                    getattr(side, f"{name}_channel").set_pause_generator(pauses(0.4))
        else:
            pins = {pin: pin for pin in ("cyc", "stb", "we", "adr", "ack")}
            pins |= {"datwr": "dat_w", "datrd": "dat_r"}
            self.bus = WishboneMaster(dut, "wb", dut.clk, timeout=10, signals_dict=pins)

    async def read(self, register):
        if IS_AXI:
            return await self.bus.read_dword(4 * register.number)
        [reply] = await self.bus.send_cycle([WBOp(register.number, idle=random.randrange(3))])
        return int(reply.datrd)

    async def write(self, register, *values, size=4):
        """Whether all were accepted."""
        if IS_AXI:
            writes = [
                cocotb.start_soon(
                    self.bus.write(4 * register.number, value.to_bytes(size, "little"))
                )
                for value in values
            ]
            return all([(await write).resp == axi.AxiResp.OKAY for write in writes])
        cycle = [WBOp(register.number, v, random.randrange(3), 2**size - 1) for v in values]
        return [reply.ack for reply in await self.bus.send_cycle(cycle)] == [1] * len(values)

    async def wait_for(self, bit):
        while not await self.read(Register.STATUS) & bit:
            pass

    async def send(self, words, *, cut=0):
        parts = [word >> 32 * n & 0xFFFF_FFFF for word in words for n in range(self.parts)]
        for n, part in enumerate(parts := parts[: len(parts) - cut], start=1):
            await self.wait_for(StatusBit.READY)
            assert await self.write(Register.DATA if n < len(parts) else Register.DATA_LAST, part)

    async def result(self):
        await self.wait_for(StatusBit.RESULT)
        fields = [await self.read(Register[name]) for name in ("ROW", "DISTANCE", "RUNNER_UP")]
        assert await self.write(Register.NEXT, 0)
        return None if fields[0] == NO_ROW else fields


async def started(dut):
    """A core that was made from another model, with the scenario's loaded over it."""
    for port, value in {"rst": 1, **SCENARIO["ties"]}.items():
        dut[port].value = value
    Clock(dut.clk, 10, unit="ns").start()
    if IS_AXI:
        dut.s_axis_tvalid.value = dut.m_axis_tready.value = 0
    await ClockCycles(dut.clk, 1)
    registers = Registers(dut)
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    await ClockCycles(dut.clk, 2)
    for _, run in itertools.groupby(enumerate(numbers(SCENARIO["load"])), lambda n: n[1][0] - n[0]):
        addresses, words = zip(*(word for _, word in run), strict=True)
        assert await registers.write(Register.LOAD_ADDRESS, addresses[0])
        assert await registers.write(Register.LOAD_DATA, *words)
    return registers


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def classifies_through_registers(dut):
    registers = await started(dut)
    assert await registers.write(Register.CONTROL, ControlBit.REGISTERS)
    for words, task, result in frames():
        assert await registers.write(Register.TASK, task)
        await registers.send(words)
        assert await registers.result() == result
    await registers.send(next(samples())[0], cut=1)
    assert await registers.result() is None
    assert await registers.read(Register.STATUS) == StatusBit.READY | StatusBit.IDLE


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def refuses_misuse_and_can_be_flushed(dut):
    registers = await started(dut)
    words, task, result = next(samples())
    assert await registers.write(Register.CONTROL, ControlBit.REGISTERS)
    assert await registers.write(Register.TASK, task)
    for register, value in ((Register.ID, 0), (Register.NEXT, 0), (Register.TASK, 3)):
        assert not await registers.write(register, value)
    assert not await registers.write(Register.TASK, 1 - task % 2, size=1)
    for _ in range(3):
        assert await registers.write(Register.DATA, 1)
        assert not await registers.write(Register.LOAD_DATA, 0)
    assert await registers.write(Register.CONTROL, ControlBit.REGISTERS | ControlBit.FLUSH)
    await registers.send(words)
    assert await registers.result() == result


if IS_AXI:

    @cocotb.test(timeout_time=2, timeout_unit="ms")
    @cocotb.parametrize((("idle", "stall"), [(0, 0), (0.6, 0), (0, 0.99), (0.3, 0.3)]))
    async def classifies_a_stream(dut, idle, stall):
        registers = await started(dut)
        source, sink = (
            kind(axi.AxiStreamBus.from_prefix(dut, name), dut.clk, dut.rst, byte_lanes=1)
            for kind, name in ((axi.AxiStreamSource, "s_axis"), (axi.AxiStreamSink, "m_axis"))
        )
        source.set_pause_generator(pauses(idle))
        sink.set_pause_generator(pauses(stall))

        async def check(sent):
            for words, task, _ in sent:
                await source.send(axi.AxiStreamFrame(words, tuser=task))
            for *_, result in sent:
                frame = await sink.recv()
                *fields, zero = (frame.tdata[0] >> 32 * n & 0xFFFF_FFFF for n in range(4))
                assert (None if fields[0] == NO_ROW else fields) == result
                assert (len(frame.tdata), frame.tuser, zero) == (1, result is None, 0)

        words, _, _ = next(samples())
        await check([(words, 3, None), *frames()])
        for words, task, result in samples():
            assert await registers.write(Register.TASK, task)
            await check([(words, 0, result)])

        # The registers take over in the midst of a stream, and neither gets the other's result.
        assert await registers.write(Register.TASK, 0)
        streamed = cocotb.start_soon(check(list(frames())))
        await ClockCycles(dut.clk, 30)
        assert await registers.write(Register.CONTROL, ControlBit.REGISTERS)
        await registers.wait_for(StatusBit.READY)
        assert await registers.write(Register.TASK, task)
        await registers.send(words)
        assert await registers.result() == result
        assert await registers.write(Register.TASK, 0) and await registers.write(
            Register.CONTROL, 0
        )
        await streamed
        await ClockCycles(dut.clk, 200)
        assert sink.empty()
