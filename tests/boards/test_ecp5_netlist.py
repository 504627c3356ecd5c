import json

import pytest

from hdloom.boards import ecp5_netlist, yowasp

RAM = """
module top(input clk, input en, input [8:0] a, input [8:0] w, input [31:0] d, output reg [31:0] q);
  (* no_rw_check *) reg [31:0] cells [0:511];
  reg [31:0] read;
  always @(posedge clk) begin cells[w] <= d; read <= cells[a]; %s q <= read; end
endmodule
"""


def tuned(folder, source):
    (folder / "top.v").write_text(source)
    yowasp.run("yosys", "-q", "-p", "synth_ecp5 -top top -json top.json", "top.v", folder=folder)
    module = json.loads((folder / "top.json").read_text())["modules"]["top"]
    ecp5_netlist.tune(module)
    return module, list(module["cells"].values())


def test_plain_registers_move_into_the_block_ram(tmp_path):
    module, [ram] = tuned(tmp_path, RAM % "")
    assert ram["parameters"]["REGMODE_A"] == ram["parameters"]["REGMODE_B"] == "OUTREG"
    outputs = [ram["connections"][f"DO{port}{n}"][0] for port in "AB" for n in range(18)]
    assert [bit for bit in outputs if bit in module["ports"]["q"]["bits"]] == module["ports"]["q"][
        "bits"
    ]


@pytest.mark.parametrize("condition", ["if (en)", "if (en) q <= 0; else"])
def test_registers_with_an_enable_or_a_reset_stay(tmp_path, condition):
    _, cells = tuned(tmp_path, RAM % condition)
    assert sum(cell["type"] == "TRELLIS_FF" for cell in cells) == 32
    assert [c["parameters"]["REGMODE_A"] for c in cells if c["type"] == "DP16KD"] == ["NOREG"]


def test_an_ordinary_adder_keeps_its_carry_in(tmp_path):
    source = "module top(input [7:0] a, b, output [7:0] q); assign q = a + b; endmodule"
    _, cells = tuned(tmp_path, source)
    assert sum(cell["connections"]["CIN"] == ["0"] for cell in cells) == 1
    assert sum(cell["connections"]["COUT"] == ["x"] for cell in cells) == 1
