"""Made-up sounds and signals."""

from pathlib import Path

import numpy as np
import soundfile

from hdloom import Dataset

RATE, TUNES = 8000, {"up": (400, 1600), "down": (1600, 400), "flat": (900, 900)}


def whistle(rng, tune):
    """At any loudness, and anywhere in a file of any length."""
    pitch = np.linspace(*TUNES[tune], rng.integers(700, 900)) * rng.uniform(0.9, 1.1)
    sound = np.pad(np.sin(2 * np.pi * np.cumsum(pitch) / RATE), rng.integers(200, size=2))
    return 10 ** rng.uniform(-1.5, -0.2) * (sound + 0.02 * rng.standard_normal(len(sound)))


def record(folder, rng, takes):
    for tune in TUNES:
        Path(folder, tune).mkdir(parents=True)
        for take in range(takes):
            soundfile.write(Path(folder, tune, f"{take}.wav"), whistle(rng, tune), RATE)
    return Path(folder)


def hum(rng, runs=40, *, whole=False, channels=2):
    """Rows of a few channels. The classes differ only in the first one's pitch."""
    labels = np.repeat(np.arange(runs) % 2, 400)
    phase = np.cumsum(0.9 + 0.25 * labels)
    x = 0.01 * np.outer(np.sin(phase), np.eye(channels)[0]) + rng.normal(
        5, 0.01, (len(phase), channels)
    )
    x = np.rint(3000 * x - 14_000) if whole else x
    return Dataset.from_arrays(x, labels, recording=np.arange(len(x)) // 400)
