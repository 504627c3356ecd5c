"""Verilator with a small C++ loop, for whole data sets at millions of cycles a second."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_double, c_uint64, c_void_p
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hdloom.sim.tools import Simulator, SimulatorError
from hdloom.sim.words import Words, count, resize

SOURCE = Path(__file__).with_name("harness.cpp")
_LIBRARY = "harness.so"
_OWN_LIBSTDCXX = "-static-libstdc++ -Wl,--exclude-libs,ALL"
"""Python may have loaded an older C++ library than the compiler's, so keep a private copy."""


class _Field(ctypes.Structure):
    _fields_ = (("port", c_void_p), ("words", c_void_p), ("size", c_uint64))


class _Stream(ctypes.Structure):
    _fields_ = (
        ("valid", c_void_p),
        ("ready", c_void_p),
        ("fields", POINTER(_Field)),
        ("field_count", c_uint64),
        ("is_input", c_uint64),
        ("length", c_uint64),
        ("moved", c_uint64),
        ("cycles", c_void_p),
    )


_PROTOTYPES = {
    "create": (c_void_p, [c_char_p]),
    "destroy": (None, [c_void_p]),
    "find_port": (c_void_p, [c_void_p, c_char_p, POINTER(c_uint64)]),
    "idle": (None, [c_void_p, c_uint64]),
    "run_streams": (None, [c_void_p, POINTER(_Stream), *[c_uint64] * 3]),
    "run_serial": (c_uint64, [*[c_void_p] * 3, c_double, c_char_p, c_uint64, c_uint64, c_char_p]),
}


def compile_harness(
    folder: Path,
    verilator: Simulator,
    *,
    sources: Sequence[Path],
    top: str,
    ports: Iterable[str],
    waves: bool = False,
) -> None:
    """Build, in `folder`, the library that `Harness` loads."""
    (folder / "ports.h").write_text(f"#define PORTS {' '.join(f'PORT({p})' for p in ports)}\n")
    (folder / SOURCE.name).write_bytes(SOURCE.read_bytes())  # make cannot take a path with spaces.
    command = [
        *("verilator", "--cc", "--exe", "--build", "-j", str(os.cpu_count()), "-O3"),
        *("--x-assign", "fast", "--x-initial", "fast", *verilator.flags(waves=waves)),
        *("--top-module", top, "--prefix", "Vtop", "--Mdir", ".", "-o", _LIBRARY),
        *("-CFLAGS", "-fPIC -fvisibility=hidden", "-MAKEFLAGS", "OPT_FAST=-O1"),
        *("-LDFLAGS", f"-shared {_OWN_LIBSTDCXX if sys.platform == 'linux' else ''}"),
        *map(str, sources),
        SOURCE.name,
    ]
    log = folder / "build.log"
    with log.open("w") as output:
        environment = verilator.environment()
        if subprocess.run(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        ).returncode:
            raise SimulatorError(f"Verilator could not build the design; see {log}")


class Run(NamedTuple):
    outputs: dict[str, Words]
    """Fewer words than were asked for, if the design stopped."""
    cycles: dict[str, NDArray[np.uint64]]
    """The cycle in which each word moved, for the streams that can stall."""


class Harness:
    """A design that `compile_harness` built, just out of reset. It keeps its state between runs."""

    def __init__(self, folder: Path, *, waves: Path | None = None) -> None:
        self._library = ctypes.CDLL(str(folder / _LIBRARY))
        for name, (result, arguments) in _PROTOTYPES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._simulation = self._library.create(os.fsencode(waves or ""))
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._library.destroy(self._simulation)
        self._simulation = None

    def reset(self) -> None:
        resting = ("rx", 1), ("i_valid", 0)
        for pin, level in (*resting, ("rst", 1), ("rst", 0), ("aresetn", 0), ("aresetn", 1)):
            if self._port(pin)[0]:
                self[pin] = level
                self.idle(1)

    def __getitem__(self, port: str) -> int:
        """A port's value just after the last rising edge."""
        return int.from_bytes(self._cell(port), "little")

    def __setitem__(self, port: str, value: int) -> None:
        cell = self._cell(port)
        cell.raw = value.to_bytes(len(cell), "little")

    def idle(self, cycles: int) -> None:
        self._library.idle(self._simulation, cycles)

    def run(
        self,
        inputs: Mapping[str, Words],
        like: Mapping[str, Words],
        *,
        patience: int,
        overheard: Mapping[str, Words] | None = None,
    ) -> Run:
        """Send `inputs` at full rate, and collect outputs of the same fields and length as `like`.

        It gives up when no word has moved for `patience` cycles. Outputs that are `overheard` are
        collected too, but it waits for them only if there is nothing else.
        """
        awaited = len(inputs) + len(like) or len(overheard or {})
        like = {**like, **(overheard or {})}
        streams, buffers, cycles = [], dict[str, Words](), {}
        for name, words in {**inputs, **like}.items():
            fields, buffers[name] = [], {}
            for field, octets in words.items():
                port, size = self._port(f"{name}_{field}")
                if not port:
                    raise SimulatorError(f"the design has no port {name}_{field}")
                buffer = resize(octets if name in inputs else octets[:, :0], size)
                buffers[name][field] = buffer
                fields.append(_Field(port, buffer.ctypes.data, size))
            valid, ready = (self._port(f"{name}_{pin}")[0] for pin in ("valid", "ready"))
            if ready:
                cycles[name] = np.zeros(count(words), np.uint64)
            table = (_Field * len(fields))(*fields)
            times = cycles[name].ctypes.data if ready else None
            streams.append(
                _Stream(valid, ready, table, len(fields), name in inputs, count(words), 0, times)
            )

        state = (_Stream * len(streams))(*streams)
        self._library.run_streams(self._simulation, state, len(state), awaited, patience)
        moved = {name: stream.moved for name, stream in zip(buffers, state, strict=True)}
        return Run(
            {name: {f: v[: moved[name]] for f, v in buffers[name].items()} for name in like},
            {name: times[: moved[name]] for name, times in cycles.items()},
        )

    def serial(self, data: bytes, *, cycles_per_bit: float, patience: int) -> bytes:
        """Send `data` to the `rx` pin, and return what `tx` sent meanwhile.

        If that is nothing, wait up to `patience` more cycles for a byte.
        """
        received = ctypes.create_string_buffer(2 * len(data) + 1)
        pins = self._port("rx")[0], self._port("tx")[0]
        length = self._library.run_serial(
            self._simulation, *pins, cycles_per_bit, data, len(data), patience, received
        )
        return received.raw[:length]

    def _cell(self, name: str) -> ctypes.Array[ctypes.c_char]:
        address, size = self._port(name)
        if not address:
            raise SimulatorError(f"the design has no port {name}")
        return (ctypes.c_char * size).from_address(address)

    def _port(self, name: str) -> tuple[int | None, int]:
        size = c_uint64()
        return self._library.find_port(self._simulation, name.encode(), size), size.value
