"""The least that aligning takes: copy one recording, and resample the other by a known ratio.

Usage: soxr_peer.py REFERENCE OTHER OUT_FOLDER PPM
"""

import shutil
import sys
from pathlib import Path

import soundfile
import soxr

BLOCK_FRAMES = 16384


def main() -> None:
    """Writes both files into the folder."""
    reference, other, out = map(Path, sys.argv[1:4])
    ratio = 1 + float(sys.argv[4]) / 1e6
    shutil.copyfile(reference, out / reference.name)
    with soundfile.SoundFile(other) as source:
        rate, channels = source.samplerate, source.channels
        resampler = soxr.ResampleStream(rate * ratio, rate, channels, dtype="float32", quality="HQ")
        with soundfile.SoundFile(out / other.name, "w", rate, channels, "PCM_24") as sink:
            while source.tell() < source.frames:
                block = source.read(BLOCK_FRAMES, dtype="float32")
                sink.write(resampler.resample_chunk(block, last=source.tell() == source.frames))


if __name__ == "__main__":
    main()
