"""What the network is shown of a pair. `src/denoise/adaptive/cues.rs` does the same, and gives the reasons."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d, uniform_filter1d

Array = NDArray[Any]

RATE, HOP, BINS, BANDS = 16_000, 256, 257, 48
EDGES = np.r_[np.arange(24), np.round(24 * (BINS / 24) ** (np.arange(25) / 24))].astype(int)
WIDTHS = np.diff(EDGES)
TO_BANDS = np.repeat(np.diag(1 / WIDTHS), WIDTHS, axis=0).astype(np.float32)
WINDOW = np.sqrt(np.hanning(2 * HOP + 1)[:-1]).astype(np.float32)
USUAL_REACH, FLOOR_REACH, NEAR_REACH = 250, 62, 2
TINY, WIDEST, CUES = 1e-18, 12.0, 11


def spectra(sound: Array) -> Array:
    """By frame and bin."""
    padded = np.pad(sound, (HOP, 2 * HOP - 1)).astype(np.float32)
    return np.asarray(scipy.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, 2 * HOP)[::HOP] * WINDOW))


def samples(frames: Array) -> Array:
    """The inverse of `spectra`, but for the last frame."""
    pieces = scipy.fft.irfft(frames) * WINDOW
    return np.asarray((pieces[:-1, HOP:] + pieces[1:, :HOP]).ravel())


def power(values: Array) -> Array:
    return np.asarray(values.real**2 + values.imag**2)


def mean(values: Array, reach: int) -> Array:
    """Over the frames within `reach` that exist."""
    frames = np.arange(len(values))
    counts = (np.minimum(frames + reach + 1, len(values)) - np.maximum(frames - reach, 0)).astype(np.float32)
    sums = values.copy()
    if reach <= NEAR_REACH:
        for step in range(1, reach + 1):
            sums[step:] += values[:-step]
            sums[:-step] += values[step:]
    else:
        sums = uniform_filter1d(values, 2 * reach + 1, axis=0, mode="constant") * np.float32(2 * reach + 1)
    return np.asarray(sums * (1 / counts[:, None]))


def floor(powers: Array) -> Array:
    return np.asarray(minimum_filter1d(mean(powers, NEAR_REACH), 2 * FLOOR_REACH + 1, axis=0, mode="nearest"))


def with_neighbours(values: Array) -> Array:
    sums = 2 * values
    sums[:, 1:] += values[:, :-1]
    sums[:, :-1] += values[:, 1:]
    return sums


def cues_of(air: Array, body: Array) -> tuple[Array, Array, Array]:
    """The cues by frame, band and kind; and the usual and the momentary prediction of the air from the body."""
    body_bins, cross = power(body), air * body.conj()
    air_bands, body_bands = power(air) @ TO_BANDS, body_bins @ TO_BANDS
    air_usual, body_floor = np.maximum(mean(air_bands, USUAL_REACH), 0), floor(body_bands)
    level = air_usual.mean(axis=1, keepdims=True)

    body_near = mean(body_bands, NEAR_REACH)
    speaking = body_near / (body_near + 4 * body_floor + TINY)
    weights = np.repeat(speaking**2 / (mean(air_bands, NEAR_REACH) + 0.1 * air_usual + TINY), WIDTHS, axis=1)

    def predicted(crosses: Array, powers: Array) -> Array:
        return np.asarray(body * with_neighbours(crosses) * (1 / (np.maximum(with_neighbours(powers), 0) + TINY)))

    usual = predicted(mean(weights * cross, USUAL_REACH), mean(weights * body_bins, USUAL_REACH))
    momentary = predicted(mean(mean(cross, 1), 1), mean(mean(body_bins, 1), 1))
    turns = np.zeros_like(air)
    turns[1:] = air[1:] * air[:-1].conj()
    usual_bands = power(usual) @ TO_BANDS
    ratios = [
        (air_bands, level),
        (floor(air_bands), level),
        (air_usual, level),
        (np.abs(mean(turns, NEAR_REACH)) @ TO_BANDS, mean(air_bands, NEAR_REACH)),
        (body_bands, body_floor),
        (body_bands, mean(body_bands, USUAL_REACH)),
        (usual_bands, air_bands),
        (power(air - usual) @ TO_BANDS, air_bands),
        (power(momentary) @ TO_BANDS, air_bands),
        (power(air - momentary) @ TO_BANDS, air_bands),
        (mean(usual_bands, USUAL_REACH), air_usual),
    ]
    logs = [np.log(np.maximum(one, 0) + TINY) - np.log(np.maximum(other, 0) + TINY) for one, other in ratios]
    return np.clip(np.stack(logs, axis=-1), -WIDEST, WIDEST), usual, momentary
