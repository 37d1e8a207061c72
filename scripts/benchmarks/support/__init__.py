"""What the benchmarks share: timing a command, and showing it beside a peer."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """What one command cost, its children included, and what it printed."""

    wall_s: float
    cpu_s: float
    peak_mib: float
    code: int
    out: str


def timed(command: Sequence[object], ok: Collection[int] = (0,)) -> Run:
    """Runs a command, and ends the benchmark unless its exit status is among `ok`."""
    words = [str(word) for word in command]
    # GNU time starts the command from a small process. Started from this one, the command would
    # inherit the benchmark's own peak memory.
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        done = subprocess.run(
            ["time", "--quiet", "--format=%U %S %M", f"--output={usage.name}", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        wall_s = time.perf_counter() - began
        user_s, system_s, peak_kib = map(float, usage.read().split())
    if done.returncode not in ok:
        sys.exit(f"{done.stdout}{done.stderr}`{shlex.join(words)}` exited with {done.returncode}")
    return Run(wall_s, user_s + system_s, peak_kib / 1024, done.returncode, done.stdout)


def binary() -> Path:
    """The program under test: $WINDRIG, or else this tree's release build."""
    return Path(os.environ.get("WINDRIG") or Path(__file__).parents[3] / "target/release/windrig")


def windrig(*words: object, ok: Collection[int] = (0,)) -> Run:
    """Runs and times the program under test."""
    return timed([binary(), *words], ok)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder for generated data, under $TMPDIR. It is removed afterwards, unless KEEP=1."""
    if os.environ.get("KEEP") == "1":
        kept = tempfile.mkdtemp(prefix="windrig-bench-")
        print(f"Keeping {kept}", file=sys.stderr)
        yield Path(kept)
    else:
        with tempfile.TemporaryDirectory(prefix="windrig-bench-") as folder:
            yield Path(folder)


def compare(job: str, runs: Mapping[str, Run]) -> None:
    """Prints runs of one job side by side, each wall time also as a multiple of the first."""
    first = next(iter(runs.values()))
    width = max(map(len, runs))
    print(f"{job} ({os.cpu_count()} cores)")
    print(f"  {'':{width}}  {'wall s':>8}  {'CPU s':>8}  {'peak MiB':>8}  {'wall ratio':>10}")
    for name, run in runs.items():
        ratio = run.wall_s / first.wall_s
        print(f"  {name:{width}}  {run.wall_s:8.2f}  {run.cpu_s:8.2f}  {run.peak_mib:8.0f}  {ratio:10.2f}")
