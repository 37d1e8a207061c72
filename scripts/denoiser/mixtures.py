"""Random pairs to learn from, with what each should come out as. They are mixed as spectra, which is quick.

Whatever is not wind belongs to the wanted sound: whispers, music, held notes, bystanders and the room's own noise.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr
from cues import BINS, HOP, RATE, Array, power, samples, spectra
from scipy.ndimage import uniform_filter1d

FRAMES = 400
HZ = (np.arange(BINS) * RATE / (2 * HOP)).clip(10).astype(np.float32)
OCTAVES = np.log2(HZ + 60)


def unit(sound: Array) -> Array:
    """Spectra scaled to a mean power of 1."""
    return np.asarray(sound * np.float32((power(sound).mean() + 1e-20) ** -0.5))


def gain(db: float | Array) -> Array:
    return np.asarray(10 ** (db / 20), np.float32)


def low_pass(hz: float | Array, order: float) -> Array:
    return np.asarray((1 + (HZ / hz) ** np.float32(2 * order)) ** -0.5, np.float32)


def high_pass(hz: float, order: float) -> Array:
    return np.asarray((1 + (hz / HZ) ** (2 * order)) ** -0.5, np.float32)


def at_speeds(folder: Path, speeds: Sequence[float], channels: int = 1) -> list[Array]:
    """The first 30 s of each file at each speed, by frame, channel and bin."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac", ".ogg"))
    found = []
    for path in paths or sys.exit(f"{folder} holds no WAV, FLAC or Ogg files"):
        sound, rate = soundfile.read(path, dtype="float32", always_2d=True)
        if sound.shape[1] < channels:
            sys.exit(f"{path} is mono; a pair has the acoustic microphone on channel 1 and the contact one on 2")
        sound = sound[: 30 * rate, :channels]
        for speed in speeds:
            played = soxr.resample(sound - sound.mean(axis=0), rate * speed, RATE)
            found.append(np.stack([unit(spectra(channel)) for channel in played.T], axis=1))
    return found


class Mixer:
    def __init__(self, pairs: Path, speech: Path, wind: Path, music: Path, surroundings: Path, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.pairs = at_speeds(pairs, [0.7 + 0.05 * step for step in range(14)], channels=2)
        self.speech = at_speeds(speech, (0.8, 0.9, 1, 1.12))
        self.music = at_speeds(music, (0.8, 1, 1.2))
        self.surroundings = at_speeds(surroundings, (0.9, 1.1))
        self.winds = [np.concatenate(at_speeds(wind, (speed,))) for speed in (0.7, 0.85, 1, 1, 1.25, 1.6, 2.2)]
        self.white = [unit(spectra(self.rng.standard_normal(30 * RATE)))[2:-2, None]]
        self.hums = [self.harmonics(np.full(4 * RATE, hz), 1500) for hz in (50, 60) * 8]
        self.notes = [self.note() for _ in range(24)]

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def between(self, low: float, high: float) -> float:
        """Even on a logarithmic scale."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def harmonics(self, pitch: Array, top_hz: float) -> Array:
        phase, slope = 2 * np.pi * np.cumsum(pitch) / RATE, self.rng.uniform(0.5, 2)
        sound = np.zeros(len(pitch))
        for number in range(1, int(top_hz / pitch.max())):
            sound += self.rng.lognormal(0, 0.7) / number**slope * np.sin(number * phase + self.rng.uniform(0, 7))
        return unit(spectra(sound))[2:-2, None]

    def note(self) -> Array:
        vibrato = self.rng.choice([0, 0.003, 0.02]) * np.sin(2 * np.pi * 5 * np.arange(4 * RATE) / RATE)
        return self.harmonics(self.between(80, 450) * (1 + vibrato), 5000)

    def stretch(self, sounds: Sequence[Array]) -> Array:
        sound = sounds[int(self.rng.integers(len(sounds)))]
        return np.asarray(sound[(self.rng.integers(len(sound)) + np.arange(FRAMES)) % len(sound)])

    def one(self, sounds: Sequence[Array]) -> Array:
        return unit(self.stretch(sounds)[:, 0])

    def smooth(self, places: Array, spacing: float) -> Array:
        """A matrix that draws lines through random values `spacing` apart."""
        knots = np.arange(places.min() - self.rng.uniform(0, spacing), places.max() + spacing, spacing)
        return np.asarray(np.maximum(0, 1 - np.abs(places[:, None] - knots) / spacing), np.float32)

    def field(self, frames: float, octaves: float) -> Array:
        """A random surface of about unit spread, which changes over so many frames and octaves."""
        times, pitches = self.smooth(np.arange(FRAMES), frames), self.smooth(OCTAVES, octaves)
        return np.asarray(times @ self.rng.standard_normal((times.shape[1], pitches.shape[1]), np.float32) @ pitches.T)

    def wander(self, frames: float) -> Array:
        return self.field(frames, 100)[:, :1] * 1.4

    def colour(self, db: float) -> Array:
        return gain(db * self.field(1e4, 1.2)[0])

    def part(self) -> Array:
        """1 in a random run of frames, and 0 elsewhere."""
        length = self.rng.integers(30, FRAMES)
        start = self.rng.integers(-length // 2, FRAMES - length // 2)
        frames = np.arange(FRAMES)[:, None]
        return np.asarray((frames >= start) & (frames < start + length), np.float32)

    def path(self, frames: float, octaves: float, depth: float | Array) -> Array:
        size, angle = (np.float32(depth) * self.field(frames, octaves) for _ in range(2))
        return np.asarray(np.exp(0.7 * size) * (np.cos(angle) + 1j * np.sin(angle)), np.complex64)

    def throat(self, voice: Array) -> Array:
        """A throat hears the source without much of the mouth, by a path that changes from sound to sound."""
        if self.chance(0.85):
            powers = power(voice)
            envelope = uniform_filter1d(powers, 13, axis=1).clip(0) + 1e-9
            shape = envelope / envelope.mean(axis=1, keepdims=True)
            voice = voice * (shape / shape.mean(axis=0)) ** np.float32(-self.rng.uniform(0, 0.3))
            voiced = powers[:, 3:25].sum(axis=1, keepdims=True) / (powers[:, 3:].sum(axis=1, keepdims=True) + 1e-9)
            depth = self.rng.uniform(0.2, 1.1) * np.minimum(0.5 + HZ / 800, 2.5)
            voice = voice * np.minimum(1, 2 * voiced) * self.path(self.between(2, 10), self.between(0.2, 0.8), depth)
        return np.asarray(voice * low_pass(self.between(400, 2500), self.rng.uniform(1, 3.5)))

    def talker(self) -> tuple[Array, Array]:
        if self.chance(0.3):
            air, body = self.stretch(self.pairs).transpose(1, 0, 2)
        else:
            air = self.one(self.music if self.chance(0.04) else self.speech)
            if self.chance(0.08):
                held = self.part()
                air = air * (1 - held) + self.one(self.notes) * held
            body = self.throat(air)
            if self.chance(0.3):
                echoes = (np.roll(air, late, axis=0) * self.path(1e4, 0.03, 2).clip(-1, 1) / late for late in (1, 2, 4))
                air = air + self.between(0.05, 0.4) * sum(echoes)
        air = unit(air * self.colour(4) * high_pass(self.between(15, 120), 2))
        delay = np.exp(2j * np.pi * HZ * self.rng.uniform(-0.002, 0.002)).astype(np.complex64)
        body = unit(body * self.colour(5) * delay * high_pass(self.between(20, 150), 1))
        if self.chance(0.2):
            breath = np.sqrt(uniform_filter1d(power(air), 9, axis=1).clip(0)) * self.one(self.white)
            whisper = unit(breath * high_pass(self.between(300, 900), 2)) * gain(self.rng.uniform(-15, 0))
            whispered = self.part() if self.chance(0.6) else np.float32(1)
            air, body = air * (1 - whispered) + whisper * whispered, body * (1 - whispered)
        if self.chance(0.15):
            talking = 1 - (self.part() if self.chance(0.85) else 1) * np.float32(self.rng.choice([1, 0.8]))
            air, body = air * talking, body * talking
        if self.chance(0.15):
            body = body * (1 - (self.part() if self.chance(0.7) else 1))
        return air, body

    def wind(self) -> Array:
        if self.chance(0.65):
            wind = self.one(self.winds)
        else:
            # A gust is louder, and reaches higher.
            gusts = self.rng.uniform(0, 1) * self.wander(self.between(8, 60))
            gusts += self.rng.uniform(0, 0.6) * self.wander(self.between(1, 4))
            corner = self.between(50, 500) * np.exp(self.rng.uniform(0, 0.6) * gusts)
            shape = np.exp(gusts) * low_pass(corner, self.rng.uniform(0.9, 3)) + gain(self.rng.uniform(-70, -40))
            wind = self.one(self.white) * shape
        wind = wind * self.colour(4) * high_pass(120 if self.chance(0.5) else self.between(15, 220), 2)
        if self.chance(0.4):
            wind = wind * gain(self.rng.uniform(0, 10) * self.wander(self.between(20, 200)))
        return unit(wind * self.part() if self.chance(0.1) else wind)

    def mixture(self) -> tuple[Array, Array, Array]:
        """The wanted sound, and what the acoustic and the contact microphone record."""
        wanted, body = self.talker()
        if self.chance(0.3):
            room = self.one(self.white) * low_pass(self.between(100, 8000), self.rng.uniform(0.3, 0.8))
            wanted = wanted + unit(room * self.colour(3)) * gain(self.rng.uniform(-50, -25))
        if self.chance(0.06):
            hiss = self.one(self.white) * high_pass(self.between(100, 2000), self.rng.uniform(0.3, 1)) * self.colour(3)
            wanted = wanted + unit(hiss) * gain(self.rng.uniform(-30, -8))
        if self.chance(0.24):
            others = (self.speech, self.music, self.surroundings, self.surroundings)[self.rng.integers(4)]
            wanted = wanted + self.one(others) * high_pass(80, 2) * gain(self.rng.uniform(-25, -3))
        if self.chance(0.05):
            wanted = wanted + self.one(self.hums) * gain(self.rng.uniform(-45, -20))

        wind = self.wind()
        level_db = self.rng.uniform(-60, -35) if self.chance(0.2) else self.rng.uniform(-33, 16)
        rumble = unit((wind if self.chance(0.1) else self.wind()) * low_pass(self.between(200, 800), 2))
        rumble_db = self.rng.uniform(-35, -10) + (self.rng.uniform(-20, 10) if self.chance(0.1) else level_db)
        hiss_db = self.rng.uniform(-55, -15) if self.chance(0.3) else level_db + self.rng.uniform(-42, -22)
        body = body + rumble * gain(rumble_db) + self.one(self.white) * gain(hiss_db)
        if self.chance(0.15):
            body = body + self.one(self.hums) * gain(self.rng.uniform(-30, 10))
        if self.chance(0.06):
            body = body * (1 - self.part())
        band = low_pass(3900, 30) if self.chance(0.08) else np.float32(1)
        air = wanted + wind * gain(level_db)
        if level_db > 3 and self.chance(0.12):
            wave = samples(air)
            full_scale = np.quantile(np.abs(wave), 1 - self.between(0.001, 0.05))
            air = spectra(wave.clip(-full_scale, full_scale))[:FRAMES]
        wanted, air, body = (np.asarray(sound * band, np.complex64) for sound in (wanted, air, body))
        return wanted, air, body
