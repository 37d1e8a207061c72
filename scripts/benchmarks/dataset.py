"""`windrig dataset` beside a tuned numpy script that computes only the basic columns."""

import argparse
import dataclasses
import shutil
import sys
from pathlib import Path

import pandas as pd

from support import Run, compare, scratch, timed, windrig

PEER = Path(__file__).parent / "support/numpy_dataset.py"
FEATURES = ["zcr", "rms", "ssc_hz", "msc"]


def run_peer(session: Path, out: Path) -> Run:
    """Its wall time leaves out starting Python."""
    run = timed([sys.executable, PEER, session, out])
    return dataclasses.replace(run, wall_s=float(run.out))


def show_agreement(dataset: Path, peer: Path) -> None:
    ours = pd.read_parquet(dataset / "frames").dropna(subset="label")
    both = ours.merge(pd.read_parquet(peer), on=["mic", "start_sample"], suffixes=("", "_peer"))
    worst = max((both[name] / both[f"{name}_peer"] - 1).abs().max() for name in FEATURES)
    print(f"  {len(ours.columns)} columns; on {len(both)} labelled rows the features differ by {worst:.1e} at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--session", type=Path, help="a 48 kHz session of yours, in place of a simulated one")
    parser.add_argument("--duration", default="3m", help="of the simulated session")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    parser.add_argument("--no-peer", action="store_true", help="for sessions that numpy cannot hold in memory")
    options = parser.parse_args()
    with scratch() as folder:
        session, dataset, table = options.session or folder / "trip", folder / "dataset", folder / "peer.parquet"
        if not options.session:
            windrig("record", "simulated", "--duration", options.duration, "--out", session)
        windrig("align", session, ok=(0, 3))
        rounds: dict[str, list[Run]] = {"windrig": [], "numpy": []}
        for _ in range(options.rounds):
            shutil.rmtree(dataset, ignore_errors=True)
            rounds["windrig"].append(windrig("dataset", session, "--out", dataset, ok=(0, 3)))
            if not options.no_peer:
                rounds["numpy"].append(run_peer(session, table))
        job = f"dataset of {options.session or options.duration + ' of 16 simulated channels'}"
        compare(job, {name: min(runs, key=lambda run: run.wall_s) for name, runs in rounds.items() if runs})
        if not options.no_peer:
            show_agreement(dataset, table)


if __name__ == "__main__":
    main()
