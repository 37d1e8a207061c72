"""Trains the built-in detector `default` with `windrig train`, and scores the recipe on sources that it has not heard.

The recordings are dealt into two halves that share no wind set, talker, piece or class of windless sound. A model is
trained on each half and scored on the other. The model that is written is trained on both.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

import packaged
import scoring
import soundfont
from recordings import POOL_RATE, Half, halves, read
from scenes import Scenes
from shaping import RATE, Signal, unit

HERE = Path(__file__).parent
PIECES = 240
# Added to the log-odds, since wind that a model has not heard scores lower than the wind that it has.
LEAN = 0.5


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    prefixes = "a source is a subfolder, or the files that are named alike up to a `_`"
    parser.add_argument("--wind", type=Path, required=True, help=f"wind on a microphone, alone; {prefixes}")
    parser.add_argument("--speech", type=Path, required=True, help="a file or a subfolder for each talker")
    parser.add_argument("--music", type=Path, required=True, help="a file or a subfolder for each piece")
    parser.add_argument("--windless", type=Path, required=True, help=f"machines, weather, animals; {prefixes}")
    parser.add_argument("--credit", type=Path, default=HERE / "credit.txt", help="a line for each source of recordings")
    parser.add_argument("--clips", type=int, default=7_000, help="of 6 s and 150 kB each")
    parser.add_argument("--trees", type=int, default=500)
    parser.add_argument("--out", type=Path, default=HERE.parents[1] / "src/models/default.json")
    parser.add_argument("--windrig", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--packages", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def write_clips(scenes: Scenes, count: int, folder: Path) -> pa.Table:
    """Returns their rows for a folder of mixtures that lies beside `folder`."""
    folder.mkdir(exist_ok=True)
    names, labels = [], []
    for number in range(count):
        sound, windy = scenes.clip()
        soundfile.write(folder / f"{number:06}.wav", np.clip(sound, -1, 1), RATE, "PCM_16")
        names.append(f"../../{folder.name}/{number:06}.wav")
        labels.append(windy.astype(np.int8))
    return pa.table({"noisy_file_name": names, "labels": labels})


def train(windrig: Path, rows: pa.Table, trees: int, folder: Path) -> Path:
    """Lays the rows out as `windrig mix` would, and returns the model's file."""
    (folder / "train").mkdir(parents=True, exist_ok=True)
    (folder / "mix.json").write_text(json.dumps({"format_version": 1, "rate_hz": RATE, "channels": 1}))
    pq.write_table(rows, folder / "train/metadata.parquet")
    model = folder.with_suffix(".json")
    words = ["train", str(folder), "--start", "none", "--trees", str(trees), "--out", str(model)]
    subprocess.run([str(windrig), *words], check=True, stdout=subprocess.DEVNULL)
    contents = json.loads(model.read_text())
    contents["detector"]["trees"]["intercept"] += LEAN
    model.write_text(json.dumps(contents))
    return model


def sounds(options: argparse.Namespace, work: Path) -> tuple[list[Half], list[Signal]]:
    """The halves, and pieces of random music."""
    music = read(options.music) | packaged.sources(options.packages, packaged.MUSIC, packaged.TRAINED_S)
    windless = read(options.windless, by_prefix=True) | packaged.effects(options.packages)
    windless["sampled"] = [unit(sound) for sound in soundfont.effects(POOL_RATE, work)]
    whole = Half(read(options.wind, by_prefix=True), read(options.speech), music, windless)
    return halves(whole), soundfont.music(np.random.default_rng(0), PIECES, POOL_RATE, work)


def write_test(half: Half, packages: Path, folder: Path) -> pd.DataFrame:
    """From the half, and from the sound that no model is trained on."""
    music, windless = (
        packaged.sources(packages, own, packaged.SCORED_S) for own in (packaged.SCORED_MUSIC, packaged.SCORED_WINDLESS)
    )
    return scoring.write_test(Half(half.wind, half.speech, half.music | music, half.windless | windless), folder)


def held_out_scores(options: argparse.Namespace, both: list[Half], rows: list[pa.Table], work: Path) -> None:
    results = []
    for own, other in ((0, 1), (1, 0)):
        model, test = train(options.windrig, rows[own], options.trees, work / f"half{own}"), work / f"test{other}"
        results.append(scoring.judged(options.windrig, model, write_test(both[other], options.packages, test), test))
        winds = ", ".join(both[other].wind)
        print(f"Without the wind of {winds} and the rest of its half:\n{scoring.scores(results[-1])}", flush=True)
    print(f"Both together:\n{scoring.scores(pd.concat(results))}", flush=True)


def publish(model: Path, credit: Path, out: Path) -> None:
    """The clips are gone when this script ends, so the model keeps their sources' credit instead of their id."""
    contents = json.loads(model.read_text()) | {"training": None, "credit": credit.read_text().splitlines()}
    out.write_text(json.dumps(contents, separators=(",", ":")) + "\n")
    print(f"Wrote {out}, {out.stat().st_size / 1000:.0f} kB. Build windrig again to use it.", flush=True)


def main() -> None:
    options = arguments()
    with tempfile.TemporaryDirectory(prefix="windrig-training-") as name:
        work = Path(name)
        both, pieces = sounds(options, work)
        scenes = [Scenes(np.random.default_rng(number), half, pieces) for number, half in enumerate(both)]
        rows = [write_clips(own, options.clips // 2, work / f"clips{number}") for number, own in enumerate(scenes)]
        model = train(options.windrig, pa.concat_tables(rows), options.trees, work / "all")
        publish(model, options.credit, options.out)
        held_out_scores(options, both, rows, work)


if __name__ == "__main__":
    main()
