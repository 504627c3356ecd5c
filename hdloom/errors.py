"""The two ways in which a request can fail."""

import importlib.util
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, an array or an option cannot be used. The command line exits with 2."""


class CheckFailed(RuntimeError):
    """A mismatch, missed timing, a design that does not fit, or a silent board. It exits with 1."""


@contextmanager
def as_input_error() -> Iterator[None]:
    """For calls that hand a user's value to a lower layer, which refuses with a `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def require_torch(what: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise InputError(
            f"{what} needs PyTorch: install hdloom's `torch` extra, or `pip install torch`"
        )


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least} to {most:,}, not {value}")


def check_seed(seed: int) -> None:
    check_range("seed", seed, 0, 2**62)


def listed(items: Iterable[object], limit: int = 8) -> str:
    """A short list for a message."""
    names = [repr(item) for item in items]
    return ", ".join(names[:limit]) + (", …" if len(names) > limit else "")
