"""The peer of `windrig dataset`: its basic columns by tuned numpy, in single precision.

Usage: numpy_dataset.py SESSION OUT.parquet. Prints the seconds that the work took, without imports.
It knows no exclusions, splits or level-free features, and holds the whole session in memory.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.fft
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

RATE, FRAME, HOP, SEGMENT = 48_000, 2048, 512, 512
BANDS = (200, 250, 315, 400, 500, 630, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
EDGES = np.ceil(1000 * 10 ** ((np.arange(len(BANDS) + 1) - 7.5) / 10) * FRAME / RATE).astype(int)
CACHED_FRAMES = 32


def hann(size: int) -> Floats:
    return np.asarray(np.hanning(size + 1)[:-1], np.float32)


def channels(path: Path) -> Floats:
    """Turned over in blocks, which is several times faster than transposing the whole."""
    with soundfile.SoundFile(path) as file:
        rows = np.empty((file.channels, file.frames), np.float32)
        for start in range(0, file.frames, 8192):
            rows[:, start : start + 8192] = file.read(8192, dtype="float32").T
    return rows


def magnitudes(signal: Floats) -> Floats:
    frames, window = sliding_window_view(signal, FRAME)[::HOP], hann(FRAME)
    out = np.empty((len(frames), EDGES[-1]), np.float32)
    for start in range(0, len(frames), CACHED_FRAMES):
        part = slice(start, start + CACHED_FRAMES)
        np.abs(scipy.fft.rfft(frames[part] * window, overwrite_x=True)[:, : EDGES[-1]], out=out[part])
    return out


def zcr_and_rms(signal: Floats) -> tuple[Floats, Floats]:
    """Each hop is summed once, and shared by the four frames that hold it."""
    hops = signal[: len(signal) // HOP * HOP].reshape(-1, HOP)
    changes = np.diff(hops.ravel() < 0, prepend=False).reshape(-1, HOP)
    crossings, energy = (
        sliding_window_view(sums, FRAME // HOP).sum(axis=1)
        for sums in (changes.sum(axis=1, dtype=np.int16), np.einsum("ij,ij->i", hops, hops))
    )
    return (crossings - changes[: len(crossings), 0]) / np.float32(FRAME), np.sqrt(energy / FRAME)


def coherence(first: Floats, second: Floats) -> Floats:
    """Only eight bins are needed, so each segment's transform is one matrix product."""
    half = SEGMENT // 2
    basis = hann(SEGMENT)[:, None] * np.exp(-2j * np.pi * np.outer(np.arange(SEGMENT), np.arange(1, 9)) / SEGMENT)
    real = (basis - basis.mean(axis=0)).astype(np.complex64).view(np.float32)
    halves = (signal[: len(signal) // half * half].reshape(-1, half) for signal in (first, second))
    a, b = ((part[:-1] @ real[:half] + part[1:] @ real[half:]).view(np.complex64) for part in halves)
    cross, own, other = (
        sliding_window_view(product, 7, axis=0)[::2].sum(axis=-1)
        for product in (a * b.conj(), abs(a) ** 2, abs(b) ** 2)
    )
    return np.asarray((abs(cross) ** 2 / (own * other + 1e-37)).mean(axis=1))


def write_table(session: Path, out: Path) -> None:
    shielded, exposed = (channels(session / f"aligned/{name}.wav") for name in ("shielded", "exposed"))
    starts = np.arange(0, exposed.shape[1] - FRAME + 1, HOP)
    wind = pd.read_csv(session / "aligned/wind.csv")
    speed = np.interp((starts + FRAME / 2) / RATE, wind.time_s, wind.speed_mps)
    msc = [coherence(exposed[mic], exposed[mic + 1]) for mic in range(0, len(exposed), 2)]
    centroid_hz = np.arange(128, dtype=np.float32) * (RATE / FRAME)
    tables = []
    for mic, signal in enumerate(exposed):
        spectra = magnitudes(shielded[mic]), magnitudes(signal)
        quiet, loud = (np.add.reduceat(spectrum * spectrum, EDGES[:-1], axis=1) for spectrum in spectra)
        gain = np.sqrt(quiet[speed < 1]).mean(axis=0) / np.sqrt(loud[speed < 1]).mean(axis=0)
        excess = 10 * np.log10((gain**2 * loud + 1e-20) / (quiet + 1e-20))
        n_tot, low, (zcr, rms) = excess[:, :6].sum(axis=1), spectra[1][:, :128], zcr_and_rms(signal)
        columns = {"mic": np.full(len(starts), mic + 1), "start_sample": starts, "wind_speed_mps": speed}
        columns |= {"label": n_tot >= 10, "n_tot_db": n_tot, "zcr": zcr, "rms": rms, "msc": msc[mic // 2]}
        columns |= {"ssc_hz": low @ centroid_hz / (low.sum(axis=1) + 1e-37)}
        tables.append(pa.table(columns | {f"excess_db_{band}": excess[:, at] for at, band in enumerate(BANDS)}))
    pq.write_table(pa.concat_tables(tables), out, use_dictionary=False)


if __name__ == "__main__":
    began = time.perf_counter()
    write_table(Path(sys.argv[1]), Path(sys.argv[2]))
    print(time.perf_counter() - began)
