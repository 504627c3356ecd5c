// Gowin's block RAM with one port that writes and one that reads, for which Yosys has no behaviour. It
// goes as far as hdloom's netlists use it: both ports share one rising clock, and any reset is synchronous.

// 2,048 bytes of eight or nine bits. An address counts bits, without the ninth of each byte.
module hdloom_sdp #(parameter BYTE = 8, WRITE_BITS = 8, READ_BITS = 8, PIPELINED = 0,
                    parameter [2048*BYTE-1:0] INIT = 0) (
    input clock, write, input [13:0] write_address, input [4*BYTE-1:0] written,
    input read, reset, pass_on, input [13:0] read_address, output [4*BYTE-1:0] out
);
  reg [BYTE-1:0] bytes [0:2047];
  reg [4*BYTE-1:0] latch = 0, register = 0;
  integer n;
  initial for (n = 0; n < 2048; n = n + 1) bytes[n] = INIT[n * BYTE +: BYTE];

  // A wide port ignores the low bits of its address, except that in a write they enable its bytes.
  wire [10:0] first = read_address[13:3] & ~(READ_BITS > BYTE ? READ_BITS / BYTE - 1 : 0);
  wire [4*BYTE-1:0] word = {bytes[first | 3], bytes[first | 2], bytes[first | 1], bytes[first]};
  always @(posedge clock) begin
    if (read) latch <= READ_BITS < BYTE ? bytes[first] >> (read_address[2:0] & ~(READ_BITS - 1)) : word;
    if (pass_on) register <= latch;
    if (reset) {latch, register} <= 0;
    for (n = 0; n < (WRITE_BITS < BYTE ? WRITE_BITS : WRITE_BITS / BYTE); n = n + 1)
      if (write && WRITE_BITS < BYTE)
        bytes[write_address[13:3]][write_address[2:0] & ~(WRITE_BITS - 1) | n] <= written[n];
      else if (write && (WRITE_BITS == BYTE || write_address[n]))
        bytes[write_address[13:3] & ~(WRITE_BITS / BYTE - 1) | n] <= written[n * BYTE +: BYTE];
  end
  assign out = (PIPELINED ? register : latch) & ~({4*BYTE{1'b1}} << READ_BITS);
endmodule

`define HDLOOM_SDP_BODY(BYTE) \
  parameter READ_MODE = 0, BIT_WIDTH_0 = 4 * BYTE, BIT_WIDTH_1 = 4 * BYTE; \
  parameter BLK_SEL_0 = 0, BLK_SEL_1 = 0, RESET_MODE = "SYNC"; \
  parameter [32*BYTE-1:0] \
    INIT_RAM_00 = 0, INIT_RAM_01 = 0, INIT_RAM_02 = 0, INIT_RAM_03 = 0, INIT_RAM_04 = 0, INIT_RAM_05 = 0, \
    INIT_RAM_06 = 0, INIT_RAM_07 = 0, INIT_RAM_08 = 0, INIT_RAM_09 = 0, INIT_RAM_0A = 0, INIT_RAM_0B = 0, \
    INIT_RAM_0C = 0, INIT_RAM_0D = 0, INIT_RAM_0E = 0, INIT_RAM_0F = 0, INIT_RAM_10 = 0, INIT_RAM_11 = 0, \
    INIT_RAM_12 = 0, INIT_RAM_13 = 0, INIT_RAM_14 = 0, INIT_RAM_15 = 0, INIT_RAM_16 = 0, INIT_RAM_17 = 0, \
    INIT_RAM_18 = 0, INIT_RAM_19 = 0, INIT_RAM_1A = 0, INIT_RAM_1B = 0, INIT_RAM_1C = 0, INIT_RAM_1D = 0, \
    INIT_RAM_1E = 0, INIT_RAM_1F = 0, INIT_RAM_20 = 0, INIT_RAM_21 = 0, INIT_RAM_22 = 0, INIT_RAM_23 = 0, \
    INIT_RAM_24 = 0, INIT_RAM_25 = 0, INIT_RAM_26 = 0, INIT_RAM_27 = 0, INIT_RAM_28 = 0, INIT_RAM_29 = 0, \
    INIT_RAM_2A = 0, INIT_RAM_2B = 0, INIT_RAM_2C = 0, INIT_RAM_2D = 0, INIT_RAM_2E = 0, INIT_RAM_2F = 0, \
    INIT_RAM_30 = 0, INIT_RAM_31 = 0, INIT_RAM_32 = 0, INIT_RAM_33 = 0, INIT_RAM_34 = 0, INIT_RAM_35 = 0, \
    INIT_RAM_36 = 0, INIT_RAM_37 = 0, INIT_RAM_38 = 0, INIT_RAM_39 = 0, INIT_RAM_3A = 0, INIT_RAM_3B = 0, \
    INIT_RAM_3C = 0, INIT_RAM_3D = 0, INIT_RAM_3E = 0, INIT_RAM_3F = 0; \
  hdloom_sdp #(BYTE, BIT_WIDTH_0, BIT_WIDTH_1, READ_MODE, { \
    INIT_RAM_3F, INIT_RAM_3E, INIT_RAM_3D, INIT_RAM_3C, INIT_RAM_3B, INIT_RAM_3A, INIT_RAM_39, INIT_RAM_38, \
    INIT_RAM_37, INIT_RAM_36, INIT_RAM_35, INIT_RAM_34, INIT_RAM_33, INIT_RAM_32, INIT_RAM_31, INIT_RAM_30, \
    INIT_RAM_2F, INIT_RAM_2E, INIT_RAM_2D, INIT_RAM_2C, INIT_RAM_2B, INIT_RAM_2A, INIT_RAM_29, INIT_RAM_28, \
    INIT_RAM_27, INIT_RAM_26, INIT_RAM_25, INIT_RAM_24, INIT_RAM_23, INIT_RAM_22, INIT_RAM_21, INIT_RAM_20, \
    INIT_RAM_1F, INIT_RAM_1E, INIT_RAM_1D, INIT_RAM_1C, INIT_RAM_1B, INIT_RAM_1A, INIT_RAM_19, INIT_RAM_18, \
    INIT_RAM_17, INIT_RAM_16, INIT_RAM_15, INIT_RAM_14, INIT_RAM_13, INIT_RAM_12, INIT_RAM_11, INIT_RAM_10, \
    INIT_RAM_0F, INIT_RAM_0E, INIT_RAM_0D, INIT_RAM_0C, INIT_RAM_0B, INIT_RAM_0A, INIT_RAM_09, INIT_RAM_08, \
    INIT_RAM_07, INIT_RAM_06, INIT_RAM_05, INIT_RAM_04, INIT_RAM_03, INIT_RAM_02, INIT_RAM_01, INIT_RAM_00 \
  }) cells (CLKA, CEA && BLKSELA == BLK_SEL_0, ADA, DI, CEB && BLKSELB == BLK_SEL_1, RESETB, OCE, ADB, DO);

module SDPB (
    input CLKA, CEA, RESETA, CLKB, CEB, RESETB, OCE, input [2:0] BLKSELA, BLKSELB,
    input [13:0] ADA, ADB, input [31:0] DI, output [31:0] DO
);
  `HDLOOM_SDP_BODY(8)
endmodule

module SDPX9B (
    input CLKA, CEA, RESETA, CLKB, CEB, RESETB, OCE, input [2:0] BLKSELA, BLKSELB,
    input [13:0] ADA, ADB, input [35:0] DI, output [35:0] DO
);
  `HDLOOM_SDP_BODY(9)
endmodule
