"""Task keys, made as they are needed. Twin: `golden.task_key`."""

from hashlib import sha256

from amaranth import Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.rtl.lfsr import DEGREE, Lfsr, first_window
from hdloom.rtl.pipeline import Counter, ceil_div, index, require_positive, select

MAX_TASKS = 16**3


def _seed_part(position: int, digit: int) -> int:
    """What one hexadecimal digit of the task number adds to the seed. One part sets the top bit."""
    digest = sha256(f"hdloom task key {position} {digit}".encode()).digest()
    return int.from_bytes(digest[:4], "little") % (1 << DEGREE - 1) | (position == 0) << DEGREE - 1


class TaskKey(wiring.Component):
    """Binds each `dim`-bit vector to the key of its task. Send zeros to get the key itself.

    Ports: `i` and `o` carry `lanes` bits of a vector per word, and its `task` with every word.
    Latency: 1 cycle. Throughput: 1 word per cycle, with any task after any other.

    The seed is a hash of the task number that takes one LUT per bit for up to 16 tasks.
    """

    latency = 1

    def __init__(self, *, dim: int, lanes: int, tasks: int) -> None:
        require_positive(dim=dim, lanes=lanes, tasks=tasks)
        if tasks > MAX_TASKS:
            raise ValueError(f"tasks must be at most {MAX_TASKS}, not {tasks}")
        self._words = ceil_div(dim, lanes)
        word = stream.Signature(data.StructLayout({"bits": lanes, "task": index(tasks)}))
        super().__init__({"i": In(word), "o": Out(word)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, accepted = len(self.i.p.bits), self.i.valid & self.i.ready
        m.submodules.lfsr = lfsr = Lfsr(width=lanes, step=lanes)
        m.d.comb += [
            lfsr.en.eq(accepted),
            lfsr.restart.eq(Counter(m, self._words, accepted, name="word").first),
            lfsr.start.eq(self._hash(len(lfsr.start))),
        ]

        held = Signal.like(self.i.p, reset_less=True)
        m.d.comb += self.i.ready.eq(self.o.ready | ~self.o.valid)
        with m.If(self.i.ready):
            m.d.sync += [held.eq(self.i.p), self.o.valid.eq(self.i.valid)]
        m.d.comb += [self.o.p.bits.eq(held.bits ^ lfsr.window), self.o.p.task.eq(held.task)]
        return m

    def _hash(self, width: int) -> Value:
        """The key's first window. The LFSR is linear, so each digit's part can be run ahead."""
        task, window = self.i.p.task, Const(0, width)
        for position in range(3):
            digit = task[min(4 * position, len(task)) :][:4]
            table = [first_window(_seed_part(position, n), width) for n in range(1 << len(digit))]
            window ^= select(digit, [Const(entry, width) for entry in table])
        return window
