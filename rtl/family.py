"""What differs between FPGA families, in its portable form. `ice40` and `ecp5` override it."""

from collections.abc import Sequence

from amaranth import Module, Value

from hdloom.rtl.pipeline import wire


class Family:
    """Plain Verilog for any tool or ASIC flow.

    The adders are bit-sliced: bit `n` of every operand belongs to adder `n`.
    """

    name = "generic"
    adder_span = 1
    """The most columns that one adder of the compressor tree covers."""
    first_level_latency = 1
    """Cycles from the kernel's inputs to the registers after `add_differences`."""
    product_latency = 0
    """Registers after a multiplier's AND gates. With none, they share the first adders' LUTs."""
    levels_per_stage = 1
    """Levels of adders between two pipeline registers."""

    def add_differences(self, m: Module, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
        """The two bits of `(a[0] ^ b[0]) + (a[1] ^ b[1]) + (a[2] ^ b[2])`."""
        x, y, z = (wire(m, p ^ q, name="differs") for p, q in zip(a, b, strict=True))
        return self.add(m, x, [y], [z])

    def add(self, m: Module, carry: Value, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
        """The bits of `carry + a + b`, least significant first."""
        total = []
        for x, y in zip(a, b, strict=True):
            odd = wire(m, x ^ y, name="odd")
            total.append(odd ^ carry)
            carry = wire(m, odd & carry | x & y, name="carry")
        return [*total, carry]

    def ram_style(self, width: int, depth: int) -> str | None:
        """The `ram_style` attribute for a memory, or `None` to let the tool choose."""
        return None

    def single_port_ram(self, m: Module, address: Value, data: Value, write: Value) -> Value:
        """The read data of a large RAM that starts undefined and cannot read while it writes."""
        raise ValueError(f"the {self.name} family has no SPRAM")


GENERIC = Family()
