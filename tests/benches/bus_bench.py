"""A core on AXI or Wishbone, against the bus models of cocotbext, with random stalls."""

import itertools
import json
import random
import struct
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from hdloom.rtl.ports.registers import NO_RESULT, NUMBER_BITS, ControlBit, Register, StatusBit
from hdloom.rtl.ram import ADDRESS

SCENARIO = json.loads(Path(cocotb.plusargs["scenario"]).read_text())
RESULTS = [SimpleNamespace(number=number) for number in (6, 7, 8)]
IS_AXI = hasattr(cocotb.top, "s_axis_tdata")
RESET = "aresetn" if IS_AXI else "rst"


def numbers(fields):
    return [[int(n, 16) for n in word] for word in zip(*fields.values(), strict=True)]


[[IDENTITY, BITS, WORD_BITS]] = numbers(SCENARIO["outputs"]["shape"])


def samples():
    """The words, the task and the result of each."""
    words = numbers(SCENARIO["inputs"]["i"])
    beats = len(words) // SCENARIO["samples"]
    for n, result in enumerate(numbers(SCENARIO["outputs"]["o"])):
        data, tasks = zip(*words[n * beats : (n + 1) * beats], strict=True)
        noisy = [word | random.getrandbits(WORD_BITS - BITS) << BITS for word in data]
        yield noisy, tasks[0], result


def frames():
    """Good samples, between frames that end early or late, for which the result is `None`."""
    for n, (words, task, result) in enumerate(samples()):
        yield words, task, result
        wrong = [words[:1], words[:-1], [*words, 0], words * 2, words * 3 + words[:2]][n % 5]
        yield wrong, task, None


def octets(words):
    return b"".join(word.to_bytes(WORD_BITS // 8, "little") for word in words)


def pauses(share):
    return (random.random() < share for _ in itertools.count())


class Registers:
    def __init__(self, dut):
        self.dut = dut
        self.parts = -(-BITS // 32)
        if IS_AXI:
            self.bus = axi.AxiLiteMaster(
                axi.AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.aresetn, False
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
            reply = await self.bus.read(4 * register.number, 4)
            assert reply.resp == axi.AxiResp.OKAY
            return int.from_bytes(reply.data, "little")
        [reply] = await self.bus.send_cycle([WBOp(register.number, idle=random.randrange(3))])
        assert reply.ack == 1
        return int(reply.datrd)

    async def write(self, register, *values, select=0b1111):
        """Whether all were accepted."""
        if IS_AXI:
            channel = self.bus.write_if.w_channel

            def send(word):  # The model can only leave out bytes at the ends.
                word.wstrb = select
                return type(channel).send(channel, word)

            channel.send = send
            data = (value.to_bytes(4, "little") for value in values)
            writes = [cocotb.start_soon(self.bus.write(4 * register.number, each)) for each in data]
            return all([(await write).resp == axi.AxiResp.OKAY for write in writes])
        cycle = [WBOp(register.number, value, random.randrange(3), select) for value in values]
        return [reply.ack for reply in await self.bus.send_cycle(cycle)] == [1] * len(values)

    async def wait_for(self, bit):
        while not await self.read(Register.STATUS) & bit:
            pass

    def writes(self, words, *, cut=0):
        """The register and the value of each write that a frame takes."""
        parts = [word >> 32 * n & 0xFFFF_FFFF for word in words for n in range(self.parts)]
        *most, last = parts[: len(parts) - cut]
        return [*((Register.DATA, part) for part in most), (Register.DATA_LAST, last)]

    async def send(self, words, *, cut=0):
        for write in self.writes(words, cut=cut):
            await self.wait_for(StatusBit.READY)
            assert await self.write(*write)

    async def result(self):
        await self.wait_for(StatusBit.RESULT)
        fields = [await self.read(register) for register in RESULTS]
        assert self.dut.irq.value == bool(await self.read(Register.CONTROL) & ControlBit.INTERRUPT)
        assert await self.write(Register.NEXT, 0)
        return None if fields[0] == NO_RESULT else fields


async def started(dut):
    """A core that was made from another model, with the scenario's loaded over it."""
    for port, value in {RESET: int(not IS_AXI), **SCENARIO["ties"]}.items():
        dut[port].value = value
    Clock(dut.clk, 10, unit="ns").start(start_high=False)
    if IS_AXI:
        dut.s_axis_tvalid.value = dut.m_axis_tready.value = 0
    await ClockCycles(dut.clk, 1)
    registers = Registers(dut)
    await ClockCycles(dut.clk, 2)
    dut[RESET].value = int(IS_AXI)
    await ClockCycles(dut.clk, 2)
    for _, run in itertools.groupby(enumerate(numbers(SCENARIO["load"])), lambda n: n[1][0] - n[0]):
        addresses, words = zip(*(word for _, word in run), strict=True)
        assert await registers.write(Register.LOAD_ADDRESS, addresses[0])
        assert await registers.write(Register.LOAD_DATA, *words)
    return registers


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def classifies_through_registers(dut):
    registers = await started(dut)
    assert await registers.write(Register.CONTROL, ControlBit.REGISTERS | ControlBit.INTERRUPT)
    for words, task, result in frames():
        assert await registers.write(Register.CONTROL, 0, select=0b1110) and not dut.irq.value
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
    for bit in range(2, 32):
        assert not await registers.write(Register.TASK, 1 << bit)
    for select in range(1, 0b1111):
        mask = sum(0xFF << 8 * byte for byte in range(4) if select >> byte & 1)
        assert await registers.write(Register.LOAD_ADDRESS, 0x1234_5678)
        assert await registers.write(Register.LOAD_ADDRESS, 0xFFFF_FFFF, select=select)
        assert await registers.read(Register.LOAD_ADDRESS) == 0x1234_5678 | mask
        assert not await registers.write(Register.LOAD_DATA, 0, select=select)
    for byte in (2, task):  # A CPU repeats the byte that it stores in every lane.
        assert await registers.write(Register.TASK, byte * 0x0101_0101, select=1)
        assert await registers.write(Register.TASK, 1, select=2)
        assert await registers.read(Register.TASK) == byte
    for written in range(1, 4 * registers.parts * len(words), 3):
        for _ in range(written):
            await registers.wait_for(StatusBit.READY)
            assert await registers.write(Register.DATA, random.getrandbits(32))
        await ClockCycles(dut.clk, 5)
        assert not await registers.read(Register.STATUS) & StatusBit.IDLE
        assert not await registers.write(Register.LOAD_DATA, 0)
        assert await registers.write(Register.CONTROL, ControlBit.REGISTERS | ControlBit.FLUSH)
        await registers.send(words)
        assert await registers.result() == result


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def holds_results_until_they_are_taken(dut):
    registers = await started(dut)
    assert await registers.write(Register.CONTROL, ControlBit.REGISTERS)
    owed, choices = deque(), list(frames())
    for _ in range(40):
        words, task, result = random.choice(choices)
        owed.append(result)
        for n, write in enumerate(registers.writes(words)):
            await registers.wait_for(StatusBit.READY | StatusBit.RESULT)
            while not await registers.read(Register.STATUS) & StatusBit.READY:
                assert await registers.result() == owed.popleft()
            assert n or await registers.write(Register.TASK, task)
            assert await registers.write(*write)
    while owed:
        assert not await registers.read(Register.STATUS) & StatusBit.IDLE
        assert await registers.result() == owed.popleft()


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def reads_back_what_was_written(dut):
    registers = await started(dut)
    unmapped = [SimpleNamespace(number=n) for n in range(12, 2**NUMBER_BITS)]
    write_only = [each for each in Register if each.access == "write"]
    read_only = [each for each in Register if each.access == "read"] + RESULTS
    for n in range(24):
        wanted = {Register.TASK: n % 3, Register.LOAD_ADDRESS: random.getrandbits(32)}
        for register, value in wanted.items():
            assert await registers.write(register, value)
        control = random.getrandbits(32)
        assert await registers.write(Register.CONTROL, control)
        for register in (*read_only, *unmapped):
            assert not await registers.write(register, random.getrandbits(32))
        by_registers = control & ControlBit.REGISTERS or not IS_AXI
        wanted |= {
            Register.ID: IDENTITY,
            Register.CONTROL: int(by_registers) | control & ControlBit.INTERRUPT,
            Register.STATUS: StatusBit.IDLE | StatusBit.READY * by_registers,
        }
        for register, value in wanted.items():
            assert await registers.read(register) == value
        for register in (*write_only, *unmapped):
            assert await registers.read(register) == 0

    nowhere, words = 15 << 28, 2 ** ADDRESS["word"].width
    for carries in range(ADDRESS["word"].width + 1):
        for word in (2**carries - 1, words - 2**carries):
            assert await registers.write(Register.LOAD_ADDRESS, nowhere | word)
            assert await registers.write(Register.LOAD_DATA, 0)
            await registers.wait_for(StatusBit.IDLE)
            assert await registers.read(Register.LOAD_ADDRESS) == nowhere | (word + 1) % words


if IS_AXI:

    @cocotb.test(timeout_time=2, timeout_unit="ms")
    @cocotb.parametrize((("idle", "stall"), [(0, 0), (0.6, 0), (0, 0.99), (0.3, 0.3)]))
    async def classifies_a_stream(dut, idle, stall):
        registers = await started(dut)
        source, sink = (
            kind(axi.AxiStreamBus.from_prefix(dut, name), dut.clk, dut.aresetn, False)
            for kind, name in ((axi.AxiStreamSource, "s_axis"), (axi.AxiStreamSink, "m_axis"))
        )
        source.set_pause_generator(pauses(idle))
        sink.set_pause_generator(pauses(stall))

        async def check(sent):
            for words, task, _ in sent:
                await source.send(axi.AxiStreamFrame(octets(words), tuser=task))
            for *_, result in sent:
                frame = await sink.recv()
                *fields, zero = struct.unpack("<4I", frame.tdata)
                assert (None if fields[0] == NO_RESULT else fields) == result
                assert (frame.tuser, zero) == (result is None, 0)

        words, _, _ = next(samples())
        await check([(words, 3, None), *frames()])
        await source.send(axi.AxiStreamFrame(octets(words)[: (BITS - 1) // 8 - WORD_BITS // 8]))
        assert (await sink.recv()).tuser == 1  # Its last word lacks a byte.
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
