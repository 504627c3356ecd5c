// The ECP5's block RAM, for which Yosys has no behaviour. It follows Lattice's description of the
// sysMEM block, as far as hdloom's netlists use it: both ports share one rising clock, and nothing
// resets the outputs. With another setting it does not compile.

module DP16KD (
    input CLKA, CEA, OCEA, WEA, RSTA, CSA2, CSA1, CSA0, ADA13, ADA12, ADA11, ADA10, ADA9, ADA8, ADA7,
          ADA6, ADA5, ADA4, ADA3, ADA2, ADA1, ADA0, DIA17, DIA16, DIA15, DIA14, DIA13, DIA12, DIA11,
          DIA10, DIA9, DIA8, DIA7, DIA6, DIA5, DIA4, DIA3, DIA2, DIA1, DIA0,
    output DOA17, DOA16, DOA15, DOA14, DOA13, DOA12, DOA11, DOA10, DOA9, DOA8, DOA7, DOA6, DOA5, DOA4,
           DOA3, DOA2, DOA1, DOA0,
    input CLKB, CEB, OCEB, WEB, RSTB, CSB2, CSB1, CSB0, ADB13, ADB12, ADB11, ADB10, ADB9, ADB8, ADB7,
          ADB6, ADB5, ADB4, ADB3, ADB2, ADB1, ADB0, DIB17, DIB16, DIB15, DIB14, DIB13, DIB12, DIB11,
          DIB10, DIB9, DIB8, DIB7, DIB6, DIB5, DIB4, DIB3, DIB2, DIB1, DIB0,
    output DOB17, DOB16, DOB15, DOB14, DOB13, DOB12, DOB11, DOB10, DOB9, DOB8, DOB7, DOB6, DOB5, DOB4,
           DOB3, DOB2, DOB1, DOB0
);
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18;
  parameter REGMODE_A = "NOREG", REGMODE_B = "NOREG", WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL";
  parameter CLKAMUX = "CLKA", CLKBMUX = "CLKB", CSDECODE_A = "0b000", CSDECODE_B = "0b000";
  parameter RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC", GSR = "ENABLED";
  parameter [319:0] INITVAL_00 = 0, INITVAL_01 = 0, INITVAL_02 = 0, INITVAL_03 = 0, INITVAL_04 = 0,
    INITVAL_05 = 0, INITVAL_06 = 0, INITVAL_07 = 0, INITVAL_08 = 0, INITVAL_09 = 0, INITVAL_0A = 0,
    INITVAL_0B = 0, INITVAL_0C = 0, INITVAL_0D = 0, INITVAL_0E = 0, INITVAL_0F = 0, INITVAL_10 = 0,
    INITVAL_11 = 0, INITVAL_12 = 0, INITVAL_13 = 0, INITVAL_14 = 0, INITVAL_15 = 0, INITVAL_16 = 0,
    INITVAL_17 = 0, INITVAL_18 = 0, INITVAL_19 = 0, INITVAL_1A = 0, INITVAL_1B = 0, INITVAL_1C = 0,
    INITVAL_1D = 0, INITVAL_1E = 0, INITVAL_1F = 0, INITVAL_20 = 0, INITVAL_21 = 0, INITVAL_22 = 0,
    INITVAL_23 = 0, INITVAL_24 = 0, INITVAL_25 = 0, INITVAL_26 = 0, INITVAL_27 = 0, INITVAL_28 = 0,
    INITVAL_29 = 0, INITVAL_2A = 0, INITVAL_2B = 0, INITVAL_2C = 0, INITVAL_2D = 0, INITVAL_2E = 0,
    INITVAL_2F = 0, INITVAL_30 = 0, INITVAL_31 = 0, INITVAL_32 = 0, INITVAL_33 = 0, INITVAL_34 = 0,
    INITVAL_35 = 0, INITVAL_36 = 0, INITVAL_37 = 0, INITVAL_38 = 0, INITVAL_39 = 0, INITVAL_3A = 0,
    INITVAL_3B = 0, INITVAL_3C = 0, INITVAL_3D = 0, INITVAL_3E = 0, INITVAL_3F = 0;

  // 2,048 bytes of nine bits. Each INITVAL has sixteen pairs of them, padded to twenty bits.
  localparam [64*320-1:0] INIT = {
    INITVAL_3F, INITVAL_3E, INITVAL_3D, INITVAL_3C, INITVAL_3B, INITVAL_3A, INITVAL_39, INITVAL_38,
    INITVAL_37, INITVAL_36, INITVAL_35, INITVAL_34, INITVAL_33, INITVAL_32, INITVAL_31, INITVAL_30,
    INITVAL_2F, INITVAL_2E, INITVAL_2D, INITVAL_2C, INITVAL_2B, INITVAL_2A, INITVAL_29, INITVAL_28,
    INITVAL_27, INITVAL_26, INITVAL_25, INITVAL_24, INITVAL_23, INITVAL_22, INITVAL_21, INITVAL_20,
    INITVAL_1F, INITVAL_1E, INITVAL_1D, INITVAL_1C, INITVAL_1B, INITVAL_1A, INITVAL_19, INITVAL_18,
    INITVAL_17, INITVAL_16, INITVAL_15, INITVAL_14, INITVAL_13, INITVAL_12, INITVAL_11, INITVAL_10,
    INITVAL_0F, INITVAL_0E, INITVAL_0D, INITVAL_0C, INITVAL_0B, INITVAL_0A, INITVAL_09, INITVAL_08,
    INITVAL_07, INITVAL_06, INITVAL_05, INITVAL_04, INITVAL_03, INITVAL_02, INITVAL_01, INITVAL_00
  };
  reg [8:0] bytes [0:2047];
  integer n;
  initial for (n = 0; n < 2048; n = n + 1) bytes[n] = INIT[n / 2 * 20 + n % 2 * 9 +: 9];
  if (CLKAMUX != "CLKA" || CLKBMUX == "INV" || CSDECODE_A != "0b000" || CSDECODE_B != "0b000")
    this_setting_is_not_modelled refuse ();

  // An address counts bits, without the ninth of each byte. A wide port ignores its low bits...
  function [35:0] read(input integer width, input [13:0] address);
    reg [10:0] first;
    begin
      first = address[13:3] & ~(width == 36 ? 3 : width == 18 ? 1 : 0);
      read = {bytes[first | 3], bytes[first | 2], bytes[first | 1], bytes[first]};
      if (width < 9) read = bytes[first] >> (address[2:0] & ~(width - 1));
      read = read & ~({36{1'b1}} << width);
    end
  endfunction

  // ...except that in a write they enable its bytes.
  task write(input integer width, input [13:0] address, input [35:0] data);
    integer k;
    if (width < 9)
      for (k = 0; k < width; k = k + 1) bytes[address[13:3]][address[2:0] & ~(width - 1) | k] = data[k];
    else
      for (k = 0; k < width / 9; k = k + 1)
        if (width == 9 || address[k]) bytes[address[13:3] & ~(width / 9 - 1) | k] = data[9 * k +: 9];
  endtask

  wire [13:0] address_a = {ADA13, ADA12, ADA11, ADA10, ADA9, ADA8, ADA7, ADA6, ADA5, ADA4, ADA3, ADA2,
    ADA1, ADA0};
  wire [17:0] in_a = {DIA17, DIA16, DIA15, DIA14, DIA13, DIA12, DIA11, DIA10, DIA9, DIA8, DIA7, DIA6,
    DIA5, DIA4, DIA3, DIA2, DIA1, DIA0};
  wire [13:0] address_b = {ADB13, ADB12, ADB11, ADB10, ADB9, ADB8, ADB7, ADB6, ADB5, ADB4, ADB3, ADB2,
    ADB1, ADB0};
  wire [17:0] in_b = {DIB17, DIB16, DIB15, DIB14, DIB13, DIB12, DIB11, DIB10, DIB9, DIB8, DIB7, DIB6,
    DIB5, DIB4, DIB3, DIB2, DIB1, DIB0};
  wire enabled_a = CEA && !{CSA2, CSA1, CSA0}, enabled_b = CEB && !{CSB2, CSB1, CSB0};

  // With 36 bits, port A writes and port B reads, and the low half of a word uses port A's data pins.
  reg [17:0] latch_a = 0, latch_b = 0, register_a = 0, register_b = 0;
  reg [35:0] word_a, word_b;
  always @(posedge CLKA) begin
    word_a = WEA && WRITEMODE_A == "WRITETHROUGH" ? in_a : read(DATA_WIDTH_A, address_a);
    word_b = WEB && WRITEMODE_B == "WRITETHROUGH" ? in_b : read(DATA_WIDTH_B, address_b);
    if (enabled_a && !(WEA && WRITEMODE_A == "NORMAL") && DATA_WIDTH_A != 36) latch_a <= word_a;
    if (enabled_b && !(WEB && WRITEMODE_B == "NORMAL")) latch_b <= word_b;
    if (enabled_b && DATA_WIDTH_B == 36) {latch_b, latch_a} <= word_b;
    if (enabled_a && WEA) write(DATA_WIDTH_A, address_a, {in_b, in_a});
    if (enabled_b && WEB) write(DATA_WIDTH_B, address_b, in_b);
    if (OCEA) register_a <= latch_a;
    if (OCEB) register_b <= latch_b;
    if (RSTA || RSTB) {latch_a, latch_b, register_a, register_b} <= 72'bx;
  end

  assign {DOA17, DOA16, DOA15, DOA14, DOA13, DOA12, DOA11, DOA10, DOA9, DOA8, DOA7, DOA6, DOA5, DOA4,
    DOA3, DOA2, DOA1, DOA0} = REGMODE_A == "OUTREG" ? register_a : latch_a;
  assign {DOB17, DOB16, DOB15, DOB14, DOB13, DOB12, DOB11, DOB10, DOB9, DOB8, DOB7, DOB6, DOB5, DOB4,
    DOB3, DOB2, DOB1, DOB0} = REGMODE_B == "OUTREG" ? register_b : latch_b;
endmodule
