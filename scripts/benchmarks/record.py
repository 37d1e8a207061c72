"""What recording 16 channels costs beside arecord, alone and with a phone, and the simulator's speed.

The sound card is a private PulseAudio loopback. The phone reads what the page reads while it listens.
"""

import argparse
import http.client
import os
import re
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from support import Run, binary, compare, scratch, timed, windrig

PROFILE = """
name = "loopback"
card = [{ name = "box", device = "alsa:default", channels = 16, rate_hz = 48000 }]
prototype = [
    { name = "shielded", role = "shielded", card = "box", channels = [1, 2, 3, 4, 5, 6, 7, 8] },
    { name = "exposed", role = "exposed", card = "box", channels = [9, 10, 11, 12, 13, 14, 15, 16] },
]
playback = { device = "alsa:default", channels = 16 }
"""
# A trip this short costs little but its start and its end.
SHORT_S = 5
SIMULATED_S = 300
MIC_BYTES_PER_S = 3 * 48000
ON_LOOPBACK = "WINDRIG_BENCH_ON_LOOPBACK"


def follow(log: Path, trip: Future[Run], path: str) -> int:
    """Reads a stream under the link in `log` for as long as the trip lasts, and counts its bytes."""
    while not (link := re.search(r"http://(127\.0\.0\.1:\d+)(/\S+/)\s", log.read_text())):
        if trip.done():
            sys.exit(f"{log.read_text()}windrig printed no link")
        time.sleep(0.1)
    connection = http.client.HTTPConnection(link[1])
    connection.request("GET", link[2] + path)
    reply = connection.getresponse()
    return sum(map(len, iter(reply.read1, b"")))


def side_by_side(folder: Path, name: str, seconds: int, phone: bool = False) -> dict[str, Run]:
    """windrig and arecord at the same time, so that both meet the same load."""
    log = folder / f"{name}.log"
    log.touch()
    arecord = ["arecord", "-q", "-f", "S24_3LE", "-c", 16, "-r", 48000, "-d", seconds, folder / f"{name}.wav"]
    record = [binary(), "record", folder / "rig.toml", "--out", folder / name, "--duration", f"{seconds}s", "--force"]
    logged = ["sh", "-c", 'exec "$@" 2>"$0"', log, *record, *(["--serve"] if phone else [])]
    with ThreadPoolExecutor(4) as pool:
        ours, peer = pool.submit(timed, logged, (0, 3)), pool.submit(timed, arecord)
        if phone:
            paths = ["events", "listen?prototype=exposed&mic=3"]
            seen, heard = pool.map(lambda path: follow(log, ours, path), paths)
            if not seen or heard < 0.9 * seconds * MIC_BYTES_PER_S:
                sys.exit(f"the phone got only {seen} bytes of state and {heard / MIC_BYTES_PER_S:.1f} s of audio")
        return {"windrig": ours.result(), "arecord": peer.result()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="how long to record (default: 60)")
    seconds = parser.parse_known_args()[0].seconds
    if seconds <= 2 * SHORT_S:
        parser.error(f"give --seconds more than {2 * SHORT_S}")
    if ON_LOOPBACK not in os.environ:
        loopback = Path(__file__).parents[1] / "with-loopback"
        os.execve(loopback, [str(loopback), sys.executable, *sys.argv], os.environ | {ON_LOOPBACK: "1"})

    with scratch() as folder:
        (folder / "rig.toml").write_text(PROFILE)
        short = side_by_side(folder, "short", SHORT_S)
        for name, job in {
            "alone": "; windrig also checks the rig, plays, listens for bursts and takes checksums",
            "phone": " with a phone watching and listening; the limits are 5 times arecord's CPU, and 200 MiB",
        }.items():
            runs = side_by_side(folder, name, seconds, phone=name == "phone")
            compare(f"Record {seconds} s{job}", runs)
            ours, peer = ((runs[own].cpu_s - short[own].cpu_s) / (seconds - SHORT_S) for own in runs)
            ratio = f"{ours / peer:.1f} times" if peer > 0 else "too short a run for a ratio"
            print(f"  Start-up apart, {ours:.2%} of a core against {peer:.2%}: {ratio}")

        run = windrig("record", "simulated", "--out", folder / "simulated", "--duration", f"{SIMULATED_S}s")
        print(f"The simulated rig runs at {SIMULATED_S / run.wall_s:.0f} times real time ({run.cpu_s:.1f} CPU s)")


if __name__ == "__main__":
    main()
