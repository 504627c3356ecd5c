"""Data sets of WAV files."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hdloom.data.dataset import Dataset
from hdloom.data.folders import visible_files
from hdloom.errors import InputError

_STREAMED = 0x7FFF0000
"""A recorder that does not know the length in advance declares at least this."""


def sound_files(path: Path) -> list[Path]:
    """`path` if it is a WAV file, or else those in it and in its folders."""
    if path.is_file():
        return [path] * (path.suffix.lower() == ".wav")
    return visible_files(path, "*.[wW][aA][vV]", "*/*.[wW][aA][vV]")


def read_sounds(path: Path) -> Dataset:
    """One file, a folder of files, or a folder of `LABEL/*.wav`, in the order of their names."""
    files = sound_files(path)
    names = [file.name if file == path else file.relative_to(path).as_posix() for file in files]
    sounds, forms = np.empty((len(files), 1), object), dict[str, str]()
    for n, (file, name) in enumerate(zip(files, names, strict=True)):
        sounds[n, 0], rate = _read(file, "it" if file == path else name)
        channels = sounds[n, 0].shape[1]
        forms.setdefault(f"{channels} channel{'s' * (channels > 1)} at {rate:,} Hz", name)
        if len(forms) > 1:
            both = ", and ".join(f"{name} has {form}" for form, name in forms.items())
            raise InputError(f"{both}; convert them to one form")
    loose = [name for name in names if "/" not in name]
    if 0 < len(loose) < len(names):
        raise InputError(f"{loose[0]} has no label; move it into a label's folder, or away")
    labels = None if loose else np.array([file.parent.name for file in files])
    recordings = np.arange(len(files))
    return Dataset(sounds, labels, sample_shape=(channels,), recordings=recordings, rate=rate)


def _read(path: Path, name: str) -> tuple[NDArray[np.int16], int]:
    """`(rows, channels)` of 16-bit readings, and the sample rate."""
    import soundfile  # It loads a shared library, which other data has no need of.

    try:
        with soundfile.SoundFile(path) as file:
            # libsndfile reads what there is of a short file, and only notes that in its log.
            short = re.search(r"^data : (\d+) \(should be", file.extra_info, re.MULTILINE)
            values, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"{name} cannot be read as sound: {error.error_string}") from error
    if short and int(short[1]) < _STREAMED:
        raise InputError(f"{name} is truncated")
    if not len(values):
        raise InputError(f"{name} is empty")
    values *= 32768
    return np.rint(np.nan_to_num(values, copy=False)).clip(-32768, 32767).astype(np.int16), rate
