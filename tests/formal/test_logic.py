"""The kernels count, the LFSR never locks up, and the link's receiver finds its feet again."""

import pytest
from amaranth import Assert, Assume, Module, Mux, Signal

from hdloom.boards.table import FAMILIES
from hdloom.rtl import ecp5, family, lfsr, task_key, xilinx
from hdloom.rtl.compressor import CompressorTree
from hdloom.rtl.ice40 import ICE40
from hdloom.rtl.pipeline import delay
from hdloom.rtl.ports import framing
from hdloom.rtl.ports.uart import UartReceiver

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("broken", [False, True])]

KERNELS = FAMILIES | {"ice40-compact": ICE40(compact=True)}


@pytest.mark.parametrize("name", KERNELS)
def test_the_kernel_is_a_popcount(holds, monkeypatch, name, broken):
    if broken:
        monkeypatch.setattr(ecp5, "_ADD_ANDS", ecp5._ADD_ANDS ^ 0x8000)
        monkeypatch.setattr(family, "_full_adders", lambda m, x, y, z: [x ^ y ^ z, x & y | y & z])
        lut = xilinx._bits_of
        monkeypatch.setattr(xilinx, "_bits_of", lambda m, sums, pins: lut(m, [1, *sums[1:]], pins))
    m = Module()
    m.submodules.kernel = kernel = CompressorTree(
        width=13 if name == "ecp5" else 10, family=KERNELS[name]
    )
    plain = delay(m, sum(kernel.a ^ kernel.b), kernel.latency, name="plain")
    m.d.sync += Assert(kernel.count == plain)
    models = {"models": ["xilinx/cells_sim.v"]} if name == "xilinx" else {}
    assert holds(m, kernel.a, kernel.b, by="search" if broken else "pdr", **models) != broken


@pytest.mark.parametrize("step", [1, 8, 40])
def test_the_lfsr_never_reaches_zero(holds, monkeypatch, step, broken):
    if broken:
        monkeypatch.setattr(lfsr, "wire", lambda m, bits, name: bits & 0)
    m = Module()
    m.submodules.lfsr = block = lfsr.Lfsr(width=31, step=step)
    m.d.sync += [Assume(block.start != 0), Assert(block.window != 0)]
    assert (
        holds(m, block.en, block.restart, block.start, by="search" if broken else "pdr") != broken
    )


def test_no_task_has_a_zero_key(holds, monkeypatch, broken):
    if broken:
        monkeypatch.setattr(task_key, "_seed_part", lambda position, digit: digit)
    m = Module()
    m.submodules.key = key = task_key.TaskKey(dim=93, lanes=31, tasks=task_key.MAX_TASKS)
    m.d.comb += key.i.p.task.eq(task := Signal(12))
    m.d.sync += Assert(key.o.p.bits != 0)
    assert holds(m, key.i.valid, task, key.o.ready, by="search" if broken else "pdr") != broken


def test_the_uart_is_idle_after_ten_quiet_bits(holds, broken):
    m = Module()
    m.submodules.uart = uart = UartReceiver(cycles_per_bit=9 if broken else 8)
    quiet = Signal(range(81))
    m.d.sync += [
        quiet.eq(Mux(uart.rx, quiet + (quiet != 80), 0)),
        Assert((quiet != 80) | ~uart.busy),
    ]
    assert holds(m, uart.rx, by="search" if broken else "pdr") != broken


def test_after_any_bytes_a_delimiter_makes_the_deframer_idle(holds, broken):
    m = Module()
    m.submodules.deframer = deframer = framing.Deframer(depth=16, family=FAMILIES["generic"])
    byte = deframer.i
    recent = Signal(7)
    m.d.sync += [recent.eq(recent << 1 | byte.valid), Assume(~(byte.valid & recent.any()))]
    delimiter = byte.valid & (byte.p == (framing.ESCAPE if broken else framing.END))
    m.d.sync += Assert(deframer.idle | ~delay(m, delimiter, 4, name="ended", reset=True))
    assert (
        holds(m, byte.valid, byte.p, deframer.o.ready, by="search" if broken else "pdr") != broken
    )
