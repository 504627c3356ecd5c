"""From a design to Verilog, a simulation, a bitstream, standard cells or a folder for an SoC."""
