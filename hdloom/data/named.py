"""Data sets that are known by name."""

import logging
import os
from pathlib import Path

import numpy as np

from hdloom.cache import cache_root
from hdloom.data.arrays import find_idx, read_idx_pair
from hdloom.data.dataset import Dataset
from hdloom.data.glyphs import glyphs
from hdloom.errors import InputError

_log = logging.getLogger(__name__)

_FILES = {
    "train": ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"),
    "test": ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"),
}
_DOWNLOADS = {
    # The address, and the MD5 sums of the published files, in the order of `_FILES`.
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873 d53e105ee54ea40749a09fcbcd1e9432 "
        "9fb629c4189551a2d022fa330f9573f3 ec29112dd5afa0611ce80d1b7f02629c",
    ),
    "fashion-mnist": (
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d 25c81989df183df01b3e8a0aad5dffbe "
        "bef4ecab320f06d8554ea6380940ec79 bb300cfdad3c16e7a12a480ee83cd310",
    ),
    "kmnist": (
        "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
        "bdb82020997e1d708af4cf47b453dcf7 e144d726b3acfaa3e44228e80efcd344 "
        "5c965bf0a639b31b8f53240b1b52f4d7 7320c461ea6c1c855c0b718fb2a4b134",
    ),
}
NAMES = ("digits", "glyphs", *_DOWNLOADS)


def read_named(name: str, part: str) -> Dataset:
    """`part` is `train` or `test`."""
    if name not in _DOWNLOADS:  # Every fifth sample is for testing.
        data = _digits() if name == "digits" else glyphs()
        return data[(np.arange(len(data)) % 5 == 4) == (part == "test")]
    if root := os.environ.get("HDLOOM_DATA"):
        if not (folder := Path(root, name)).is_dir():
            raise InputError(f"HDLOOM_DATA is set, but there is no folder {folder}")
        return read_idx_pair(*find_idx(folder, part))
    return read_idx_pair(*_download(name, part))


def is_at_hand(name: str) -> bool:
    """Whether a set's training part is in HDLOOM_DATA or, without that, can be fetched."""
    try:
        read_named(name, "train")
    except InputError:
        return False
    return True


def _digits() -> Dataset:
    """scikit-learn's 1,797 images of 8 × 8 pixels."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    return Dataset.from_arrays(digits.images, digits.target)


def _download(name: str, part: str) -> list[Path]:
    import pooch

    address, sums = _DOWNLOADS[name]
    hashes = dict(zip([*_FILES["train"], *_FILES["test"]], sums.split(), strict=True))
    pooch.get_logger().setLevel(logging.WARNING)
    _log.info("Fetching %s", name)
    folder = cache_root() / "data" / name
    try:
        return [
            Path(pooch.retrieve(address + file, f"md5:{hashes[file]}", file, folder))
            for file in _FILES[part]
        ]
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download it from {address} ({type(error).__name__}); put its IDX files in "
            f"a folder called {name}, and set HDLOOM_DATA to that folder's parent"
        ) from error
