"""Times `windrig align` on two 8-channel cards beside python-soxr, which is handed the right ratio."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from support import Run, compare, scratch, timed, windrig

PEER = Path(__file__).parent / "support" / "soxr_peer.py"


def typical(runs: list[Run]) -> Run:
    """The run with the median wall time."""
    return sorted(runs, key=lambda run: run.wall_s)[len(runs) // 2]


def measure(folder: Path, minutes: int, rounds: int, with_peers: bool) -> dict[str, Run]:
    """Records a simulated trip, and runs each contender on it in turn."""
    session, out = folder / f"trip-{minutes}", folder / "peer"
    windrig("record", "simulated-two-cards", "--out", session, "--duration", f"{minutes}m")
    os.sync()  # so that no timed run pays for writing the recording out
    raw = [session / "raw" / f"{card}-0001.wav" for card in ("box1", "box2")]
    runs: dict[str, list[Run]] = {}
    for _ in range(rounds):
        runs.setdefault("windrig align", []).append(windrig("align", session))
        found = json.loads((session / "aligned" / "alignment.json").read_text())
        shutil.rmtree(session / "aligned")
        ppm = found["prototypes"]["exposed"]["drift_ppm"]
        peers: dict[str, list[object]] = {
            "python-soxr": [sys.executable, PEER, *raw, out, ppm],
            "cp": ["cp", "--reflink=never", *raw, out],
        }
        for name, command in peers.items() if with_peers else ():
            out.mkdir()
            runs.setdefault(name, []).append(timed(command))
            shutil.rmtree(out)
    shutil.rmtree(session)
    return {name: typical(own) for name, own in runs.items()}


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    # Past 30 minutes a card's audio is in several files, which the peer does not join.
    parser.add_argument("--minutes", type=int, default=5, choices=range(1, 31), metavar="1..30")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--long", action="store_true", help="also align ten times the length (14 GB by default)")
    options = parser.parse_args()
    with scratch() as folder:
        runs = measure(folder, options.minutes, options.rounds, with_peers=True)
        compare(f"Aligning {options.minutes} simulated minutes of 2 x 8 channels", runs)
        ours = runs["windrig align"]
        print(f"  windrig takes {ours.wall_s / runs['python-soxr'].wall_s:.2f} of python-soxr's time")
        if options.long:
            long = measure(folder, 10 * options.minutes, 1, with_peers=False)["windrig align"]
            compare("Ten times the length", {"once": ours, "ten times": long})


if __name__ == "__main__":
    main()
