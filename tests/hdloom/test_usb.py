"""The driver through a timed model of an FTDI chip, with the simulated design at the far end."""

import pytest
from ftdi import seconds_per_sample

import hdloom
from hdloom.boards.usb import FT231X, FT2232H
from hdloom.hardware.planner import plan
from hdloom.hardware.protocol import wire_bytes

BAUD, MHZ = 3_000_000, 48


@pytest.mark.slow
@pytest.mark.parametrize(("packet", "baud"), [(62, BAUD), (510, BAUD), (510, 12_000_000)])
def test_the_wire_stays_busy_despite_the_latency_timer(digits, packet, baud):
    target, x = plan(hdloom.train(digits[0], dim=128)), digits[0].x.repeat(2 * baud // BAUD, axis=0)
    taken = seconds_per_sample(target, x, packet=packet, mhz=MHZ, baud=baud)
    assert wire_bytes(target.design) * 10 / baud / taken > 0.85


@pytest.mark.slow
def test_a_core_that_is_slower_than_the_wire_is_kept_busy(digits):
    model = hdloom.train(digits[0], dim=512)
    target = plan(model, folding="beat=2,lanes=2,dims=1,search_lanes=2,rows=1")
    taken = seconds_per_sample(target, digits[0].x, packet=510, mhz=MHZ, baud=BAUD)
    assert target.design.cycles / (1e6 * MHZ) / taken > 0.4


def test_rates_that_a_chip_cannot_make_are_refused():
    for baud in (9600, 115_200, 921_600, 2_000_000, 3_000_000):
        FT231X.check(baud)
    FT2232H.check(12_000_000)
    for chip, baud in ((FT231X, 4_000_000), (FT231X, 2_500_000), (FT2232H, 10_000_000)):
        with pytest.raises(ValueError, match="cannot make"):
            chip.check(baud)
