"""Models of the chips around an FPGA, written from their data sheets, to simulate beside a design."""
