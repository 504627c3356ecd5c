"""What differs between FPGA families, in its portable form. `ice40` and `ecp5` override it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Instance, Module, Signal, Value

from hdloom.rtl.pipeline import delay, wire


class Adder(NamedTuple):
    """Takes `takes[n]` bits from column `column + n`. Gives one back to each, and a carry."""

    column: int
    takes: tuple[int, ...]


def _full_adders(m: Module, x: Value, y: Value, z: Value) -> list[Value]:
    """The sums and the carries. Bit `n` of every word belongs to adder `n`."""
    odd = wire(m, x ^ y, name="odd")
    return [odd ^ z, odd & z | x & y]


class Family:
    """Plain Verilog for any tool or ASIC flow. Adders of one kind share word-wide expressions."""

    name = "generic"
    adder_span = 1
    """The most columns that one adder of the compressor tree covers."""
    counter_bits = 3
    """The most bits of one column that an adder takes, if that is more than a full adder's."""
    first_level_latency = 1
    """Cycles from the kernel's inputs to the registers after `add_differences`."""
    product_latency = 0
    """Registers after a multiplier's AND gates. With none, they share the first adders' LUTs."""
    threshold_latency = 0
    """Registers between the thresholds' RAM and the adders that they start, which may be far apart."""
    levels_per_stage = 1
    """Levels of adders between two pipeline registers."""

    def deal(self, bits: Value, hands: int) -> list[Value]:
        """Share `bits` among the operands of a row of adders. Whole slices simulate fastest."""
        return [bits.word_select(n, len(bits) // hands) for n in range(hands)]

    def add_differences(self, m: Module, a: Value, b: Value) -> list[Value]:
        """Add the bits of `a ^ b` in threes, to give a column of ones and a column of twos."""
        differs = delay(m, wire(m, a ^ b, name="differs"), self.first_level_latency - 1, name="xor")
        return _full_adders(m, *self.deal(differs, 3))

    def add(self, m: Module, columns: Sequence[Value], adders: Counter[Adder]) -> list[Value]:
        """The columns after one level of `adders`. A carry out of the top one is always zero."""
        left, made = list(columns), [Cat() for _ in columns]

        for (column, [takes]), count in adders.items():
            taken, left[column] = left[column][: takes * count], left[column][takes * count :]
            words = [*self.deal(taken, takes), Const(0, count)][:3]
            for n, bits in zip(range(column, len(columns)), _full_adders(m, *words), strict=False):
                made[n] = Cat(made[n], bits)
        return [Cat(old, new) for old, new in zip(left, made, strict=True)]

    def look_up(self, m: Module, table: int, pins: Sequence[Value]) -> Value:
        """The bit of `table` whose number the four `pins` spell, first pin lowest."""
        if cell := self.lut(table, pins, bit := Signal()):
            m.submodules += cell
            return bit
        return Const(table, 16).bit_select(Cat(pins), 1)

    def lut(self, table: int, pins: Sequence[Value | int], bit: Value) -> Instance | None:
        """The primitive that drives `bit` with that, if the family has one."""
        return None

    def ram_style(self, width: int, depth: int) -> str | None:
        """The `ram_style` attribute for a memory, or `None` to let the tool choose."""
        return None

    def single_port_ram(self, m: Module, address: Value, data: Value, write: Value) -> Value:
        """The read data of a large RAM that starts undefined and cannot read while it writes."""
        raise ValueError(f"the {self.name} family has no SPRAM")


GENERIC = Family()
