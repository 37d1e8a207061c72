"""`windrig train` beside scikit-learn on millions of rows, and `windrig detect` against real time."""

import argparse
import dataclasses
import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
import soxr

from support import compare, scratch, timed, windrig

PEER = Path(__file__).parent / "support/sklearn_models.py"
FEATURES = ["zcr", "rms", "ssc_hz", "msc"]
LEVEL_DBFS = -26


def enlarge(dataset: Path, rows: int, out: Path) -> None:
    """Draws labelled rows with replacement, and stores them as `windrig dataset` would."""
    table = pq.read_table(dataset / "frames", columns=[*FEATURES, "label"]).drop_null()
    table = table.take(np.random.default_rng(1).integers(len(table), size=rows))
    (out / "frames").mkdir(parents=True)
    table = table.append_column("split", pa.repeat("train", rows))
    layout: dict[str, Any] = {"row_group_size": 16_384, "use_dictionary": ["label", "split"], "compression": "none"}
    pq.write_table(table, out / "frames/rows.parquet", **layout)
    shutil.copy(dataset / "recipe.toml", out)


def fitted_numbers(model: Path) -> list[float]:
    """In the order in which the peer prints its own."""
    detector = json.loads(model.read_text())["detector"]
    if "logistic" in detector:
        return [detector["logistic"]["intercept"], *detector["logistic"]["coefficients"]]
    components = (detector["gmm"][name] for name in ("wind", "calm"))
    return [number for own in components for number in (own["weight"], *own["means"], *own["variances"])]


def race(dataset: Path, rows: int, kind: str, model: Path) -> None:
    words = ("train", dataset, "--model", kind, "--features", "published", "--out", model)
    ours = min((windrig(*words) for _ in range(3)), key=lambda run: run.wall_s)
    run = timed([sys.executable, PEER, dataset, kind])
    peer = json.loads(run.out)
    runs = {"windrig": ours, "scikit-learn": dataclasses.replace(run, wall_s=peer["seconds"])}
    compare(f"train --model {kind} on {rows:,} rows of four features, reading included", runs)
    worst = np.abs(np.array(fitted_numbers(model)) / peer["numbers"] - 1).max()
    print(f"  the fitted numbers differ by {worst:.1e} at most, relatively")


def time_detect(model: Path, audio: Path, out: Path) -> None:
    run = min((windrig("detect", model, audio, "--out", out) for _ in range(3)), key=lambda run: run.wall_s)
    sound = soundfile.info(audio)
    kind = f"{sound.channels} channels, {sound.samplerate} Hz {sound.format}"
    job = f"detect {model.stem} on {sound.duration:.0f} s of {kind}"
    print(f"{job}: {run.wall_s:.2f} s, {sound.duration / run.wall_s:.0f} times real time, {run.peak_mib:.0f} MiB")


def simulated_dataset(folder: Path, seed: int, level_dbfs: int) -> Path:
    """Two minutes on the simulated rig, in the wind that `seed` draws."""
    profile, session, dataset = (folder / f"{name}-{seed}{level_dbfs}" for name in ("profile", "trip", "dataset"))
    windrig("init", profile, "--from", "simulated")
    text = re.sub(r"(?m)^seed = \d+", f"seed = {seed}", profile.read_text())
    profile.write_text(re.sub(r"(?m)^level_dbfs = \S+", f"level_dbfs = {level_dbfs}", text))
    windrig("record", profile, "--duration", "2m", "--out", session, "--force", ok=(0, 3))
    windrig("dataset", session, "--out", dataset, ok=(0, 3))
    shutil.rmtree(session)
    return dataset


def score_at_other_levels(folder: Path) -> None:
    training, model = simulated_dataset(folder, 1, LEVEL_DBFS), folder / "model.json"
    tests = [simulated_dataset(folder, 2, LEVEL_DBFS + change) for change in (-12, 0, 12)]
    print("accuracy on another simulated trip, with playback at -12, 0 and +12 dB")
    logistic = [f"--model logistic {more}" for more in ("", "--features published", "--mono")]
    for options in ("--model trees", *logistic, "--model gmm", "--model gmm --features published"):
        windrig("train", training, *options.split(), "--out", model)
        scores = (json.loads(windrig("evaluate", model, test, "--split", "all", "--json").out) for test in tests)
        print(f"  {options:38}", *(f"{score['accuracy']:.3f}" for score in scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--session", type=Path, help="a session of yours, in place of a simulated one")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--accuracy", action="store_true", help="instead, score the models at other playback levels")
    options = parser.parse_args()
    with scratch() as folder:
        if options.accuracy:
            score_at_other_levels(folder)
            return
        session, model = options.session or folder / "trip", folder / "model.json"
        if not options.session:
            windrig("record", "simulated", "--duration", "3m", "--out", session)
        windrig("dataset", session, "--out", folder / "small", ok=(0, 3))
        enlarge(folder / "small", options.rows, folder / "large")
        for kind in ("logistic", "gmm"):
            race(folder / "large", options.rows, kind, model)

        windrig("train", folder / "small", "--model", "logistic", "--out", model)
        exposed = session / "aligned/exposed.wav"
        sound, rate = soundfile.read(exposed, frames=180 * 48_000, dtype="float32")
        soundfile.write(folder / "slow.wav", soxr.resample(sound, rate, 44_100), 44_100, "PCM_24")
        soundfile.write(folder / "packed.flac", sound, rate, "PCM_24")
        soundfile.write(folder / "mono.wav", sound[:, 0], rate, "PCM_24")
        os.sync()  # so that no timed run pays for writing those out
        for audio in (exposed, folder / "slow.wav", folder / "packed.flac"):
            time_detect(model, audio, folder / "found.csv")
        time_detect(Path("default"), folder / "mono.wav", folder / "found.csv")


if __name__ == "__main__":
    main()
