"""The command lines that make a point again."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hdloom.studies.explorer.points import Point


def flags(values: Mapping[str, Any]) -> list[str]:
    """An option for each value that is given, repeated for each item of a list."""
    words = []
    for name, value in values.items():
        for each in value if isinstance(value, list | tuple) else [value] * (value is not None):
            words += [f"--{name.replace('_', '-')}", *[str(each)] * (each is not True)]
    return words


def commands_for(
    point: Point, source: Sequence[str], options: Mapping[str, Any], board: str, folder: Path
) -> list[str]:
    model, training = str(folder / "model.hdloom"), {**point.setting._asdict(), **options}
    if not isinstance(split := options.get("split", ""), str):
        groups = (each if isinstance(each, str) else ",".join(map(str, each)) for each in split)
        training["split"] = "/".join(groups)
    building = {"board": board, "folding": point.folding}
    return [
        shlex.join(["hdloom", "train", *source, *flags(training), "-o", model]),
        shlex.join(["hdloom", "build", model, *flags(building), "-o", str(folder)]),
    ]
