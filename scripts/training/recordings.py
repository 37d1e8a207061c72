"""The recordings, dealt into two halves that share no source."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from shaping import Signal, unit

POOL_RATE = 16_000
EXTENSIONS = (".wav", ".flac", ".ogg", ".mp3")
LONGEST_S = 600

Sources = dict[str, list[Signal]]


@dataclass
class Half:
    """Each kind of sound by its source: a wind set, a talker, a piece or composer, or a class of windless sound."""

    wind: Sources
    speech: Sources
    music: Sources
    windless: Sources


def decoded(file: Path | BinaryIO, longest_s: float) -> Signal:
    """The middle of the first channel. It is empty if that is silent."""
    with soundfile.SoundFile(file) as sound:
        rate, length = sound.samplerate, int(longest_s * sound.samplerate)
        sound.seek(max(0, (sound.frames - length) // 2))
        samples = np.trim_zeros(sound.read(length, dtype="float32", always_2d=True)[:, 0])
    return unit(soxr.resample(samples, rate, POOL_RATE)) if len(samples) else np.zeros(0, np.float32)


def read(folder: Path, by_prefix: bool = False) -> Sources:
    """A source is a subfolder, or else a file, or with `by_prefix` all files that are named alike up to a `_`."""
    sources: Sources = {}
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in EXTENSIONS):
        first = path.relative_to(folder).parts[0]
        name = first.split("_")[0] if by_prefix and first == path.name else first
        if len(sound := decoded(path, LONGEST_S)):
            sources.setdefault(name, []).append(sound)
    if len(sources) < 2:
        sys.exit(f"{folder} has {len(sources)} sources of sound ({', '.join(EXTENSIONS)}); holding one out needs two")
    return sources


def halves(whole: Half) -> list[Half]:
    kinds = (whole.wind, whole.speech, whole.music, whole.windless)
    return [Half(*(dict(list(sources.items())[first::2]) for sources in kinds)) for first in (0, 1)]


def everything(sources: Sources) -> list[Signal]:
    return [sound for sounds in sources.values() for sound in sounds]
