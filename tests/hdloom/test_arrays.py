import gzip
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hdloom
from hdloom.data.arrays import read_idx


def idx(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        + array.astype("u1").tobytes()
    )


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mnist"
    folder.mkdir()
    for prefix, count in (("train", 6), ("t10k", 4)):
        (folder / f"{prefix}-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(idx(np.arange(count * 6).reshape(-1, 2, 3)))
        )
        (folder / f"{prefix}-labels-idx1-ubyte").write_bytes(idx(np.arange(count) % 2))
    return folder


def test_a_folder_of_idx_files(folder):
    train, test = hdloom.read_data(folder), hdloom.read_data(f"{folder}:test")
    assert (len(train), len(test), train.sample_shape) == (6, 4, (2, 3))
    assert test.x[1].tolist() == [6, 7, 8, 9, 10, 11]


def test_a_named_set_comes_from_hdloom_data(folder, monkeypatch):
    monkeypatch.setenv("HDLOOM_DATA", str(folder.parent))
    assert len(hdloom.read_data("mnist:test")) == 4
    with pytest.raises(hdloom.InputError, match="no folder"):
        hdloom.read_data("kmnist")


def test_a_missing_part_is_not_replaced_by_the_other(folder):
    (folder / "t10k-images-idx3-ubyte.gz").unlink()
    with pytest.raises(hdloom.InputError, match="test images"):
        hdloom.read_data(f"{folder}:test")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.integers(0, 20), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_idx_file_is_read_or_refused(tmp_path, at, inserted, removed):
    whole = idx(np.arange(12).reshape(2, 2, 3))
    (path := tmp_path / "idx").write_bytes(content := whole[:at] + inserted + whole[at + removed :])
    try:
        array = read_idx(path)
    except hdloom.InputError:
        return
    assert content.endswith(array.tobytes())
    assert len(content) == 4 + 4 * array.ndim + array.nbytes


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": np.ones((2, 2))}, "needs arrays `x` and `y`"),
        ({"x": np.ones(4), "y": np.ones(4)}, "shape"),
        ({"x": np.ones((4, 2)), "y": np.ones(3)}, "one entry for each of 4"),
        ({"x": np.ones((0, 2)), "y": np.ones(0)}, "empty"),
        ({"x": np.array([[1, np.inf]]), "y": np.ones(1)}, r"x\[0, 1\] is infinite"),
        ({"x": np.array([[None]])}, "not a readable"),
    ],
)
def test_a_bad_npz_names_its_fault(tmp_path, arrays, message):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(hdloom.InputError, match=message):
        hdloom.read_data(tmp_path / "d.npz")
