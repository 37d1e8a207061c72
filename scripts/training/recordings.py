"""The recordings, dealt into two halves that share no source."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from shaping import Signal, unit

POOL_RATE = 16_000
EXTENSIONS = (".wav", ".flac", ".ogg", ".mp3")

Sources = dict[str, list[Signal]]


@dataclass
class Half:
    """Each kind of sound by its source: a wind set, a talker, a piece, or a class of windless sound."""

    wind: Sources
    speech: Sources
    music: Sources
    windless: Sources


def read(folder: Path, by_prefix: bool = False) -> Sources:
    """A source is a subfolder, or else a file, or with `by_prefix` all files that are named alike up to a `_`."""
    sources: Sources = {}
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in EXTENSIONS):
        first = path.relative_to(folder).parts[0]
        name = first.split("_")[0] if by_prefix and first == path.name else first
        sound, rate = soundfile.read(path, dtype="float32", always_2d=True)
        if sound[:, 0].any():
            sources.setdefault(name, []).append(unit(soxr.resample(np.trim_zeros(sound[:, 0]), rate, POOL_RATE)))
    if len(sources) < 2:
        sys.exit(f"{folder} has {len(sources)} sources of sound ({', '.join(EXTENSIONS)}); holding one out needs two")
    return sources


def halves(wind: Path, speech: Path, music: Path, windless: Path) -> list[Half]:
    kinds = [read(wind, by_prefix=True), read(speech), read(music), read(windless, by_prefix=True)]
    return [Half(*(dict(list(sources.items())[first::2]) for sources in kinds)) for first in (0, 1)]
