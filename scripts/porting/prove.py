"""Runs windrig as built for another system, and holds what it makes against this computer's windrig."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile

# Processors round differently in the last place, which filters and transforms add up.
AUDIO_ERROR_DBFS = -120.0
# In a column's standard deviations. The last bit of the audio shows in the logarithm of a nearly empty band.
USUAL_FEATURE_ERROR, WORST_FEATURE_ERROR = 0.01, 0.1
UNLIKE_LABELS = 0.001
START_WAIT_S = 120.0
TRIP_S = 12
PIECE_FRAMES = 240  # shorter than the stretches between the gaps that a busy computer puts into Wine's playback
LOOPBACK_PROFILE = """
name = "loopback"
card = [{{ name = "box", device = "{input}", channels = 2, rate_hz = 48000 }}]
prototype = [
    {{ name = "shielded", role = "shielded", card = "box", channels = [1] }},
    {{ name = "exposed", role = "exposed", card = "box", channels = [2] }},
]
playback = {{ device = "{output}", channels = 2 }}
sync = {{ every = "4s" }}
"""

Claims = Iterator[tuple[bool, str]]


@dataclass
class Windrig:
    command: list[str]

    def start(self, line: str) -> "subprocess.Popen[bytes]":
        with open("log.txt", "ab") as log:
            words = [*self.command, *line.split(), "--json"]
            return subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)

    def run(self, line: str, statuses: tuple[int, ...] = (0,)) -> Any:
        return result(self.start(line), statuses)

    def verify(self, arguments: str) -> Any:
        return self.run(f"verify {arguments}")["sessions"][0]


def result(process: "subprocess.Popen[bytes]", statuses: tuple[int, ...]) -> Any:
    printed = process.communicate()[0]
    if process.returncode not in statuses:
        raise RuntimeError(f"{process.args!r} ended with status {process.returncode}: {printed[-2000:]!r}")
    return json.loads(printed or "null")


def opens(windrig: Windrig, session: str, where: str) -> Claims:
    found = windrig.verify(session)
    is_whole = any(name.startswith("raw/") for name in found["intact"]) and not found["unsealed"]
    yield is_whole, f"{where}, all {len(found['intact'])} files of {session} match their checksums"
    yield windrig.run(f"status {session}", (0, 3))["aligned"], f"{where}, its alignment counts as up to date"


def same_audio(one: Path, other: Path) -> Claims:
    files = sorted(one.glob("*.wav"))
    error = max(np.abs(soundfile.read(file)[0] - soundfile.read(other / file.name)[0]).max() for file in files)
    steps = f"{error * 2**23:.0f} in 24 bits"
    yield error < 10 ** (AUDIO_ERROR_DBFS / 20), f"the {len(files)} files aligned on both differ by at most {steps}"


def same_frames(one: Path, other: Path) -> Claims:
    ours, theirs = pd.read_parquet(one), pd.read_parquet(other)
    yield len(ours) > 0 and ours.shape == theirs.shape, f"both datasets have {len(ours)} rows of {ours.shape[1]}"
    numbers = ours.select_dtypes("floating").columns
    errors = ((ours[numbers] - theirs[numbers]).abs() / ours[numbers].std().clip(lower=1e-6)).fillna(0)
    usual, worst = errors.quantile(0.999).max(), errors.max().max()
    yield ours[numbers].isna().equals(theirs[numbers].isna()), "the same values are missing from both"
    yield (
        usual < USUAL_FEATURE_ERROR and worst < WORST_FEATURE_ERROR,
        f"their {len(numbers)} columns of floats differ by at most {worst:.1e} deviations, and 99.9 % by {usual:.1e}",
    )
    rest = ours.columns.drop(numbers)
    unlike = (ours[rest].astype(str).fillna("") != theirs[rest].astype(str).fillna("")).any(axis=1)
    yield unlike.mean() < UNLIKE_LABELS, f"{unlike.sum()} rows differ in a label or any other column"


def demo(here: Windrig, there: Windrig) -> Claims:
    accuracy = there.run("demo demo")["evaluation"]["accuracy"]
    yield accuracy > 0.8, f"it runs, and its detector has an accuracy of {accuracy:.3f}"
    yield not list(Path("demo").rglob("*.unfinished-*")), "it leaves no draft behind"
    yield from opens(here, "demo/trip", "here")
    shutil.copytree("demo/trip", "again/trip", ignore=shutil.ignore_patterns("aligned"))
    here.run("align again/trip")
    yield from same_audio(Path("demo/trip/aligned"), Path("again/trip/aligned"))
    here.run("dataset --recipe demo/dataset/recipe.toml again/trip --out again/dataset")
    yield from same_frames(Path("demo/dataset/frames"), Path("again/dataset/frames"))


def visitor(here: Windrig, there: Windrig) -> Claims:
    here.run("record simulated --out visitor --duration 20s")
    here.run("align visitor")
    yield from opens(there, "visitor", "there")
    shutil.copytree("visitor", "original")
    there.run("align visitor")
    yield from same_audio(Path("visitor/aligned"), Path("original/aligned"))
    intact = there.verify("visitor --against original")["intact"]
    yield not any("\\" in name for name in intact), "there, it equals its original, and files are named with `/`"
    there.run("import imported --audio shielded=visitor/aligned/shielded.wav")
    there.run("import imported --audio exposed=visitor/aligned/exposed.wav")
    intact = here.verify("imported")["intact"]
    yield "raw/exposed.wav" in intact, "a session that two imports made there is whole here"


def exact_share(session: Path) -> float:
    """Of short pieces in which anything is heard, the share that is in the programme bit for bit."""
    programme = soundfile.read(session / "programme.wav", dtype="int32")[0].tobytes()
    heard = soundfile.read(session / "raw/box-0001.wav", dtype="int32")[0][:, 1]
    pieces = heard[: len(heard) // PIECE_FRAMES * PIECE_FRAMES].reshape(-1, PIECE_FRAMES)[::10]
    return float(np.mean([piece.tobytes() in programme for piece in pieces if piece.any()]))


def wasapi(here: Windrig, there: Windrig) -> Claims:
    devices = [device for device in there.run("devices")["sound"] if device["id"].startswith("wasapi:")]
    ids = {way: [device["id"] for device in devices if device[way]][-1] for way in ("input", "output")}
    Path("rig.toml").write_text(LOOPBACK_PROFILE.format(**ids))
    # Forced, since a loopback's channels are all alike. A busy computer may lose a little.
    trip, began = there.start("record rig.toml --out trip --force"), time.monotonic()
    try:
        raw = Path("trip/raw/box-0001.wav")
        while not (raw.exists() and raw.stat().st_size > TRIP_S * 48_000 * 6):
            if trip.poll() is not None or time.monotonic() - began > START_WAIT_S:
                raise RuntimeError("the trip recorded too little")
            time.sleep(0.2)
        state = there.run("status trip", (0, 3))["state"]
        yield state == "running", f"`status` reads the journal of the trip, and finds it {state}"
    finally:
        trip.send_signal(signal.SIGINT)
    result(trip, (0, 3))
    events = [json.loads(line) for line in Path("trip/events.jsonl").read_text().splitlines()]
    yield any(event["event"] == "ended" for event in events), "Ctrl-C ends it in good order"
    failures = [failure for event in events if event["event"] == "forced" for failure in event["failures"]]
    yield any("identical" in failure for failure in failures), "preflight notices that the channels are alike"
    yield not any("stall" in failure for failure in failures), "preflight accepts the driver's buffer"
    share = exact_share(Path("trip"))
    yield share > 0.4, f"{share:.0%} of its sound is the programme bit for bit; a third is bursts"
    there.run("align trip", (0, 3))
    yield from opens(here, "trip", "here")

    one_channel = Path("rig.toml").read_text().replace("channels = 2, rate", "channels = 1, rate")
    Path("lone.toml").write_text("\n".join(line for line in one_channel.splitlines() if "[2]" not in line))
    card = next(item for item in there.run("check lone.toml", (0, 1))["findings"] if item["item"] == "card box")
    yield "format cannot be read" in card["message"], "`check` says that the hardware's format cannot be read"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wasapi", action="store_true", help="also record from the loopback that surrounds this")
    parser.add_argument("folder", type=Path, help="is emptied first, and removed if all holds")
    parser.add_argument("native", type=Path)
    parser.add_argument("foreign", nargs=argparse.REMAINDER, help="the command that runs the other build")
    arguments = parser.parse_args()
    here, there = Windrig([str(arguments.native.resolve())]), Windrig(arguments.foreign)
    folder, failed = arguments.folder.resolve(), False
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    for trial in [demo, visitor] + [wasapi] * arguments.wasapi:
        claims: list[tuple[bool, str]] = []
        try:
            claims.extend(trial(here, there))
        except (OSError, RuntimeError, ValueError, LookupError) as error:
            claims.append((False, repr(error)))
        for holds, claim in claims:
            print(f"{'ok  ' if holds else 'FAIL'}  {trial.__name__}: {claim}", flush=True)
            failed |= not holds
    if failed:
        print(f"The sessions and log.txt are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
