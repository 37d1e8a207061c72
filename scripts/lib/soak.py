"""A long simulated trip with faults, checked against the simulation's truth without windrig's readers.

Each raw file is examined as soon as it has its checksum, and then deleted, so a few gigabytes of disk will do.
"""

import argparse
import hashlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import correlate

RATE = 48_000
CHANNELS = 16
CARD_PPM, SPEAKER_PPM = 12, 31  # as in rig-profiles/simulated.toml
PILOT = 12_000  # frames that are the same in every burst
MARGIN = 100
EXPOSED_ECHO = 206  # frames after the direct sound
BURST_BAND_HZ = (4000, 11_000)  # the part of it that is clear of the wind
MAX_MIB = 200

# Each fault: its kind, its share of the way through the trip, its length in seconds, and what is journaled.
FAULTS = [
    ("overrun", 0.05, 0.75, "audio_lost"),
    ("drop", 0.12, 0.01, "audio_lost"),
    ("anemometer_unplugged", 0.19, 20, "anemometer_lost"),
    ("card_unplugged", 0.26, 8, "card_lost"),
    ("disk_stall", 0.33, 10, "disk_slow"),
    ("head_unreachable", 0.40, 30, "head_lost"),
    ("speaker_mute", 0.47, 40, "speaker_silent"),
    ("card_stalled", 0.54, 5, "card_lost"),
    ("dead_mic", 0.61, 40, "dead_mic"),
    ("suspend", 0.75, 60, "suspended"),
    ("drop", 0.93, 0.2, "audio_lost"),
]
LOSSES = [fault for fault in FAULTS if fault[3] in ("audio_lost", "card_lost", "suspended")]

Entry = dict[str, Any]
Samples = NDArray[np.float64]


def write_profile(binary: str, path: Path, seconds: int) -> None:
    subprocess.run([binary, "init", path, "--from", "simulated"], check=True, stdout=subprocess.DEVNULL)
    with path.open("a") as profile:
        for kind, share, length_s, _ in FAULTS:
            profile.write(f'[[simulation.fault]]\nkind = "{kind}"\nat = "{round(share * seconds)}s"\n')
            profile.write(f"frames = {round(length_s * RATE)}\n")
            profile.write('prototype = "exposed"\nmic = 5\n' if kind == "dead_mic" else "")
        profile.write(f'[[simulation.fault]]\nkind = "wall_clock_step"\nat = "{seconds // 2}s"\nby_s = -3600\n')


def journal(session: Path, event: str) -> list[Entry]:
    whole_lines = (session / "events.jsonl").read_text().split("\n")[:-1]
    return [json.loads(line) for line in whole_lines if f'"event":"{event}"' in line]


def fingerprint(pilot: Samples) -> Samples:
    """Each channel's delay against channel 1, which tells the microphone, and its echo, which tells the prototype."""
    spectra = np.fft.rfft(pilot * np.hanning(len(pilot))[:, None], axis=0)
    hz = np.fft.rfftfreq(len(pilot), 1 / RATE)
    spectra[(hz < BURST_BAND_HZ[0]) | (hz > BURST_BAND_HZ[1])] = 0
    correlation = np.fft.irfft(spectra * spectra[:, :1].conj(), axis=0)
    delays, channels = correlation[:MARGIN].argmax(axis=0), np.arange(CHANNELS)
    echoes = correlation[delays + EXPOSED_ECHO, channels] / correlation[delays, channels]
    return np.column_stack([delays, 20 * echoes])


@dataclass
class Audit:
    """What the raw files have shown so far."""

    frames: int = 0
    files: int = 0
    first_pilot: Samples | None = None
    known: Samples | None = None
    identified: list[int] = field(default_factory=list)
    burst_frames: dict[int, int] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)

    def examine_sealed(self, session: Path) -> None:
        lines = (session / "SHA256SUMS").read_text().splitlines() if (session / "SHA256SUMS").exists() else []
        sums = {name: digest for digest, name in map(str.split, lines)}
        while (name := f"raw/box1-{self.files + 1:04}.wav") in sums:
            with (session / name).open("rb") as file:
                is_intact = hashlib.file_digest(file, "sha256").hexdigest() == sums[name]
            if not is_intact or journal(session, "segment")[self.files]["first_frame"] != self.frames:
                self.damaged.append(name)
            with soundfile.SoundFile(session / name) as sound:
                self.examine_bursts(session, sound)
                self.frames += sound.frames
            self.files += 1
            (session / name).unlink()

    def examine_bursts(self, session: Path, sound: soundfile.SoundFile) -> None:
        """The journal only says where to look; the place and the channels are taken from the samples."""
        gaps = [gap["frame"] for gap in journal(session, "gap")]
        for burst in journal(session, "burst_heard"):
            start = (burst["frame"] or 0) - MARGIN - self.frames
            is_whole = all(not -RATE < gap - self.frames - start < 2 * RATE for gap in gaps)
            if is_whole and all(mic["level_dbfs"] for mic in burst["mics"]) and 0 <= start < sound.frames - RATE:
                sound.seek(start)
                around = sound.read(PILOT + 2 * MARGIN)
                if self.first_pilot is None:
                    self.first_pilot = around[MARGIN:-MARGIN]
                lag = int(correlate(around[:, 0], self.first_pilot[:, 0], "valid").argmax())
                self.burst_frames[burst["number"]] = self.frames + start + lag
                self.identify_channels(around[lag : lag + PILOT], self.frames + start)

    def identify_channels(self, pilot: Samples, frame: int) -> None:
        """Only in calm, since a gust's noise is larger than the echo that tells the prototypes apart."""
        levels = pilot.std(axis=0)
        if levels.max() < 2 * np.median(levels[: CHANNELS // 2]):
            ours = fingerprint(pilot)
            self.known = ours if self.known is None else self.known
            nearest = np.abs(ours[:, None] - self.known[None]).sum(axis=2).argmin(axis=1)
            self.identified.append(frame)
            if not np.array_equal(nearest, np.arange(CHANNELS)):
                self.strangers.append(f"frame {frame}: {nearest + 1}")


def true_frames(kind: str, length_s: float) -> float:
    """Drops and overruns are counted by the card, and outages are timed by the host."""
    return length_s * RATE * (1 if kind in ("drop", "overrun") else 1 + CARD_PPM * 1e-6)


def timeline_error(session: Path, audit: Audit) -> float:
    """How far, in frames, any burst lies from where the true clocks and the true losses put it."""
    gaps = journal(session, "gap")
    errors = []
    for burst in journal(session, "burst_played"):
        if (frame := audit.burst_frames.get(burst["number"])) is not None:
            # While the host sleeps the speaker stands still too, so that loss moves no burst.
            earlier = [loss for loss, gap in zip(LOSSES, gaps, strict=True) if gap["frame"] <= frame]
            lost = sum(true_frames(kind, length_s) for kind, _, length_s, _ in earlier if kind != "suspend")
            errors.append(frame + lost - burst["position"] * (1 + CARD_PPM * 1e-6) / (1 + SPEAKER_PPM * 1e-6))
    return float(np.ptp(errors))


def conclusions(session: Path, audit: Audit, seconds: int) -> list[tuple[bool, str]]:
    gaps, pairs = journal(session, "gap"), journal(session, "clock")
    if len(gaps) != len(LOSSES):
        return [(False, f"{len(gaps)} gaps are journaled for {len(LOSSES)} losses")]
    misses = [abs(gap["lost_frames"] - true_frames(loss[0], loss[2])) for gap, loss in zip(gaps, LOSSES, strict=True)]
    allowed = [3 * gap["uncertainty_frames"] + 1 for gap in gaps]
    lost = sum(gap["lost_frames"] for gap in gaps)
    due = (pairs[-1]["host_s"] - pairs[0]["host_s"]) * RATE * (1 + CARD_PPM * 1e-6)
    unaccounted, error = due - audit.frames - lost, timeline_error(session, audit)
    missed = {fault[3] for fault in FAULTS} - {fault["kind"] for fault in journal(session, "fault")}
    samples = max(audit.identified, default=0) * CHANNELS
    peak_mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return [
        (not audit.damaged, f"{audit.files} files match their checksums and follow on {audit.damaged or ''}"),
        (not missed and len(journal(session, "wall_clock_step")) == 1, f"every fault is journaled {missed or ''}"),
        (
            all(miss <= most for miss, most in zip(misses, allowed, strict=True)),
            f"{len(gaps)} losses are sized within their uncertainty (worst {max(misses):.0f} frames)",
        ),
        (
            abs(unaccounted) <= 48 and due >= seconds * RATE,
            f"{audit.frames} frames are present and {lost} journaled as lost; {unaccounted:+.0f} are unaccounted for",
        ),
        (error <= 8, f"{len(audit.burst_frames)} bursts lie within {error:.1f} frames of the truth"),
        (
            not audit.strangers and samples > 2**32,
            f"every channel is itself at {len(audit.identified)} bursts in calm, up to {samples / 2**32:.2f} x 2^32 "
            f"samples {audit.strangers[:3] or ''}",
        ),
        (peak_mib <= MAX_MIB, f"the recorder's memory peaks at {peak_mib:.0f} MiB"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("binary", help=argparse.SUPPRESS)
    parser.add_argument("--hours", type=float, default=3, help="the trip's length; 2^32 samples take 1.6 (default: 3)")
    args = parser.parse_args()
    seconds, audit = round(3600 * args.hours), Audit()
    with tempfile.TemporaryDirectory(prefix="windrig-soak-") as folder:
        profile, session = Path(folder, "soak.toml"), Path(folder, "trip")
        write_profile(args.binary, profile, seconds)
        # Forced, since preflight cannot know that the files will be deleted as they come.
        command = [args.binary, "record", profile, "--out", session, "--duration", f"{seconds}s", "--force"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as recorder:
            while recorder.poll() is None:
                audit.examine_sealed(session)
                time.sleep(0.2)
        if recorder.returncode != 3:
            sys.exit(f"record exited with {recorder.returncode}, and not with 3 for lost data")
        audit.examine_sealed(session)
        results = conclusions(session, audit, seconds)
    for holds, what in results:
        print("pass" if holds else "FAIL", what.strip())
    sys.exit(0 if all(holds for holds, _ in results) else 1)


if __name__ == "__main__":
    main()
