"""Task keys. Twin: `rtl.task_key`."""

import hashlib

from hdloom.golden import lfsr
from hdloom.golden.bits import Bits

MAX_TASKS = 4096


def task_seed(task: int) -> int:
    """A tabulation hash of the task number's three hexadecimal digits, with bit 30 set.

    A seed linear in the task number would make the keys of any four tasks 4k … 4k + 3 cancel.
    """
    if not 0 <= task < MAX_TASKS:
        raise ValueError(f"the task number must be below {MAX_TASKS}, not {task}")
    seed = 0
    for position, digit in enumerate([task % 16, task // 16 % 16, task // 256]):
        entry = hashlib.sha256(b"hdloom task key %d %d" % (position, digit)).digest()
        seed ^= int.from_bytes(entry, "little")
    return seed % 2**30 + 2**30


def task_key(task: int, dim: int) -> Bits:
    return lfsr.sequence(task_seed(task), dim)
