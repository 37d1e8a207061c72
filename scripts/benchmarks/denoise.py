"""Scores the methods of `windrig denoise` beside a high-pass, tries faulty pairs, and times the solvers.

With no options, speech and wind are generated, and the scores only show that the methods run. For figures that mean
something, give real recordings. The contact microphone's noise is simulated either way.
"""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from pesq import pesq
from pystoi import stoi
from scipy import signal
from support import Run, binary, compare, scratch, timed, windrig

Sound = NDArray[np.float64]

RATE = 16_000
LEVEL = 0.01  # the RMS of the speech, which leaves room for gusts
METHODS = ("adaptive", "fusion", "acoustic", "contact", "mvdr", "mvdr-wiener", "colour")
SNRS_DB = (-10, -5, 0, 5, 10, 25, 40)
FAULT_SNRS_DB = (0, 20, 40)
FUSION_CLIPS_S = (20, 60)  # solved whole, and streamed
SOLVER_CLIP_S = 0.5  # the published solver needs a minute for each second
HIGH_PASS = signal.butter(2, 150, "high", fs=RATE, output="sos")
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
    rows = ["noisy", "150 Hz high-pass", *methods]
    jobs = []
    for snr in snrs:
        for number, (speech, noise) in enumerate(clips):
            clean = save(folder / f"clean-{number}.wav", speech[:, 0])
            noisy = save(folder / f"noisy-{number}-{snr}.wav", speech + noise * 10 ** (-snr / 20))
            # Run both ways it delays nothing, so SI-SDR is fair to it.
            passed = signal.sosfiltfilt(HIGH_PASS, soundfile.read(noisy)[0][:, 0] / LEVEL)
            jobs += [(clean, noisy), (clean, save(folder / f"passed-{number}-{snr}.wav", passed))]
            for method in methods:
                out = folder / f"{method}-{number}-{snr}.wav"
                learned = () if method == "adaptive" else ("--dictionary", dictionary)
                windrig("denoise", "run", noisy, *learned, "--method", method, "--out", out)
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


def cleaned(folder: Path, pair: Sound) -> Sound:
    windrig("denoise", "run", save(folder / "faulty.wav", pair), "--out", folder / "out.wav")
    return np.asarray(soundfile.read(folder / "out.wav")[0] / LEVEL)


def si_sdr_db(clean: Sound, heard: Sound) -> float:
    target = clean * (clean @ heard) / (clean @ clean)
    return float(10 * np.log10(np.sum(target**2) / np.sum((heard - target) ** 2)))


def with_hum(pair: Sound) -> Sound:
    """Mains a little off their frequency, as loud as the voice."""
    turns = 50.03 * np.arange(len(pair)) / RATE
    hum = np.sum([np.sin(2 * np.pi * harmonic * turns) / harmonic for harmonic in range(1, 12)], axis=0)
    return pair + np.outer(unit(hum), [0, 1])


def whispered(speech: Sound, rng: np.random.Generator) -> Sound:
    """The speech's envelope on noise, 6 dB softer."""
    sizes = np.abs(signal.stft(speech, nperseg=128)[2])
    breath = signal.istft(sizes * np.exp(2j * np.pi * rng.random(sizes.shape)), nperseg=128)[1]
    return 0.5 * filtered(breath[: len(speech)], 2, 400, "high")


def print_faults(folder: Path, clips: Sequence[tuple[Sound, Sound]], rng: np.random.Generator) -> None:
    faults: dict[str, Callable[[Sound], Sound]] = {
        "None": lambda pair: pair,
        "20 ms late": lambda pair: np.column_stack([pair[:, 0], np.roll(pair[:, 1], RATE // 50)]),
        "Swapped": lambda pair: pair[:, ::-1],
        "Hum as loud as the voice": with_hum,
        "Only hiss": lambda pair: np.column_stack([pair[:, 0], 0.01 * rng.standard_normal(len(pair))]),
    }
    print("\nSI-SDR in dB after `adaptive`, by the contact channel's fault and the input's SNR\n")
    print("| Fault | " + " | ".join(f"{snr} dB" for snr in FAULT_SNRS_DB) + " |\n|---" + "|---" * 3 + "|")
    for name, spoil in faults.items():
        cells = [
            [si_sdr_db(pair[:, 0], cleaned(folder, spoil(pair + noise * 10 ** (-snr / 20)))) for pair, noise in clips]
            for snr in FAULT_SNRS_DB
        ]
        print(f"| {name} | {' | '.join(f'{mean:.1f}' for mean in np.mean(cells, axis=1))} |")
    kept = []
    for pair, noise in clips:
        whisper = whispered(pair[:, 0], rng)
        heard = cleaned(folder, np.outer(whisper, [1, 0]) + noise * 10 ** (-15 / 20))
        kept.append(20 * np.log10(heard @ whisper / (whisper @ whisper)))
    print(f"\nA whisper that the contact microphone misses, 9 dB above the wind, changes by {np.mean(kept):.1f} dB.")


def compare_codings(job: str, runs: dict[str, Run], seconds: float) -> None:
    compare(job, runs)
    for name, run in runs.items():
        objective = json.loads(run.out)["objective"]
        print(f"  {name}: {run.wall_s / seconds:.3f} s per second of audio, objective {objective:.6f}")


def print_speeds(folder: Path, dictionary: Path, other: Path | None, speech: Sound, noise: Sound) -> None:
    noisy = speech + noise * 10 ** (5 / 20)
    common = ("--dictionary", dictionary, "--out", folder / "out.wav", "--json")
    middle = len(noisy) // 2
    clip = save(folder / "clip.wav", noisy[middle : middle + int(SOLVER_CLIP_S * RATE)])
    runs = {
        solver: windrig("denoise", "run", clip, "--method", "fusion", "--solver", solver, *common)
        for solver in ("admm", "proximal")
    }
    compare_codings(f"Fusion of {SOLVER_CLIP_S} s, by each solver", runs, SOLVER_CLIP_S)
    programs = {"this build": binary()} | ({"--against": other} if other else {})
    for seconds in FUSION_CLIPS_S:
        pair = save(folder / "long.wav", np.resize(noisy, (seconds * RATE, 2)))
        words = ("denoise", "run", pair, "--method", "fusion", *common)
        runs = {name: timed([program, *words]) for name, program in programs.items()}
        compare_codings(f"Fusion of {seconds} s", runs, seconds)
    for seconds in (120, 1200):
        pair = save(folder / "long.wav", np.resize(noisy, (seconds * RATE, 2)))
        run = windrig("denoise", "run", pair, "--out", folder / "out.wav")
        print(f"adaptive, {seconds} s: {run.wall_s / seconds:.4f} s per second of audio, {run.peak_mib:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="a folder of clean stereo files: acoustic, then contact")
    parser.add_argument("--speech", type=Path, help="a folder of clean speech by other talkers, to train on")
    parser.add_argument("--wind", type=Path, help="a folder of wind recordings")
    parser.add_argument("--dictionary", type=Path, help="where to keep the dictionary; it is reused if it exists")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--snrs", nargs="+", type=int, default=SNRS_DB, metavar="DB")
    parser.add_argument("--only", choices=("scores", "faults", "speed"))
    parser.add_argument("--winds", type=int, default=1, metavar="N", help="how many stretches of wind each pair gets")
    parser.add_argument("--against", type=Path, metavar="PROGRAM", help="another windrig, whose fusion is timed too")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    known_wind, wind = winds(args.wind, rng)
    with scratch() as folder:
        speech, pairs = generated_speech(folder)
        pairs = [load(path, 2) for path in sound_files(args.pairs)] if args.pairs else pairs
        noise = save(folder / "noise.wav", noise_pair(known_wind, 0, len(known_wind), rng))
        dictionary = args.dictionary or folder / "dictionary"
        is_needed = args.only in (None, "speed") or (args.only == "scores" and set(args.methods) != {"adaptive"})
        if is_needed and not dictionary.exists():
            run = windrig("denoise", "train", "--speech", args.speech or speech, "--noise", noise, "--out", dictionary)
            print(f"{run.out}Training took {run.wall_s:.0f} s and {run.peak_mib:.0f} MiB.\n")
        pairs = pairs * args.winds
        starts = rng.integers(len(wind)) + np.arange(len(pairs)) * len(wind) // len(pairs)
        clips = [(pair, noise_pair(wind, start, len(pair), rng)) for pair, start in zip(pairs, starts, strict=True)]
        if args.only in (None, "scores"):
            print_table(folder, dictionary, clips, args.methods, args.snrs)
        if args.only in (None, "faults"):
            print_faults(folder, clips, rng)
        if args.only in (None, "speed"):
            print_speeds(folder, dictionary, args.against, *clips[0])


if __name__ == "__main__":
    main()
