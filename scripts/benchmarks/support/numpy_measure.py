"""The peer of `windrig measure`: its third-octave levels by tuned numpy, in single precision.

Usage: numpy_measure.py SESSION OUT.csv. Prints the seconds that the work took, without imports.
It takes the shortest way to the same levels: one transform of each channel, one response for each
bin, learnt from the calm, and the calm's residual as the floor. So it follows neither reverberation
nor moving air, gives no intervals, ceilings, laws or page, and holds the whole session in memory.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from support.numpy_dataset import RATE, Floats, channels, hann

Spectra = NDArray[np.complex64]

FRAME, HOP = 8192, 4096
CACHED_FRAMES = 8
SPEED_EDGES = np.array([1, 2, 3, 4, 5, 7, 9, 12, 15])
SECTOR_DEG, SECTORS = 30, 12
BANDS = [f"{hz * decade:g}" for decade in (1, 10, 100) for hz in (25, 31.5, 40, 50, 63, 80, 100, 125, 160, 200)]
WINDOW = hann(FRAME)


def band_weights() -> Floats:
    """The share of each bin in each band, scaled to mean squares, and twice over for a bin's two parts."""
    edges = 1000 * 10 ** ((np.arange(len(BANDS) + 1) - 16.5) / 10) * FRAME / RATE
    bins = np.arange(FRAME // 2 + 1)[:, None]
    shares = np.clip(np.minimum(bins + 0.5, edges[1:]) - np.maximum(bins - 0.5, edges[:-1]), 0, None)
    return np.asarray(shares.repeat(2, axis=0) * 2 / (FRAME * np.sum(WINDOW**2)), np.float32)


def spectra(signal: Floats, frames: NDArray[np.intp]) -> Spectra:
    framed = sliding_window_view(signal, FRAME)[::HOP][frames]
    framed *= WINDOW
    return np.asarray(scipy.fft.rfft(framed, overwrite_x=True))


def in_blocks(frames: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return [frames[start : start + CACHED_FRAMES] for start in range(0, len(frames), CACHED_FRAMES)]


def response(exposed: Floats, shielded: Floats, frames: NDArray[np.intp]) -> Spectra:
    cross, power = np.zeros((2, FRAME // 2 + 1), np.complex64)
    for block in in_blocks(frames):
        own, twin = spectra(exposed, block), spectra(shielded, block)
        mirrored = twin.conj()
        cross += (own * mirrored).sum(axis=0)
        power += (twin * mirrored).sum(axis=0)
    return np.asarray(cross / (power + np.float32(1e-30)))


def residual(exposed: Floats, shielded: Floats, gain: Spectra, frames: NDArray[np.intp], weights: Floats) -> Floats:
    powers = []
    for block in in_blocks(frames):
        own, twin = spectra(exposed, block), spectra(shielded, block)
        twin *= gain
        own -= twin
        parts = own.view(np.float32)
        powers.append(np.square(parts, out=parts) @ weights)
    return np.concatenate(powers)


def write_levels(session: Path, out: Path) -> None:
    shielded, exposed = (channels(session / f"aligned/{name}.wav") for name in ("shielded", "exposed"))
    starts = np.arange(0, exposed.shape[1] - FRAME + 1, HOP) / RATE
    middles, usable = starts + HOP / RATE, np.ones(len(starts), bool)
    for start, end in pd.read_csv(session / "aligned/exclusions.csv")[["start_s", "end_s"]].to_numpy():
        usable &= (starts + FRAME / RATE <= start) | (starts >= end)
    wind, weights, tables = pd.read_csv(session / "aligned/wind.csv").dropna(), band_weights(), []
    speed = np.interp(middles, wind.time_s, wind.speed_mps)
    calm, windy = (np.flatnonzero(usable & which) for which in (speed < 1, speed >= 1))
    still = calm[speed[calm] <= np.median(speed[calm])]
    slowest = SPEED_EDGES[np.searchsorted(SPEED_EDGES, speed[windy], "right") - 1]
    for mic, (own, twin) in enumerate(zip(exposed, shielded, strict=True), 1):
        gain = response(own, twin, calm)
        powers = residual(own, twin, gain, windy, weights) - residual(own, twin, gain, still, weights).mean(axis=0)
        angle = np.interp(middles[windy], wind.time_s, np.unwrap(wind[f"mic{mic}_angle_deg"], period=360))
        sector = (np.round(angle / SECTOR_DEG) + SECTORS // 2) % SECTORS * SECTOR_DEG - 180
        cells = pd.DataFrame(powers, columns=BANDS).groupby([np.full(len(windy), mic), slowest, sector]).mean()
        tables.append(10 * np.log10(cells.clip(lower=1e-20).stack()))
    names = ["mic", "speed_from_mps", "angle_deg", "band"]
    pd.concat(tables).rename_axis(names).rename("level_dbfs").to_csv(out, float_format="%.2f")


if __name__ == "__main__":
    began = time.perf_counter()
    write_levels(Path(sys.argv[1]), Path(sys.argv[2]))
    print(time.perf_counter() - began)
