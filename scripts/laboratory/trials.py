"""What each scenario must come to. The audio is read without windrig's readers, and held against what was fed."""

import argparse
import csv
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from emulator import Computer, Played, play
from numpy.typing import NDArray

RATE = 48_000
SCRAMBLER, FLOAT_UNIT = 0x9E3779, 2048  # as in guest/air.c
CRASH_LOSS_S = 2.0
GAP_ERROR_FRAMES = 48
TRUE_DRIFT_PPM = 1e6 * (100_000 / 100_012 - 1)
FILE_SYSTEMS = ("ext4", "exfat", "vfat")

Claims = Iterator[tuple[bool, str]]


@dataclass
class Results:
    played: Played
    binary: Path

    def path(self, name: str) -> Path:
        return self.played.folder / name

    def printed(self, name: str) -> Any:
        return json.loads(self.path(f"{name}.json").read_text())

    def exit_status(self, trip: str) -> int:
        return int(self.path(f"{trip}.exit").read_text())

    def preflight(self, name: str, item: str) -> str:
        found = next(found for found in self.printed(name)["findings"] if found["item"] == item)
        return f"{found['grade']}: {found['message']}"

    def events(self, trip: str, kind: str) -> list[Any]:
        # A power cut may tear the last line.
        lines = self.path(f"{trip}/events.jsonl").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def faults(self, trip: str) -> list[str]:
        return [fault["kind"] for fault in self.events(trip, "fault")]

    def raw(self, trip: str) -> NDArray[np.int64]:
        """In the 24-bit values of the air."""
        (file,) = self.path(trip).glob("raw/*.wav")
        unit = FLOAT_UNIT if soundfile.info(file).subtype == "FLOAT" else 1 << 23
        return np.asarray(soundfile.read(file, always_2d=True)[0] * unit, np.int64)

    def is_as_fed(self, trip: str, inputs: int) -> bool:
        """Whether all of it is one stretch of the card's first inputs, bit for bit."""
        raw, words = self.raw(trip), np.fromfile(self.path(f"{trip}.fed"), "<i4")
        fed = words[: len(words) // inputs * inputs].reshape(-1, inputs)[:, : raw.shape[1]]
        starts = np.flatnonzero((fed[:-1, 0] == raw[0, 0]) & (fed[1:, 0] == raw[1, 0]))
        return len(raw) > 2 * RATE and any(np.array_equal(fed[start : start + len(raw)], raw) for start in starts)

    def true_losses(self, trip: str) -> list[int]:
        """By the count that the air puts in each frame. A card that has just been plugged in gives some silence."""
        raw = self.raw(trip)
        counts = (raw[:, 0] & 0xFFF | (raw[:, 1] & 0xFFF) << 12) * pow(SCRAMBLER, -1, 1 << 24) & 0xFFFFFF
        fed = np.flatnonzero(raw.any(axis=1))
        return [int(step) for step in np.diff(counts[fed] - fed) if step]

    def gaps_are_true(self, trip: str, count: int) -> tuple[bool, str]:
        true, journaled = self.true_losses(trip), [gap["lost_frames"] for gap in self.events(trip, "gap")]
        holds = len(true) == len(journaled) == count and np.allclose(true, journaled, 0, GAP_ERROR_FRAMES)
        return holds and self.exit_status(trip) == 3, f"losses of {true} frames are journaled as {journaled}"

    def windrig(self, command: str, trip: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.binary, command, self.path(trip), "--json"], capture_output=True, text=True)


def capture(results: Results) -> Claims:
    for trip, inputs in (("packed", 16), ("16-of-18", 18), ("1-of-8", 8), ("floats", 2)):
        yield results.exit_status(trip) == 0 and results.is_as_fed(trip, inputs), f"{trip}: the audio is bit-exact"
    peak = np.abs(results.raw("floats")).max() / FLOAT_UNIT
    yield bool(peak > 1.9), f"floats: samples reach {peak:.2f} of full scale"
    for name, item, grade, words in (
        ("silence", "card box", "fail", "digital silence"),
        ("silence", "buffer box", "pass", "875 ms"),
        ("too-few", "card box", "fail", "2 channels"),
        ("subdevice", "card box", "fail", "digital silence"),
        ("small-buffer", "buffer box", "warn", "at most"),
    ):
        found = results.preflight(name, item)
        yield found.startswith(grade) and words in found, f"{name}: {found}"


def overruns(results: Results) -> Claims:
    harm = (results.exit_status("stalls"), results.true_losses("stalls"), results.faults("stalls"))
    yield harm == (0, [], []), f"stalls of up to 0.45 s harm neither capture nor playback {harm}"
    yield results.gaps_are_true("overruns", 2)
    yield results.exit_status("slow-reads") == 0 and not results.events("slow-reads", "gap"), "a slow read is no loss"


def replugging(results: Results) -> Claims:
    yield results.gaps_are_true("same", 2)
    for trip, words in (("other-rate", "44100 Hz"), ("fewer-bits", "16 bits")):
        seconds = len(results.raw(trip)) / RATE
        yield seconds < 6 and results.exit_status(trip) == 3, f"{trip}: only the {seconds:.1f} s before it are kept"
        told = results.events(trip, "fault")[-1]["message"]
        yield words in told, f"{trip}: {told}"


def drift(results: Results) -> Claims:
    (pair,) = json.loads(results.windrig("clock-test", "trip").stdout)["pairs"]
    holds = abs(pair["drift_ppm"] - TRUE_DRIFT_PPM) < 0.1 and results.exit_status("trip") == 0
    yield holds, f"a drift of {TRUE_DRIFT_PPM:.3f} ppm is found as {pair['drift_ppm']:.3f}, and is no loss"


def serial(results: Results) -> Claims:
    ports = [port["port"] for port in results.printed("devices")["serial"]]
    yield any(port.startswith("/dev/serial/by-id/") for port in ports), f"the adapter is among {ports}"
    with results.path("trip/wind.csv").open() as log:
        times = np.array([float(row["host_s"]) for row in csv.DictReader(log) if row["speed_mps"]])
    outages = [round(float(step), 1) for step in np.diff(times) if step > 2]
    yield len(outages) == 1 and 5 <= outages[0] < 9, f"readings resume after outages of {outages} s"
    faults = results.faults("trip")
    yield faults == ["anemometer_lost"] and not results.true_losses("trip"), f"the audio is whole, with faults {faults}"


def suspend(results: Results) -> Claims:
    faults, lost_s = results.faults("trip"), sum(gap["lost_frames"] for gap in results.events("trip", "gap")) / RATE
    before_s, after_s = map(float, results.path("uptimes").read_text().split())
    holds = "suspended" in faults and abs(after_s - before_s - lost_s) < 1
    yield holds, f"a sleep of {after_s - before_s:.1f} s is a gap of {lost_s:.1f} s, with {faults}"
    length_s = len(results.raw("trip")) / RATE + lost_s
    holds = 35 < length_s < 37 and bool(results.raw("trip")[-RATE:].any()) and results.exit_status("trip") == 3
    yield holds, f"capture goes on, and audio and gap add up to {length_s:.1f} s"


def battery(results: Results) -> Claims:
    for name, words in (("draining", "pass: 40 %, about 2.0 h"), ("low", "fail: only 12 %"), ("charging", "on mains")):
        found = results.preflight(name, "battery")
        yield words in found, found


def power_cuts(results: Results) -> Claims:
    (cut_at_s,) = results.played.cuts_at_s
    for file_system in FILE_SYSTEMS:
        trip = f"{file_system}/cut"
        pair = results.events(trip, "clock")[-1]
        lost_s = cut_at_s - pair["host_s"] - (len(results.raw(trip)) - pair["frame"]) / RATE
        yield 0 <= lost_s <= CRASH_LOSS_S and not results.true_losses(trip), f"{trip}: {lost_s:.2f} s are lost"
        for trip in (f"{file_system}/cut", f"{file_system}/ended"):
            sums = results.path(f"{trip}/SHA256SUMS")
            is_sealed = sums.is_file() and "session.toml" in sums.read_text()
            yield is_sealed and results.windrig("verify", trip).returncode == 0, f"{trip}: its checksums hold"


def pulled_disk(results: Results) -> Claims:
    saved_s, found_s = results.printed("trip")["saved_s"], len(results.raw("trip")) / RATE
    holds = results.exit_status("trip") == 3 and 3 < saved_s <= found_s
    yield holds, f"the verdict promises {saved_s:.1f} s, and the disk has {found_s:.1f} s"


SERIAL_LINE = """-chardev socket,id=adapter,path=line.socket,server=on,wait=off
    -chardev socket,id=sensor,path=line.socket -serial chardev:sensor
    -device qemu-xhci -device usb-serial,chardev=adapter,id=adapter,serial=A1"""
DISKS = " ".join(f"-drive if=virtio,file={name}.img,format=raw" for name in FILE_SYSTEMS)
TRIALS: dict[str, tuple[Callable[[Results], Claims], Computer]] = {
    judge.__name__: (judge, computer)
    for judge, computer in (
        (capture, Computer()),
        (overruns, Computer()),
        (replugging, Computer()),
        (drift, Computer()),
        (serial, Computer(SERIAL_LINE, waits_for_host=True)),
        (suspend, Computer(sleeps=True, waits_for_host=True)),
        (battery, Computer("-acpitable file={guest}/battery.aml")),
        (power_cuts, Computer(DISKS, FILE_SYSTEMS, waits_for_host=True)),
        (pulled_disk, Computer("-device qemu-xhci", ("exfat",), waits_for_host=True)),
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lab", usage="%(prog)s [SCENARIO...]", description=__doc__)
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(TRIALS)}; all if none is named")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(TRIALS):
        parser.error(f"there is no scenario {unknown.pop()}; choose from {', '.join(TRIALS)}")
    binary, cache, failed, began = arguments.binary.resolve(), arguments.cache.resolve(), [], time.monotonic()
    for name in arguments.scenarios or TRIALS:
        judge, computer = TRIALS[name]
        claims: list[tuple[bool, str]] = []
        try:
            claims.extend(judge(Results(play(name, computer, binary, cache / "guest", cache / name), binary)))
        except (OSError, RuntimeError, ValueError, LookupError) as error:
            claims.append((False, f"it did not leave what it should: {error!r}"))
        for holds, claim in claims:
            print(f"{'ok  ' if holds else 'FAIL'}  {name}: {claim}", flush=True)
        if not all(holds for holds, _ in claims):
            failed.append(name)
            print(f"      its sessions and console.txt are in {cache / name}", flush=True)
    outcome = f"Failed: {', '.join(failed)}" if failed else "All holds"
    print(f"{outcome}, after {(time.monotonic() - began) / 60:.1f} min.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
