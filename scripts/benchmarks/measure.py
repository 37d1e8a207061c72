"""`windrig measure` beside a tuned numpy script that computes only the levels."""

import argparse
import dataclasses
import sys
from pathlib import Path

import pandas as pd

from support import Run, compare, scratch, timed, windrig

PEER = Path(__file__).parent / "support/numpy_measure.py"
CELL = ["mic", "speed_from_mps", "angle_deg", "band"]


def run_peer(session: Path, out: Path) -> Run:
    """Its wall time leaves out starting Python."""
    run = timed(["env", f"PYTHONPATH={PEER.parents[1]}", sys.executable, PEER, session, out])
    return dataclasses.replace(run, wall_s=float(run.out))


def show_agreement(levels: Path, peer: Path) -> None:
    ours, theirs = (pd.read_csv(path, dtype={"band": str}) for path in (levels, peer))
    both = ours.query("not upper_bound and seconds >= 4").merge(theirs, on=CELL, suffixes=("", "_peer"))
    apart = (both.level_dbfs - both.level_dbfs_peer).abs()
    print(f"  of {len(both)} measured levels, 95 % differ by {apart.quantile(0.95):.2f} dB at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--session", type=Path, help="a 48 kHz session of yours, in place of a simulated one")
    parser.add_argument("--duration", default="10m", help="of the simulated session")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    parser.add_argument("--no-peer", action="store_true", help="for sessions that numpy cannot hold in memory")
    options = parser.parse_args()
    with scratch() as folder:
        session, out, table = options.session or folder / "trip", folder / "measured", folder / "peer.csv"
        if not options.session:
            windrig("record", "simulated", "--duration", options.duration, "--out", session)
        windrig("align", session, ok=(0, 3))
        rounds: dict[str, list[Run]] = {"windrig": [], "numpy": []}
        for _ in range(options.rounds):
            rounds["windrig"].append(windrig("measure", session, "--out", out, ok=(0, 3)))
            if not options.no_peer:
                rounds["numpy"].append(run_peer(session, table))
        job = f"measure of {options.session or options.duration + ' of 16 simulated channels'}"
        compare(job, {name: min(runs, key=lambda run: run.wall_s) for name, runs in rounds.items() if runs})
        if not options.no_peer:
            show_agreement(out / "levels.csv", table)


if __name__ == "__main__":
    main()
