"""`windrig mix` beside a numpy script that only adds plain wind to speech, and on a session."""

import argparse
import dataclasses
import sys
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from support import Run, compare, scratch, timed, windrig

PEER = Path(__file__).parent / "support/numpy_mix.py"
RATE = 16_000


def write_noises(folder: Path, count: int, seconds: int, top_hz: float) -> Path:
    """The time that mixing takes does not depend on what the files hold."""
    folder.mkdir()
    random, shape = np.random.default_rng(count), signal.butter(1, top_hz, fs=RATE, output="sos")
    for number in range(count):
        noise = signal.sosfilt(shape, 0.1 * random.standard_normal(seconds * RATE))
        soundfile.write(folder / f"{number}.flac", noise, RATE)
    return folder


def run_peer(wind: Path, speech: Path, count: int, out: Path) -> Run:
    """Its wall time leaves out starting Python."""
    run = timed([sys.executable, PEER, wind, speech, count, out])
    return dataclasses.replace(run, wall_s=float(run.out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="of mixtures, each 4 s at 16 kHz")
    parser.add_argument("--duration", default="10m", help="of the simulated session")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    with scratch() as folder:
        wind = write_noises(folder / "wind", 10, 60, 100)
        speech = write_noises(folder / "speech", 100, 12, 1000)
        session = folder / "trip"
        windrig("record", "simulated", "--duration", options.duration, "--out", session)
        windrig("align", session, ok=(0, 3))
        words = ["--speech", speech, "--count", options.count, "--rate", RATE, "--out", folder / "mixed"]
        rounds: dict[str, list[Run]] = {"windrig": [], "numpy": [], "windrig, from a session": []}
        for _ in range(options.rounds):
            rounds["windrig"].append(windrig("mix", wind, *words))
            rounds["numpy"].append(run_peer(wind, speech, options.count, folder / "peer"))
            rounds["windrig, from a session"].append(windrig("mix", session, *words, ok=(0, 3)))
        job = f"{options.count} mixtures; the session is {options.duration} of 16 simulated channels"
        compare(job, {name: min(runs, key=lambda run: run.wall_s) for name, runs in rounds.items()})


if __name__ == "__main__":
    main()
