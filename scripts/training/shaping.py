"""Random filters, envelopes and rooms. Every signal is one clip long, and wraps round at its ends."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

Signal = NDArray[Any]
Random = np.random.Generator

RATE = 12_000  # that of the context features
LENGTH = 73_728
TIME = np.arange(LENGTH, dtype=np.float32) / RATE
# Gains are drawn in decibels at these frequencies, and envelopes at these times.
HZ = np.geomspace(8, RATE / 2, 160)
OCTAVES = np.log2(HZ)
SLOW = 16
SLOW_TIME = TIME[::SLOW]

_PLACES = np.interp(np.log2(np.maximum(fft.rfftfreq(LENGTH, 1 / RATE), 1)), OCTAVES, np.arange(len(HZ)))
_BELOW = np.minimum(_PLACES.astype(int), len(HZ) - 2)
_BEYOND = (_PLACES - _BELOW).astype(np.float32)
_RAMP = np.arange(SLOW, dtype=np.float32) / SLOW
_WHITE = np.random.default_rng(0).standard_normal(200 * LENGTH, dtype=np.float32)


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def unit(sound: Signal) -> Signal:
    return np.asarray(sound / np.sqrt(np.dot(sound, sound) / len(sound) + 1e-20), dtype=np.float32)


def white(random: Random, length: int = LENGTH) -> Signal:
    return _WHITE[random.integers(len(_WHITE) - length) :][:length]


def low_pass(hz: float, order: float) -> Signal:
    return np.asarray(-10 * np.log10(1 + (HZ / hz) ** (2 * order)))


def high_pass(hz: float, order: float) -> Signal:
    return low_pass(hz, -order)


def tilt(decibels_per_octave: float) -> Signal:
    return np.asarray(decibels_per_octave * (OCTAVES - np.log2(400)))


def colour(random: Random, decibels: float, octaves: float = 1.0) -> Signal:
    """Bumps of about that height and width."""
    knots = np.arange(OCTAVES[0] - random.uniform(0, octaves), OCTAVES[-1] + octaves, octaves)
    return np.asarray(np.interp(OCTAVES, knots, random.normal(0, decibels, len(knots))))


def response(decibels: Signal) -> Signal:
    """The gain at each bin of a clip's spectrum, with none at 0 Hz."""
    gains = (10 ** (np.maximum(decibels, -140) / 20)).astype(np.float32)
    bins: Signal = gains[_BELOW] + np.diff(gains)[_BELOW] * _BEYOND
    bins[0] = 0
    return bins


def filtered(sound: Signal, decibels: Signal) -> Signal:
    return np.asarray(fft.irfft(fft.rfft(sound) * response(decibels)))


def noise(random: Random, decibels: Signal) -> Signal:
    spectrum = white(random, LENGTH + 2).view(np.complex64)
    return unit(fft.irfft(spectrum * response(decibels)))


def convolved(sound: Signal, impulse: Signal) -> Signal:
    return np.asarray(fft.irfft(fft.rfft(sound) * fft.rfft(impulse.astype(np.float32), LENGTH)))


def reverberant(random: Random, sound: Signal, seconds: float, direct_db: float) -> Signal:
    """In a room where sound dies by 60 dB in that time."""
    length = min(LENGTH, int(seconds * RATE))
    impulse = white(random, length) * np.exp(TIME[:length] * (-6.9 / seconds))
    impulse[0] += gain(direct_db) * np.linalg.norm(impulse)
    return unit(convolved(sound, impulse))


def wander(random: Random, seconds: float) -> Signal:
    """A smooth random walk of unit spread that forgets in about that time, at each of `SLOW_TIME`."""
    keep = np.exp(-2 * SLOW / (seconds * RATE))
    steps, start = white(random, len(SLOW_TIME)), random.normal()
    rough = signal.lfilter([np.sqrt(1 - keep**2)], [1, -keep], steps, zi=[start])[0]
    return np.asarray(1.4 * signal.lfilter([1 - keep], [1, -keep], rough, zi=[keep * start * 0.7])[0])


def stretched(slow: Signal) -> Signal:
    """From `SLOW_TIME` to every sample."""
    slow = slow.astype(np.float32)
    return np.asarray((slow[:, None] + np.diff(slow, append=slow[-1])[:, None] * _RAMP).ravel())


def envelope(decibels: Signal) -> Signal:
    return stretched(10 ** (np.maximum(decibels, -120) / 20))


def spell(random: Random) -> Signal:
    """Sets in, dies away, or both."""
    lasts, fade = random.uniform(1, 7), log_uniform(random, 0.08, 1.0)
    start = random.uniform(1 - lasts, SLOW_TIME[-1] - 1)
    inside = np.minimum(SLOW_TIME - start, start + lasts - SLOW_TIME)
    return stretched(np.sin(np.pi / 2 * np.clip(inside / fade, 0, 1)) ** 2)


def saturated(random: Random, sound: Signal) -> Signal:
    """Clipped, hard or softly."""
    driven = unit(sound) * log_uniform(random, 0.25, 2.0)
    return unit(np.clip(driven, -1, 1) if random.random() < 0.5 else np.tanh(driven))


def compressed(random: Random, sound: Signal) -> Signal:
    """Through an automatic gain control, which turns down at once and recovers slowly."""
    levels = 10 * np.log10((sound.reshape(-1, SLOW) ** 2).mean(axis=1) + 1e-12)
    recovery = SLOW_TIME * log_uniform(random, 8, 150)
    held = np.maximum.accumulate(levels + recovery) - recovery
    over = np.maximum(held - np.quantile(held, random.uniform(0.1, 0.7)), 0)
    return unit(sound * envelope(-random.uniform(0.5, 1) * np.convolve(over, np.ones(5) / 5, "same")))
