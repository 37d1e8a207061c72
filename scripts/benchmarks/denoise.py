"""Scores every method of `windrig denoise` at each SNR, and times the fast solver beside the published one.

With no options, speech and wind are generated, and the scores only show that the methods run. For figures that mean
something, give real recordings. The contact microphone's noise is simulated either way.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from pesq import pesq
from pystoi import stoi
from scipy import signal
from support import compare, scratch, windrig

Sound = NDArray[np.float64]

RATE = 16_000
LEVEL = 0.01  # the RMS of the speech, which leaves room for gusts
METHODS = ("adaptive", "fusion", "acoustic", "contact", "mvdr", "mvdr-wiener", "colour")
SNRS_DB = (-10, -5, 0, 5)
SOLVER_CLIP_S = 0.5  # the published solver needs a minute for each second
PROFILE = 'name = "bench"\n[[prototype]]\nname = "a"\nrole = "exposed"\nchannels = [1]\n[playback]\n'


def sound_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac", ".ogg"))
    return files or sys.exit(f"{folder} holds no WAV, FLAC or Ogg files")


def unit(sound: Sound) -> Sound:
    """Each channel with no offset and an RMS of 1."""
    return np.asarray((sound - sound.mean(axis=0)) / sound.std(axis=0))


def load(path: Path, channels: int) -> Sound:
    sound, rate = soundfile.read(path, always_2d=True)
    if sound.shape[1] < channels:
        sys.exit(f"{path} is mono; a pair has the acoustic microphone on channel 1 and the contact one on channel 2")
    return unit(soxr.resample(sound[:, :channels], rate, RATE))


def save(path: Path, sound: Sound) -> Path:
    soundfile.write(path, LEVEL * sound, RATE, "FLOAT")
    return path


def filtered(sound: Sound, order: int, hz: float, kind: str) -> Sound:
    return unit(signal.sosfilt(signal.butter(order, hz, kind, fs=RATE, output="sos"), sound))


def generated_speech(folder: Path) -> tuple[Path, list[Sound]]:
    """A training file and two pairs, from the two voices of the built-in programme, with a linear contact path."""
    (folder / "rig.toml").write_text(PROFILE)
    windrig("stimulus", folder / "rig.toml", "--duration", "30s", "--seed", 1, "--out", folder / "programme.wav")
    voices = load(folder / "programme.wav", 1)[RATE : 28 * RATE, 0]
    held_out = (voices[: 4 * RATE], voices[-4 * RATE :])
    pairs = [np.column_stack([unit(voice), filtered(voice, 3, 900, "low")]) for voice in held_out]
    return save(folder / "speech.wav", voices[4 * RATE : -4 * RATE]), pairs


def winds(folder: Path | None, rng: np.random.Generator) -> list[Sound]:
    """Wind to train on and wind to test in, which share no recording. A small microphone passes no rumble."""
    if folder is None:
        gusts = (np.exp(0.5 * filtered(rng.standard_normal(30 * RATE), 2, 1, "low")) for _ in range(2))
        halves = [[gust * filtered(rng.standard_normal(len(gust)), 2, 250, "low")] for gust in gusts]
    elif len(files := sound_files(folder)) > 1:
        halves = [[load(path, 1)[:, 0] for path in files[half::2]] for half in range(2)]
    else:
        halves = [[half] for half in np.array_split(load(files[0], 1)[:, 0], 2)]
    return [np.concatenate([filtered(wind, 2, 120, "high") for wind in half]) for half in halves]


def noise_pair(wind: Sound, start: int, length: int, rng: np.random.Generator) -> Sound:
    """The wind in the air. On the contact microphone: other wind, muffled, at -20 dB, and hiss at -30 dB."""
    air, other = (np.resize(np.roll(wind, -at), length) for at in (start, start + len(wind) // 2))
    contact = 0.1 * filtered(other, 2, 400, "low") + 10 ** (-30 / 20) * rng.standard_normal(length)
    return np.column_stack([unit(air), contact])


def scores(clean: Path, processed: Path) -> list[float]:
    """STOI, wide-band PESQ, SI-SDR, and how far windrig's STOI is from pystoi's."""
    own = json.loads(windrig("denoise", "score", clean, processed, "--json").out)
    reference, heard = (soundfile.read(path, always_2d=True)[0][:, 0] for path in (clean, processed))
    peer = stoi(reference, heard, RATE)
    return [own["stoi"], pesq(RATE, reference, heard, "wb"), own["si_sdr_db"], abs(own["stoi"] - peer)]


def print_table(
    folder: Path, dictionary: Path, clips: Sequence[tuple[Sound, Sound]], methods: Sequence[str], snrs: Sequence[int]
) -> None:
    rows = ["noisy", *methods]
    jobs = []
    for snr in snrs:
        for number, (speech, noise) in enumerate(clips):
            clean = save(folder / f"clean-{number}.wav", speech[:, 0])
            noisy = save(folder / f"noisy-{number}-{snr}.wav", speech + noise * 10 ** (-snr / 20))
            jobs.append((clean, noisy))
            for method in methods:
                out = folder / f"{method}-{number}-{snr}.wav"
                windrig("denoise", "run", noisy, "--dictionary", dictionary, "--method", method, "--out", out)
                jobs.append((clean, out))
    with ProcessPoolExecutor() as pool:
        table = np.reshape(list(pool.map(scores, *zip(*jobs, strict=True))), (len(snrs), len(clips), len(rows), 4))
    means = table.mean(axis=1)
    print(f"STOI / PESQ / SI-SDR in dB, as the mean of {len(clips)} clips; methods as changes from the noisy row\n")
    print("| Method | " + " | ".join(f"{snr} dB" for snr in snrs) + " |\n|---" + "|---" * len(snrs) + "|")
    for index, name in enumerate(rows):
        cells, sign = (means[:, index] - means[:, 0], "+") if index else (means[:, 0], "")
        texts = (f"{cell[0]:{sign}.3f} / {cell[1]:{sign}.2f} / {cell[2]:{sign}.1f}" for cell in cells)
        print(f"| {name} | {' | '.join(texts)} |")
    print(f"\nSTOI differs from pystoi's by at most {table[..., 3].max():.5f}.")


def print_speeds(folder: Path, dictionary: Path, speech: Sound, noise: Sound) -> None:
    noisy = speech + noise * 10 ** (5 / 20)
    common = ("--dictionary", dictionary, "--out", folder / "out.wav", "--json")
    middle = len(noisy) // 2
    clip = save(folder / "clip.wav", noisy[middle : middle + int(SOLVER_CLIP_S * RATE)])
    runs = {
        solver: windrig("denoise", "run", clip, "--method", "fusion", "--solver", solver, *common)
        for solver in ("admm", "proximal")
    }
    compare(f"Fusion of {SOLVER_CLIP_S} s, by each solver", runs)
    print("  objective: " + ", ".join(f"{name} {json.loads(run.out)['objective']:.5f}" for name, run in runs.items()))
    for method, seconds in (("fusion", 20), ("adaptive", 120), ("adaptive", 1200)):
        pair = save(folder / "long.wav", np.resize(noisy, (seconds * RATE, 2)))
        run = windrig("denoise", "run", pair, "--method", method, *common)
        print(f"{method}, {seconds} s: {run.wall_s / seconds:.4f} s per second of audio, {run.peak_mib:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="a folder of clean stereo files: acoustic, then contact")
    parser.add_argument("--speech", type=Path, help="a folder of clean speech by other talkers, to train on")
    parser.add_argument("--wind", type=Path, help="a folder of wind recordings")
    parser.add_argument("--dictionary", type=Path, help="where to keep the dictionary; it is reused if it exists")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--snrs", nargs="+", type=int, default=SNRS_DB, metavar="DB")
    parser.add_argument("--only", choices=("scores", "speed"))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    known_wind, wind = winds(args.wind, rng)
    with scratch() as folder:
        speech, pairs = generated_speech(folder)
        pairs = [load(path, 2) for path in sound_files(args.pairs)] if args.pairs else pairs
        noise = save(folder / "noise.wav", noise_pair(known_wind, 0, len(known_wind), rng))
        dictionary = args.dictionary or folder / "dictionary"
        if not dictionary.exists():
            run = windrig("denoise", "train", "--speech", args.speech or speech, "--noise", noise, "--out", dictionary)
            print(f"{run.out}Training took {run.wall_s:.0f} s and {run.peak_mib:.0f} MiB.\n")
        starts = rng.integers(len(wind)) + np.arange(len(pairs)) * len(wind) // len(pairs)
        clips = [(pair, noise_pair(wind, start, len(pair), rng)) for pair, start in zip(pairs, starts, strict=True)]
        if args.only != "speed":
            print_table(folder, dictionary, clips, args.methods, args.snrs)
        if args.only != "scores":
            print_speeds(folder, dictionary, *clips[0])


if __name__ == "__main__":
    main()
