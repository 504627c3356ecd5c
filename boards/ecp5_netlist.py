"""Gains on ECP5 that Yosys leaves, taken on its JSON netlist. None changes a core's behaviour."""

from collections import defaultdict
from typing import Any

Cell = dict[str, Any]


def tune(module: dict[str, Any]) -> None:
    """Rewrite a flattened module in place."""
    readers: defaultdict[object, list[tuple[str, str]]] = defaultdict(list)
    for name, port in module["ports"].items():
        for bit in port["bits"]:
            readers[bit].append(("", name))
    for name, cell in module["cells"].items():
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] != "output":
                for bit in bits:
                    readers[bit].append((name, pin))

    for cell in list(module["cells"].values()):
        if cell["type"] == "CCU2C":
            _open_chain_ends(cell, readers)
        elif cell["type"] == "DP16KD":
            # Reading before a write would limit the clock to 154 MHz, and no core reads a word then.
            cell["parameters"] |= {"WRITEMODE_A": "NORMAL", "WRITEMODE_B": "NORMAL"}
            _absorb_output_registers(cell, module["cells"], readers)


def _open_chain_ends(cell: Cell, readers: dict[object, list[tuple[str, str]]]) -> None:
    """nextpnr spends a slice on each end of a carry chain that is tied to anything at all."""
    pins = cell["connections"]
    if not readers[pins["COUT"][0]]:
        pins["COUT"] = ["x"]
    # With C and D high, a table whose top quarter is zero never passes the carry on.
    never_propagates = (
        pins["C0"] == pins["D0"] == ["1"] and int(cell["parameters"]["INIT0"], 2) < 1 << 12
    )
    if pins["CIN"] == ["0"] and never_propagates and not readers[pins["S0"][0]]:
        pins["CIN"] = ["x"]


def _absorb_output_registers(
    ram: Cell, cells: dict[str, Cell], readers: dict[object, list[tuple[str, str]]]
) -> None:
    """Move plain registers into the block RAM that feeds them: its unregistered output takes 6 ns."""
    pins = ram["connections"]
    outputs = {pin: readers[bits[0]] for pin, bits in pins.items() if pin.startswith("DO") and bits}
    outputs = {pin: users for pin, users in outputs.items() if users}

    def plain_register(name: str, pin: str) -> bool:
        cell = cells.get(name)
        if not cell or (cell["type"], pin) != ("TRELLIS_FF", "DI"):
            return False
        always_enabled = cell["parameters"]["CEMUX"].strip() == "1"
        return bool(always_enabled and cell["connections"]["LSR"] == ["0"])

    if pins["RSTA"] != ["0"] or pins["RSTB"] != ["0"]:  # It would clear the new registers too.
        return
    if not all(len(users) == 1 and plain_register(*users[0]) for users in outputs.values()):
        return
    for pin, [(register, _)] in outputs.items():
        pins[pin] = cells.pop(register)["connections"]["Q"]
    for port in "AB":  # A 36-bit read uses the outputs of both ports.
        ram["parameters"][f"REGMODE_{port}"] = "OUTREG"
        pins[f"OCE{port}"] = ["1"]
