import numpy as np
import pytest

from hdloom.golden import bridge, lfsr
from hdloom.golden.bits import pack
from hdloom.golden.projector import Projector


def test_a_projection_worked_by_hand():
    # The rows are 1010, 0011 and 1111, first bit first. A turn is 256, so a step of 3 bits is 32.
    projector = Projector(0b1111_1100_0101, 4, np.array([16, 63, 1]), np.array([0, 200, 238]))
    vector = pack(np.array([[1, 0, 1, 1]], bool))
    assert projector.counts(vector).tolist() == [[1, 1, 1]]
    assert projector(vector, 3).tolist() == [[1, 0, 7]]  # From 16, which rounds up, 7 and 239.
    assert projector(vector, 9).tolist() == [[32, 14, 478]]


@pytest.mark.parametrize("bits", [2, 4, 12])
def test_it_is_a_bipolar_matrix_product(rng, bits):
    projector = Projector(0x1234_5678, 100, rng.integers(64, size=30), rng.integers(1024, size=30))
    vectors = rng.random((9, 100)) < 0.5
    matrix = np.where(lfsr.sequence(projector.seed, 3000).reshape(30, 100), 1, -1)
    counts = (100 - np.where(vectors, 1, -1) @ matrix.T) / 2
    turns = (counts * projector.scales + projector.offsets) / 2**projector.turn_bits
    assert (projector(pack(vectors), bits) == np.floor(turns * 2**bits + 0.5) % 2**bits).all()


@pytest.mark.parametrize("blocks", [2, 3, 8])
@pytest.mark.parametrize("bits", [2, 4, 7, 12])
def test_a_block_that_is_alone_is_its_own_fusion(rng, bits, blocks):
    symbols = rng.integers(1 << bits, size=(blocks, 1, 1 << bits))
    symbols[1] = np.arange(1 << bits)
    present = bridge.present_blocks(0b1111_1101, blocks, 1)
    assert (bridge.fuse_present(symbols, present, bits) == symbols[1]).all()


def test_a_fusion_worked_by_hand():
    symbols = np.array([[[2], [2], [2]], [[6], [6], [6]], [[14], [14], [14]]])
    present = bridge.present_blocks(np.array([0b100, 0b010, 0b000]), 3, 3)
    assert bridge.fuse_present(symbols, present, 4).ravel().tolist() == [4, 0, 2]
