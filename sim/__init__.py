"""Simulation of emitted Verilog: cocotb benches, the batch harness, a serial port."""
