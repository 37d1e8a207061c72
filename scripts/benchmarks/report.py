"""The size of a three-hour trip's page, and the time that it takes beside aligning that trip."""

import argparse
import shutil
import sys

from support import compare, scratch, windrig

MOST_MB = 5
BYTES_PER_MIC_HOUR = 3 * 48_000 * 3600


def profile(mics: int) -> str:
    """The simulated rig on one card, which is the quickest to align and so the hardest to beat."""
    return f"""
name = "bench"
playback = {{ device = "simulated" }}
sync = {{ every = "30s", seed = 7 }}
anemometer = {{ driver = "simulated" }}
head = {{ driver = "simulated", limits_deg = [-180, 180] }}
motion = {{ plan = "cover" }}
simulation = {{ seed = 1, wind = {{ blows = "15m", calm = "1m" }} }}
card = [{{ name = "box", device = "simulated", channels = {2 * mics}, rate_hz = 48000 }}]

[[prototype]]
name = "shielded"
role = "shielded"
card = "box"
channels = {list(range(1, mics + 1))}

[[prototype]]
name = "exposed"
role = "exposed"
card = "box"
channels = {list(range(mics + 1, 2 * mics + 1))}
mic_azimuth_deg = {[mic // 2 * 90 % 360 for mic in range(mics)]}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=180, help="length of the trip")
    parser.add_argument("--mics", type=int, help="per prototype (default: 8, or fewer if the disk is too small)")
    options = parser.parse_args()
    with scratch() as folder:
        # Each microphone has a twin, and both are stored raw and aligned.
        room = int(0.8 * shutil.disk_usage(folder).free / (4 * BYTES_PER_MIC_HOUR * options.minutes / 60))
        mics = options.mics or min(8, room)
        if not 0 < mics <= room:
            sys.exit(f"{folder} has room for {room} microphones a prototype; set TMPDIR to a larger disk")
        rig, session = folder / "rig.toml", folder / "trip"
        rig.write_text(profile(mics))
        windrig("record", rig, "--out", session, "--duration", f"{options.minutes}m")
        align = windrig("align", session)
        report = windrig("report", session)
        megabytes = (session / "report.html").stat().st_size / 1e6
    compare(f"{options.minutes} simulated minutes of {2 * mics} channels", {"align": align, "report": report})
    print(f"The page is {megabytes:.2f} MB.")
    if megabytes >= MOST_MB or report.wall_s >= align.wall_s:
        sys.exit(f"The page should be under {MOST_MB} MB, and take less time than aligning.")


if __name__ == "__main__":
    main()
