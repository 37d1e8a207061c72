"""Random music and sound effects, played by FluidSynth on the sampled instruments of the Fluid R3 SoundFonts."""

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from shaping import Random, Signal

FONTS = [Path("/usr/share/sounds/sf2") / name for name in ("FluidR3_GM.sf2", "FluidR3_GS.sf2")]
PIECE_S = 10
DRUMS = 9
# By bank and program. The font's "wind" is left out, since it is neither wind on a microphone nor clearly not.
EFFECTS = {
    "thunder": (2, 122),
    "rain": (1, 122),
    "stream": (4, 122),
    "seashore": (0, 122),
    "dog": (1, 123),
    "gallop": (2, 123),
    "birds": (3, 123),
    "creak": (2, 124),
    "door": (3, 124),
    "helicopter": (0, 125),
    "engine": (1, 125),
    "car": (3, 125),
    "crash": (4, 125),
    "train": (6, 125),
    "jet": (7, 125),
    "applause": (0, 126),
    "laughter": (1, 126),
    "heart": (4, 126),
    "footsteps": (5, 126),
    "explosion": (3, 127),
}

Event = tuple[float, tuple[int, ...]]  # seconds, and a MIDI message


def note(channel: int, start: float, lasts: float, key: int, velocity: int) -> Iterator[Event]:
    yield start, (0x90 + channel, key, velocity)
    yield min(start + lasts, PIECE_S - 0.5), (0x80 + channel, key, 0)


def piece(random: Random) -> Iterator[Event]:
    """A few voices in one key, often over a bass and drums."""
    beat, tonic = 60 / random.uniform(55, 170), int(random.integers(12))
    scale = [key for key in range(21, 100) if (key - tonic) % 12 in (0, 2, 4, 5, 7, 9, 11)]
    voices = [(int(random.integers(120)), int(random.integers(8, 36)), int(random.integers(1, 5))) for _ in range(4)]
    voices = voices[: random.integers(1, 5)]
    if random.random() < 0.7:
        bass = int(random.choice([*range(32, 40), 0, 19, 42, 43, 47, 48, 58, 87, 116]))
        voices.append((bass, int(random.integers(4, 12)), 1))
    for channel, (program, middle, chord) in enumerate(voices):
        yield 0, (0xC0 + channel, program)
        yield 0, (0xB0 + channel, 91, int(random.integers(128)))
        time, step, loudness = 0.0, beat * random.choice([0.25, 0.5, 0.5, 1, 2, 4]), int(random.integers(50, 110))
        while time < PIECE_S - 1:
            lasts, root = step * random.choice([1, 1, 1, 2]), middle + int(random.integers(-4, 5))
            for key in scale[root::2][: chord if random.random() < 0.9 else 0]:
                yield from note(channel, time, lasts * random.uniform(0.5, 1), key, loudness + int(random.integers(18)))
            time += lasts
    if random.random() < 0.6:
        yield 0, (0xC0 + DRUMS, int(random.choice([0, 8, 16, 24, 25, 32, 40, 48])))
        others = random.choice([35, 38, 40, 41, 42, 42, 43, 45, 46, 49, 51, 63, 64, 70], random.integers(1, 6))
        for key in (36, *others):
            pattern = random.random(16) < random.uniform(0.1, 0.5)
            for place in np.flatnonzero(np.resize(pattern, int((PIECE_S - 1) * 4 / beat))):
                yield from note(DRUMS, place * beat / 4, 0.1, int(key), int(random.integers(70, 128)))


def effect(bank: int, program: int) -> Iterator[Event]:
    yield 0, (0xB0, 0, bank)
    yield 0, (0xC0, program)
    yield from note(0, 0, 6, 60, 110)


def render(pieces: list[list[Event]], rate: int, folder: Path) -> list[Signal]:
    """Each piece as one channel, without the silence at its end."""
    track, now = bytearray(), 0
    for number, events in enumerate(pieces):
        hush: list[Event] = [(PIECE_S - 0.1, (0xB0 + channel, 120, 0)) for channel in range(16)]
        for time, message in sorted(events + hush, key=lambda event: event[0]):
            ticks = round(1000 * (number * PIECE_S + time)) - now  # of a millisecond, at the standard tempo
            track += bytes([0x80 | ticks >> 7, ticks & 0x7F, *message])
            now += ticks
    track += b"\0\xff\x2f\0"
    score, sound = folder / "score.mid", folder / "score.wav"
    score.write_bytes(struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, 500, b"MTrk", len(track)) + track)
    options = ["--quiet", "--no-shell", "--no-midi-in", "--audio-file-format=float", f"--sample-rate={rate}"]
    subprocess.run(["fluidsynth", *options, f"--fast-render={sound}", *map(str, FONTS), str(score)], check=True)
    played = soundfile.read(sound, dtype="float32")[0][:, 0]
    parts = [played[number * PIECE_S * rate :][: (PIECE_S - 1) * rate] for number in range(len(pieces))]
    return [part[: np.flatnonzero(np.abs(part) > 1e-3 * np.abs(part).max())[-1]].copy() for part in parts if part.any()]


def music(random: Random, count: int, rate: int, folder: Path) -> list[Signal]:
    return render([list(piece(random)) for _ in range(count)], rate, folder)


def effects(rate: int, folder: Path) -> list[Signal]:
    return render([list(effect(*voice)) for voice in EFFECTS.values()], rate, folder)
