"""Labelled training clips: any programme, in any wind or none, through any device."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

import generated
from recordings import POOL_RATE, Half, Sources
from shaping import (
    LENGTH,
    RATE,
    Random,
    Signal,
    colour,
    compressed,
    envelope,
    filtered,
    gain,
    high_pass,
    log_uniform,
    low_pass,
    noise,
    response,
    reverberant,
    saturated,
    spell,
    tilt,
    unit,
    wander,
)

# A dataset's frames and label bands, at a quarter of its rate.
FRAME, HOP, LABEL_EDGES, THRESHOLD_DB = 512, 128, np.array([8, 10, 13, 16, 20, 24, 31]), 10
WINDOW = signal.get_window("hann", FRAME).astype(np.float32)
# Missed wind costs a user more than a false alarm, so most clips are windy.
WINDY_SHARE, RECORDED_WIND_SHARE = 0.72, 0.6
# What wraps round from a clip's other end lies within this many samples.
TRIM = 768
CODECS = (("OGG", "VORBIS"), ("OGG", "OPUS"))


def label_powers(sound: Signal) -> Signal:
    bins = fft.rfft(sliding_window_view(sound, FRAME)[::HOP] * WINDOW)[:, : LABEL_EDGES[-1]]
    return np.asarray(np.add.reduceat(np.abs(bins) ** 2, LABEL_EDGES[:-1], axis=1) + 1e-20)


def labels(clean_powers: Signal, noisy: Signal) -> Signal:
    """N_tot against a perfect twin."""
    return np.asarray(10 * np.log10(label_powers(noisy) / clean_powers).sum(axis=1) >= THRESHOLD_DB)


def excerpt(random: Random, sounds: list[Signal], length: int) -> Signal:
    """From one recording. Where that is too short, others fade in after it."""
    out, done, fade = np.zeros(length, np.float32), 0, POOL_RATE // 20
    while done < length:
        sound = sounds[random.integers(len(sounds))]
        start = random.integers(max(len(sound) - length, len(sound) // 3, 1))
        part = sound[start:][: length - done].copy()
        overlap = min(fade, done, len(part) // 2)
        ramp = np.linspace(0, 1, overlap)
        out[done - overlap : done] *= np.sqrt(1 - ramp)
        part[:overlap] *= np.sqrt(ramp)
        out[done - overlap :][: len(part)] += part
        done += len(part) - overlap
    return out


def played(random: Random, sounds: list[Signal], speed: float, decibels: Signal) -> Signal:
    length = fft.next_fast_len(int(LENGTH * speed * POOL_RATE / RATE), real=True)
    spectrum = fft.rfft(excerpt(random, sounds, length))[: LENGTH // 2 + 1]
    return unit(fft.irfft(spectrum * response(decibels)[: len(spectrum)], LENGTH))


def any_source(random: Random, sources: Sources) -> list[Signal]:
    """A source with more sound is drawn more often, but less than in proportion."""
    weights = np.sqrt([sum(map(len, sounds)) for sounds in sources.values()])
    return list(sources.values())[random.choice(len(sources), p=weights / weights.sum())]


def microphone(random: Random, decibels: float) -> Signal:
    shape = colour(random, random.uniform(0, decibels)) + tilt(random.normal(0, decibels / 4))
    if random.random() < 0.4:
        shape += high_pass(log_uniform(random, 15, 220), random.choice([1, 2, 2, 4]))
    return shape


@dataclass
class Scenes:
    """Draws clips from one half of the recordings, and from generated sound."""

    random: Random
    half: Half
    pieces: list[Signal]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def recorded(self, sources: Sources, slowest: float, fastest: float) -> Signal:
        random = self.random
        return played(random, any_source(random, sources), log_uniform(random, slowest, fastest), microphone(random, 5))

    def in_a_room(self, sound: Signal, share: float, longest_s: float) -> Signal:
        if not self.chance(share):
            return sound
        return reverberant(self.random, sound, log_uniform(self.random, 0.15, longest_s), self.random.uniform(-8, 15))

    def speech(self) -> Signal:
        sound = self.recorded(self.half.speech, 0.72, 1.3)
        if self.chance(0.08):
            sound = unit(np.sum([sound, *(self.recorded(self.half.speech, 0.8, 1.2) for _ in range(3))], axis=0))
        return self.in_a_room(sound, 0.25, 1.2)

    def music(self) -> Signal:
        random = self.random
        if self.chance(0.55):
            sound = self.recorded(self.half.music, 0.6, 1.4)
        else:
            bass = random.uniform(0, 14) * 10 ** (low_pass(log_uniform(random, 60, 250), 1) / 10)
            piece = self.pieces[random.integers(len(self.pieces))]
            sound = played(random, [piece], log_uniform(random, 0.75, 1.2), microphone(random, 4) + bass)
        if self.chance(0.15):
            sound = filtered(sound, low_pass(log_uniform(random, 150, 1500), random.uniform(1, 2)))
        sound = self.in_a_room(sound, 0.4, 3.5)
        if self.chance(0.2):
            sound = unit(sound + self.speech() * gain(random.uniform(-12, 3)))
        return compressed(random, sound) if self.chance(0.15) else sound

    def windless(self) -> Signal:
        random, draw = self.random, self.random.random()
        if draw < 0.4:
            sound = self.recorded(self.half.windless, *((0.35, 1) if self.chance(0.3) else (0.75, 1.3)))
        elif draw < 0.46:  # voices far from a human's, for animals
            sound = self.in_a_room(self.recorded(self.half.speech, 0.3, 2.5), 0.5, 1.5)
        else:
            makers, weights = list(generated.WINDLESS), np.array(list(generated.WINDLESS.values()))
            make = makers[random.choice(len(makers), p=weights / weights.sum())]
            sound = filtered(make(random), microphone(random, 3))
        return unit(sound * spell(random) if self.chance(0.15) else sound)

    def programme(self, kind: int) -> Signal:
        """Speech, music, a windless sound or only a quiet place, by its `kind` from 0 to 3."""
        random = self.random
        sound = (self.speech, self.music, self.windless, lambda: generated.rumble(random))[kind]()
        if self.chance(0.2 if kind > 1 else 0.07):
            sound = sound + self.windless() * gain(random.uniform(-30, -5))
        elif kind == 0 and self.chance(0.1):  # the room of a home recording
            sound = sound + generated.rumble(random) * gain(random.uniform(-55, -25))
        return unit(sound + noise(random, tilt(random.uniform(-3, 0))) * gain(random.uniform(-75, -40)))

    def wind(self) -> Signal:
        random = self.random
        if self.chance(RECORDED_WIND_SHARE):
            sound = self.recorded(self.half.wind, 0.55, 1.9)
            if self.chance(0.25):
                sound = unit(sound + self.recorded(self.half.wind, 0.55, 1.9))
            if self.chance(0.35):
                sound = sound * envelope(random.uniform(0, 9) * wander(random, log_uniform(random, 0.1, 2)))
        else:
            sound = filtered(generated.wind(random), microphone(random, 3))
        # Strong wind overloads a microphone, and its gain control, before any filter.
        if self.chance(0.15):
            shape = microphone(random, 3) + low_pass(log_uniform(random, 800, 6000), 1)
            sound = filtered(saturated(random, sound), shape)
        if self.chance(0.15):
            sound = compressed(random, sound)
        return unit(sound)

    def device(self, sound: Signal) -> Signal:
        random = self.random
        if self.chance(0.15):
            sound = filtered(sound, high_pass(log_uniform(random, 40, 300), random.choice([2, 4])))
        if self.chance(0.08):
            sound = compressed(random, sound)
        if self.chance(0.06):
            sound = saturated(random, sound)
        if self.chance(0.12):
            sound = filtered(sound, low_pass(random.uniform(3300, 5200), 60))
        sound = sound[TRIM:-TRIM] / np.abs(sound).max() * 0.9
        if self.chance(0.06):
            packed, (container, codec) = io.BytesIO(), CODECS[random.integers(len(CODECS))]
            soundfile.write(packed, sound, RATE, codec, format=container, compression_level=random.uniform(0.6, 0.98))
            sound = np.resize(soundfile.read(io.BytesIO(packed.getvalue()), dtype="float32")[0], len(sound))
        return sound

    def clip(self) -> tuple[Signal, Signal]:
        """The sound, and whether each of its frames is windy."""
        random = self.random
        if self.chance(WINDY_SHARE):
            kind = int(random.choice(4, p=[0.48, 0.42, 0.05, 0.05]))
            clean, wind = self.programme(kind), self.wind()
            powers = label_powers(clean[TRIM:-TRIM])
            # Speech has pauses, in which far fainter wind still shows.
            ratio_db = random.uniform(-16 if kind else -36, 18) if self.chance(0.87) else random.uniform(18, 45)
            wind *= gain(ratio_db) * np.sqrt(powers.mean() / label_powers(wind).mean())
            sound = clean + (wind * spell(random) if self.chance(0.55) else wind)
            windy = labels(powers, sound[TRIM:-TRIM])
        else:
            sound = self.programme(int(random.choice(3, p=[0.05, 0.13, 0.82])))
            windy = np.zeros((LENGTH - 2 * TRIM - FRAME) // HOP + 1, bool)
        sound = self.device(sound)
        if self.chance(0.06):  # a short file
            windy = windy[: int(log_uniform(random, 5, 200))]
            sound = sound[: FRAME + (len(windy) - 1) * HOP]
        elif self.chance(0.04):  # digital silence, as from a gate or an editor
            first = random.integers(len(windy))
            last = first + random.integers(20, 200)
            sound[first * HOP + FRAME // 2 : last * HOP + FRAME // 2], windy[first:last] = 0, False
        return sound, windy
