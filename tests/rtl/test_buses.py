import pytest
from random_cores import blank_core
from scenarios import bus_scenario

from hdloom.boards.verilog import emit
from hdloom.flow.emit import bus_shape
from hdloom.flow.simulators import check_with_cocotb
from hdloom.hardware.planner import plan
from hdloom.rtl.ports.axi import AxiCore
from hdloom.rtl.ports.wishbone import WishboneCore


@pytest.mark.slow
@pytest.mark.parametrize(("bus", "tests"), [(AxiCore, 8), (WishboneCore, 4)])
@pytest.mark.parametrize("beat", [3, 18])
def test_against_cocotbext(tmp_path, random_model, bus, tests, beat):
    model, inputs, tasks = random_model(37, 4, 12, [3, 2, 4], samples=5)
    target = plan(model, folding=f"beat={beat},lanes=18,dims=2,search_lanes=6,rows=2")
    empty = bus(blank_core(target.design), bus_shape(target))
    reset = "aresetn" if bus is AxiCore else "rst"
    verilog = emit(empty, top="dut", header="", folder=tmp_path, reset=reset)
    run = bus_scenario(target, inputs, tasks)
    assert check_with_cocotb(verilog, run, "icarus", "bus_bench") == tests
