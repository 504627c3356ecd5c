"""The generated C driver, compiled, with its bus cycles going to a Verilated core."""

import ctypes
import subprocess
from contextlib import contextmanager

import hdloom
from hdloom.flow.emit import core_verilog
from hdloom.flow.simulators import find_simulator, open_harness
from hdloom.hardware.planner import plan

OK, WRONG_CORE, NO_SUCH_TASK, BUSY, _, _, PENDING, DAMAGED, WRONG_SHAPE, NO_SUCH_CLASS, FULL = (
    range(11)
)


def compiler(name):
    """`cc` or `c++`: that of the downloaded Verilator, or else the one that a Verilator on PATH uses."""
    prefix = find_simulator("verilator").prefix
    return next(prefix.glob(f"bin/*-{name}")) if prefix else name


def shell(command, folder):
    verilator, icarus = map(find_simulator, ("verilator", "icarus"))
    environment = verilator.environment()
    environment["PATH"] = f"{icarus.prefix or ''}/bin:{environment['PATH']}"
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )


class Firmware:
    """The compiled C driver, whose bus cycles go to a Verilated core."""

    def __init__(self, folder, harness, bus):
        flags = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -ffreestanding -shared -fPIC"
        compiled = shell(f"{compiler('cc')} {flags} -o driver.so hdloom_core.c", folder)
        assert compiled.returncode == 0, compiled.stderr
        self.c, self.core, word = ctypes.CDLL(str(folder / "driver.so")), harness, ctypes.c_uint32
        self.c.hdloom_core_label.restype = ctypes.c_char_p
        access, self.refusals = getattr(self, bus), 0
        self.callbacks = [
            ctypes.CFUNCTYPE(word, ctypes.c_void_p, word)(lambda _, at: access(at, None)),
            ctypes.CFUNCTYPE(None, ctypes.c_void_p, word, word)(
                lambda _, at, v: access(at, v) and None
            ),
        ]
        self.bus = (ctypes.c_void_p * 3)(*(ctypes.cast(f, ctypes.c_void_p) for f in self.callbacks))

    def handshake(self, until, **pins):
        for pin, value in pins.items():
            self.core[pin] = value
        while not any(self.core[pin] for pin in until):
            self.core.idle(1)
        self.refusals += any(self.core[pin] for pin in until if pin == "wb_err")
        self.core.idle(1)
        for pin in pins:
            self.core[pin] = 0

    def wishbone(self, offset, value):
        pins = {"wb_adr": offset // 4, "wb_we": value is not None, "wb_dat_w": value or 0}
        self.handshake(["wb_ack", "wb_err"], wb_cyc=1, wb_stb=1, wb_sel=15, **pins)
        return self.core["wb_dat_r"]

    def axi(self, offset, value):
        if value is None:
            self.handshake(["s_axil_arready"], s_axil_araddr=offset, s_axil_arvalid=1)
            self.handshake(["s_axil_rvalid"], s_axil_rready=1)
        else:
            pins = {"s_axil_awaddr": offset, "s_axil_wdata": value, "s_axil_wstrb": 15}
            self.handshake(["s_axil_awready"], s_axil_awvalid=1, s_axil_wvalid=1, **pins)
            self.handshake(["s_axil_bvalid"], s_axil_bready=1)
            self.refusals += self.core["s_axil_bresp"] != 0
        return self.core["s_axil_rdata"]

    def __getattr__(self, function):
        """One of the driver's functions that take the bus."""
        return lambda *arguments: getattr(self.c, f"hdloom_core_{function}")(self.bus, *arguments)

    def packed(self, sample):
        inputs, packed = (ctypes.c_uint16 * 999)(), (ctypes.c_uint8 * 2999)()
        if isinstance(sample, str):
            text = (ctypes.c_uint32 * len(sample))(*map(ord, sample))
            self.c.hdloom_core_quantise(text, ctypes.c_size_t(len(text)), inputs)
        else:
            self.c.hdloom_core_quantise((ctypes.c_double * len(sample))(*sample), inputs)
        self.c.hdloom_core_pack(inputs, packed)
        return packed

    def result(self, sample, task=0):
        result = (ctypes.c_uint32 * 4)()
        assert self.c.hdloom_core_classify(self.bus, self.packed(sample), task, result) == OK
        return result[:3]

    def classify(self, sample, task):
        row, *distances = self.result(sample, task)
        return self.c.hdloom_core_label(task, row).decode(), *distances


@contextmanager
def running(subject, folder, bus="wishbone"):
    hdloom.generate(subject, folder, bus=bus)
    with open_harness(core_verilog(plan(subject), bus)) as harness:
        firmware = Firmware(folder, harness, bus)
        assert firmware.init() == OK
        yield firmware
