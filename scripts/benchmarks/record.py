"""What recording 16 channels costs beside arecord, on a private PulseAudio loopback, and the simulator's speed."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import compare, scratch, timed, windrig

PROFILE = """
name = "loopback"
card = [{ name = "box", device = "alsa:default", channels = 16, rate_hz = 48000 }]
prototype = [
    { name = "shielded", role = "shielded", card = "box", channels = [1, 2, 3, 4, 5, 6, 7, 8] },
    { name = "exposed", role = "exposed", card = "box", channels = [9, 10, 11, 12, 13, 14, 15, 16] },
]
playback = { device = "alsa:default", channels = 16 }
"""
SIMULATED_S = 300
ON_LOOPBACK = "WINDRIG_BENCH_ON_LOOPBACK"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="how long to record (default: 60)")
    seconds = parser.parse_known_args()[0].seconds
    if ON_LOOPBACK not in os.environ:
        loopback = Path(__file__).parents[1] / "with-loopback"
        os.execve(loopback, [str(loopback), sys.executable, *sys.argv], os.environ | {ON_LOOPBACK: "1"})

    with scratch() as folder, ThreadPoolExecutor() as pool:
        (folder / "rig.toml").write_text(PROFILE)
        # At the same time, so that both meet the same load.
        arecord = ["arecord", "-q", "-f", "S24_3LE", "-c", 16, "-r", 48000, "-d", seconds, folder / "peer.wav"]
        peer = pool.submit(timed, arecord)
        trip = ["record", folder / "rig.toml", "--out", folder / "trip", "--duration", f"{seconds}s", "--force"]
        runs = {"windrig": windrig(*trip, ok=(0, 3)), "arecord": peer.result()}
        compare(f"Record {seconds} s; windrig also checks the rig, plays, listens for bursts and takes checksums", runs)

        run = windrig("record", "simulated", "--out", folder / "simulated", "--duration", f"{SIMULATED_S}s")
        print(f"The simulated rig runs at {SIMULATED_S / run.wall_s:.0f} times real time ({run.cpu_s:.1f} CPU s)")


if __name__ == "__main__":
    main()
