"""Plays a scenario on an emulated computer with one processor and no network.

The guest's clock counts instructions, so the host's load cannot disturb it. A scenario prints `@@ monitor COMMAND`
for QEMU's monitor, and `@@ cut UPTIME` for a power cut, after which it boots again with BOOT one higher.
"""

import itertools
import os
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path

SCENARIOS = Path(__file__).resolve().parent / "scenarios"
BOOT_LIMIT_S = 900
DISK_BYTES = 2 << 30
KERNEL_OPTIONS = "console=ttyS0 quiet loglevel=1 panic=-1 no_console_suspend mitigations=off cryptomgr.notests"


@dataclass(frozen=True)
class Computer:
    """What a scenario needs beyond the bare machine."""

    devices: str = ""
    file_systems: tuple[str, ...] = ()
    # Idle time is skipped, unless the guest waits for something on the host, such as a disk.
    waits_for_host: bool = False
    # Only the compressed kernel wakes from sleep, and only by a real-time clock that runs on the host's time.
    sleeps: bool = False


@dataclass
class Played:
    """What a scenario has left."""

    folder: Path
    cuts_at_s: list[float] = field(default_factory=list)


def play(name: str, computer: Computer, windrig: Path, guest: Path, folder: Path) -> Played:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    make_initrd(name, windrig, guest, folder)
    for disk in ("results", *computer.file_systems):
        make_disk(disk, guest / "unpacked", folder)
    played = Played(folder)
    for number in itertools.count(1):
        cut_at_s = boot(number, computer, guest, folder)
        if cut_at_s is None:
            break
        played.cuts_at_s.append(cut_at_s)
    subprocess.run(["tar", "--warning=no-timestamp", "-xf", "results.img"], cwd=folder, check=True)
    for scrap in (folder / "initrd", *folder.glob("*.img"), *folder.glob("*.socket")):
        scrap.unlink()
    return played


def make_initrd(name: str, windrig: Path, guest: Path, folder: Path) -> None:
    own = folder / "own"
    (own / "bin").mkdir(parents=True)
    shutil.copy(windrig, own / "bin/windrig")
    shutil.copy(SCENARIOS / f"{name}.sh", own / "scenario.sh")
    command = [str(guest / "unpacked/bin/busybox"), "cpio", "-o", "-H", "newc"]
    archive = subprocess.run(command, input=b"bin/windrig\nscenario.sh\n", cwd=own, capture_output=True, check=True)
    base = (guest / "base.cpio").read_bytes()
    (folder / "initrd").write_bytes(base + bytes(-len(base) % 4) + archive.stdout)
    shutil.rmtree(own)


def make_disk(file_system: str, tools: Path, folder: Path) -> None:
    image = folder / f"{file_system}.img"
    with image.open("wb") as file:
        file.truncate(DISK_BYTES)
    formatters = {
        "ext4": ["/sbin/mkfs.ext4", "-qE", "lazy_itable_init=0,lazy_journal_init=0"],
        "exfat": [str(tools / "usr/sbin/mkfs.exfat")],
        "vfat": [str(tools / "sbin/mkfs.fat"), "-F32"],
    }
    if file_system in formatters:
        subprocess.run([*formatters[file_system], image], check=True, stdout=subprocess.DEVNULL)


def boot(number: int, computer: Computer, guest: Path, folder: Path) -> float | None:
    """Runs until the guest switches off. Returns its uptime if its power was cut."""
    tools = guest / "unpacked"
    machine = f"""-accel tcg -cpu Nehalem -smp 1 -m 1G -nodefaults -nic none -display none -no-reboot -serial stdio
        -icount shift=0,sleep={"on" if computer.waits_for_host else "off"} -initrd initrd
        -rtc clock={"host" if computer.sleeps else "vm"}
        -monitor unix:monitor.socket,server,nowait -drive file=results.img,format=raw,if=virtio,cache=unsafe"""
    command = [
        str(tools / "usr/bin/qemu-system-x86_64"),
        *machine.split(),
        *(word.format(guest=guest) for word in computer.devices.split()),
        *("-L", str(tools / "usr/share/qemu"), "-L", str(tools / "usr/share/seabios")),
        *("-kernel", str(guest / ("vmlinuz" if computer.sleeps else "vmlinux"))),
        *("-append", f"{KERNEL_OPTIONS} BOOT={number}"),
    ]
    libraries = tools / "usr/lib/x86_64-linux-gnu"
    environment = os.environ | {
        "LD_LIBRARY_PATH": f"{libraries}:{tools}/lib/x86_64-linux-gnu",
        "QEMU_MODULE_DIR": f"{libraries}/qemu",
    }
    qemu = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    limit = threading.Timer(BOOT_LIMIT_S, qemu.kill)
    limit.start()
    try:
        cut_at_s = attend(qemu, folder)
        if cut_at_s is None and qemu.wait() != 0:
            raise RuntimeError(f"the emulator failed, or ran for over {BOOT_LIMIT_S} s")
        return cut_at_s
    finally:
        limit.cancel()
        qemu.kill()
        qemu.wait()


def attend(qemu: subprocess.Popen[bytes], folder: Path) -> float | None:
    """Keeps the console, and does what the guest asks."""
    with (folder / "console.txt").open("a", buffering=1) as console, socket.socket(socket.AF_UNIX) as monitor:
        is_connected = False
        for received in qemu.stdout or ():
            line = received.decode(errors="replace").rstrip()
            print(line, file=console)
            match line.partition("@@ ")[2].split(maxsplit=1):
                case ["cut", uptime]:
                    return float(uptime)
                case ["monitor", order]:
                    if not is_connected:
                        monitor.connect(str(folder / "monitor.socket"))
                        is_connected = True
                    monitor.sendall(f"{order}\n".encode())
                    monitor.recv(1 << 16)
    return None
