"""Mixtures with frame labels, from files of one rate that are all held in memory. Prints its wall time.

Usage: numpy_mix.py WIND SPEECH COUNT OUT
"""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal

RATE, LENGTH = 16_000, 64_000
LABEL_RATE, FRAME, HOP = 48_000, 2048, 512
WINDOW = signal.get_window("hann", FRAME).astype(np.float32)
EDGES = np.ceil(1000 * 10 ** (np.arange(-7.5, -1) / 10) * FRAME / LABEL_RATE).astype(int)

Samples = NDArray[np.float32]


def band_powers(sound: Samples) -> Samples:
    frames = sliding_window_view(soxr.resample(sound, RATE, LABEL_RATE), FRAME)[::HOP]
    bins = fft.rfft(frames * WINDOW)[:, : EDGES[-1]]
    powers: Samples = np.add.reduceat(bins.real**2 + bins.imag**2, EDGES[:-1], axis=1)
    return powers


def main() -> None:
    began, random, out = time.perf_counter(), np.random.default_rng(0), Path(sys.argv[4])
    winds, speeches = (
        [soundfile.read(path, dtype="float32")[0] for path in sorted(Path(folder).iterdir())]
        for folder in sys.argv[1:3]
    )

    def excerpt(files: list[Samples]) -> Samples:
        sound = files[random.integers(len(files))]
        return sound[random.integers(len(sound) - LENGTH) :][:LENGTH]

    out.mkdir(exist_ok=True)
    labels = []
    for number in range(int(sys.argv[3])):
        clean, wind = excerpt(speeches), excerpt(winds)
        wind = wind * np.float32(np.sqrt(clean @ clean / (wind @ wind)) / 10 ** (random.uniform(-10, 20) / 20))
        noisy = clean + wind
        labels.append(10 * np.log10(band_powers(noisy) / band_powers(clean)).sum(axis=1) >= 10)
        for name, sound in (("noisy", noisy), ("clean", clean), ("wind", wind)):
            soundfile.write(out / f"{name}-{number}.wav", sound, RATE, "PCM_24")
    np.save(out / "labels.npy", labels)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
