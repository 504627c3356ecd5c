"""A small model for every platform of amaranth-boards that hdloom takes: `python benchmarks/boards.py`.

A board with no UART gets one on the first two pins of its headers that nothing else uses.
"""

import sys
import tempfile
from itertools import chain

import hdloom
from hdloom.boards.pins import header_pins, numbered_pins, resource_pins
from hdloom.boards.table import Board, library_boards


def uart_for(board: Board) -> dict[str, str]:
    if board.has_uart:
        return {}
    platform = board.platform()
    clock = [pin.name for pin in resource_pins(platform, platform.default_clk).values()]
    pins = chain(*header_pins(platform, {}), numbered_pins(platform, "touch"))
    free = dict.fromkeys(pin.name for pin in pins if pin.name not in (*clock, "35"))
    return dict(zip(("rx", "tx"), free, strict=False))


if __name__ == "__main__":
    data = hdloom.read_data("digits:train")
    model, built = (
        hdloom.train(data[data.labels < 3], rule="wired", dim=21, levels=2, features=16),
        0,
    )
    for board in library_boards():
        if sys.argv[1:] and not any(part in board.name for part in sys.argv[1:]):
            continue
        try:
            with tempfile.TemporaryDirectory() as folder:
                result = hdloom.build(model, folder, board=board.name, pins=uart_for(board))
            built += 1
            print(f"{board.name}: {result.luts:,} LUTs at {result.clock_mhz:g} MHz", flush=True)
        except (hdloom.InputError, RuntimeError) as error:
            print(f"{board.name} failed: {error}", flush=True)
    print(f"{built} platforms were built")
