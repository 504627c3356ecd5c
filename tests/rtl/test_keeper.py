"""What is kept in the flash, through power cuts."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.flow.simulators import open_harness
from hdloom.rtl.standalone.keeper import Keeper, KeeperShape, Run
from hdloom.sim.parts.flash import NorFlash
from hdloom.sim.words import numbers, words

pytestmark = pytest.mark.slow

SHAPE = KeeperShape(
    start=0x3_0000, word_bytes=2, fixed=(Run(2 << 28, 70),), kept=Run(5 << 28, 300), key=0xBEEF42
)


class WithFlash(wiring.Component):
    i: In(stream.Signature(data.StructLayout({"word": 16})))
    programmer: In(stream.Signature(data.StructLayout({"byte": 8}), always_ready=True))
    loaded: Out(stream.Signature(data.StructLayout({"address": 32, "word": 16}), always_ready=True))
    busy: Out(1)
    misused: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.keeper = keeper = Keeper(SHAPE)
        m.submodules.flash = flash = NorFlash(
            range(SHAPE.start, SHAPE.slots[-1]), writable=SHAPE.slots[0]
        )
        wiring.connect(m, keeper.pins, flash.pins)
        wiring.connect(m, wiring.flipped(self.programmer), flash.programmer)
        m.d.comb += [
            keeper.i.valid.eq(self.i.valid),
            keeper.i.p.eq(self.i.p),
            self.i.ready.eq(keeper.i.ready),
            self.loaded.valid.eq(keeper.load.valid),
            self.loaded.p.eq(keeper.load.p),
            self.busy.eq(keeper.busy),
            self.misused.eq(flash.misused),
        ]
        return m


def test_two_hundred_power_cuts_lose_nothing_that_was_saved(emit, rng):
    fixed, saved, outcomes = rng.integers(1 << 16, size=70), [], []

    def restart():
        harness.reset()
        room = words(address=np.zeros(400), word=np.zeros(400))
        loaded = harness.run({}, {"loaded": room}, patience=12_000).outputs["loaded"]
        addresses, values = numbers(loaded["address"]).tolist(), numbers(loaded["word"]).tolist()
        assert (
            addresses
            == [at + n for at, count in (*SHAPE.fixed, SHAPE.kept) for n in range(count)][
                : len(values)
            ]
        )
        assert values[:70] == fixed.tolist() and not harness["busy"] and not harness["misused"]
        return values[70:]

    with open_harness(emit(WithFlash())) as harness:
        image = words(byte=fixed.astype("<u2").view(np.uint8))
        harness.run({"programmer": image}, {}, patience=1)
        assert restart() == []
        for _ in range(200):
            # Within the erasing, among the words, or around the seal.
            new, moment = rng.integers(1 << 16, size=300), rng.integers(3)
            sent = (0, rng.integers(1, 300), 300)[moment]
            if sent:
                harness.run({"i": words(word=new[:sent])}, {}, patience=200_000)
            harness["i_valid"] = int(not sent)
            harness.idle(int(rng.integers((131_500, 100, 2600)[moment])))
            is_done = sent == 300 and not harness["busy"]
            outcomes.append((now := restart()) == new.tolist())
            assert outcomes[-1] or (now == saved and not is_done)
            saved = now
    assert 10 < sum(outcomes) < 60
