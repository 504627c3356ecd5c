"""Memories that hold a model, and the port through which a host rewrites them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import ArrayLike, NDArray

from hdloom.rtl.family import Family
from hdloom.rtl.pipeline import Counter, ceil_div, delay, index

Image = NDArray[np.bool_]
"""The contents of a memory, as `(depth, width)` bits."""

COLUMN_BITS = 32
"""A memory of any width is written in columns of this many bits."""

ADDRESS = data.StructLayout({"word": 18, "column": 10, "memory": 4})
LOAD = stream.Signature(
    data.StructLayout({"address": ADDRESS, "data": COLUMN_BITS}), always_ready=True
)


class RamShape(NamedTuple):
    """A memory's number on the `load` port, and its size. SPRAM has no initial contents."""

    number: int
    width: int
    depth: int
    spram: bool = False
    first_column: int = 0
    """Narrow memories can share a number, by each starting at a column of its own."""

    def address(self, column: int = 0) -> int:
        """The `load` address of the first word of one of its columns."""
        place = {"memory": self.number, "column": self.first_column + column}
        return int(ADDRESS.const(place).as_bits())

    @property
    def columns(self) -> list[int]:
        """The width of each column."""
        return [min(COLUMN_BITS, self.width - n) for n in range(0, self.width, COLUMN_BITS)]

    @property
    def addressable(self) -> bool:
        """Whether the `load` port reaches all of it."""
        words, columns = (1 << ADDRESS[field].width for field in ("word", "column"))
        return bool(self.depth <= words and len(self.columns) <= columns)


def to_bits(numbers: ArrayLike, width: int) -> Image:
    """Lay the numbers of each word side by side, `width` bits each, the first one lowest."""
    words = np.asarray(numbers, dtype=np.int64)
    bits: Image = (words[..., None] >> np.arange(width) & 1).astype(bool)
    return bits.reshape(len(words), -1)


def tile[T: np.generic](matrix: NDArray[T], rows: int, lanes: int) -> NDArray[T]:
    """Cut a matrix into `rows × lanes` tiles, padded with zeros: `(down, across, rows * lanes)`."""
    down, across = ceil_div(len(matrix), rows), ceil_div(matrix.shape[1], lanes)
    padded = np.zeros((down * rows, across * lanes), matrix.dtype)
    padded[: len(matrix), : matrix.shape[1]] = matrix
    return padded.reshape(down, rows, across, lanes).swapaxes(1, 2).reshape(down, across, -1)


def fold[T: np.generic](matrix: NDArray[T], rows: int, lanes: int) -> NDArray[T]:
    """The same tiles as one sequence of words."""
    return tile(matrix, rows, lanes).reshape(-1, rows * lanes)


def to_columns(image: Image) -> NDArray[np.uint32]:
    """An image as the words that the `load` port takes: `(columns, depth)`."""
    bits = tile(image, 1, COLUMN_BITS)
    return np.packbits(bits, axis=-1, bitorder="little").view("<u4")[..., 0].T


def plain_memory(
    width: int, depth: int, style: str | None, init: Sequence[int] = ()
) -> memory.Memory:
    """A memory whose words are never read in the cycle in which they are written."""
    attrs = {"no_rw_check": 1} | ({"ram_style": style} if style else {})
    return memory.Memory(shape=width, depth=len(index(depth)), init=init, attrs=attrs)


class Ram(wiring.Component):
    """`data` is the word at `address`, two cycles later. A write on `load` takes three."""

    latency = 2

    def __init__(self, shape: RamShape, *, image: Image | None, family: Family) -> None:
        if not shape.addressable:
            raise ValueError(f"a memory of {shape.depth} × {shape.width} bits is too large to load")
        if image is None:
            image = np.zeros((shape.depth, shape.width), bool)
        if image.shape != (shape.depth, shape.width):
            raise ValueError(f"the image is {image.shape}, not {shape.depth, shape.width}")
        self._shape, self._image, self._family = shape, image, family
        super().__init__(
            {"address": In(index(shape.depth)), "data": Out(shape.width), "load": In(LOAD)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, target = self._shape, self.load.p.address
        selected = delay(m, self.load.valid & (target.memory == shape.number), name="selected")
        column = delay(m, target.column, name="write_column")
        word = delay(m, target.word[: len(self.address)], 2, name="write_word")
        written = delay(m, self.load.p.data, 2, name="write_data")

        read, style = [], self._family.ram_style(shape.width, shape.depth)
        for n, (width, init) in enumerate(zip(shape.columns, to_columns(self._image), strict=True)):
            write = delay(m, selected & (column == shape.first_column + n), name=f"write{n}")
            if shape.spram:
                address = Mux(write, word, self.address)
                read.append(self._family.single_port_ram(m, address, written[:width], write))
                continue
            m.submodules[f"column{n}"] = cells = plain_memory(
                width, shape.depth, style, init.tolist()
            )
            writer, reader = cells.write_port(), cells.read_port()
            m.d.comb += [writer.en.eq(write), writer.addr.eq(word), writer.data.eq(written)]
            m.d.comb += reader.addr.eq(self.address)
            read.append(reader.data)
        m.d.comb += self.data.eq(delay(m, Cat(read), name="read_data"))
        return m


class RamBank:
    """The model memories of one block, all on its `load` port."""

    def __init__(
        self,
        m: Module,
        shapes: Mapping[str, RamShape],
        images: Mapping[str, Image],
        load: stream.Interface,
        family: Family,
    ) -> None:
        self._m = m
        self._rams = {
            name: Ram(shape, image=images.get(name), family=family)
            for name, shape in shapes.items()
        }
        self._shapes = shapes
        for name, ram in self._rams.items():
            m.submodules[name] = ram
            wiring.connect(m, wiring.flipped(load), ram.load)

    def read(self, name: str, address: Value) -> Signal:
        """The word at `address`, `Ram.latency` cycles later."""
        self._m.d.comb += self._rams[name].address.eq(address)
        return self._rams[name].data

    def scan(self, name: str, step: Value) -> Signal:
        """Read a memory round and round, moving to the next word after each `step`."""
        address = Counter(self._m, self._shapes[name].depth, step, name=f"{name}_address")
        return self.read(name, address.value)
