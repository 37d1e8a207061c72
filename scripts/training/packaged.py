"""Music and sound effects from Debian packages, which `scripts/train-default` unpacks into a folder each.

Only sound whose licence asks for no more than credit is trained on; `credit.txt` gives that credit. The rest is scored.
"""

import gzip
import io
import struct
from collections.abc import Iterator
from pathlib import Path

from recordings import Sources, decoded

# Of a piece of music, the middle is enough.
TRAINED_S, SCORED_S = 50, 24
# By composer or collection.
MUSIC = {
    "k-pone": ["openclonk-data/**/Music.ocg/*.ogg"],
    "cho": ["gunroar-data/**/musics/*", "torus-trooper-data/**/musics/*", "parsec47-data/**/ptn*.ogg"],
    "sonic-pi": ["sonic-pi-samples/**/loop_*.flac", "sonic-pi-samples/**/guit_*.flac"],
}
SCORED_MUSIC = {
    "drascula": ["drascula-music/**/*.ogg"],
    "hyperrogue": ["hyperrogue-music/**/music/*.ogg"],
    "opsound": ["asterisk-moh-opsound-wav/**/*.wav"],
}
SCORED_WINDLESS = {
    "city": [f"lincity-ng-data/**/{name}*.wav" for name in ("Trafic", "Industry", "Rail", "Harbor", "PowerCoal")],
}
# By the start of their paths in OpenClonk's archive of sounds.
EFFECTS = {
    "storm": ("Environment.ocg/Lightning.ocg/Thunder", "Liquids.ocg/StereoRain"),
    "works": ("Fire.ocg/Fire.", "Fire.ocg/Blast", "Structures.ocg/", "Hits.ocg/Materials.ocg/Rock.ocg/Rockfall"),
}
GROUP_HEADER, GROUP_ENTRY = 204, 316


def sources(root: Path, patterns: dict[str, list[str]], longest_s: float) -> Sources:
    def files(pattern: str) -> list[Path]:
        if found := sorted(root.glob(pattern)):
            return found
        raise SystemExit(f"{root} has no {pattern}; delete that folder and run scripts/train-default again")

    return {
        name: [decoded(path, longest_s) for pattern in own for path in files(pattern)] for name, own in patterns.items()
    }


def members(group: bytes, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """The files of an OpenClonk archive, whose header has its bytes inverted and swapped in threes."""
    header = bytes(byte ^ 237 for at in range(0, GROUP_HEADER, 3) for byte in group[at : at + 3][::-1])
    (count,) = struct.unpack_from("<i", header, 36)
    contents = GROUP_HEADER + count * GROUP_ENTRY
    for entry in range(GROUP_HEADER, contents, GROUP_ENTRY):
        name, is_group, size, offset = struct.unpack_from("<260s4xii4xi", group, entry)
        path, member = prefix + name.split(b"\0")[0].decode("latin-1"), group[contents + offset :][:size]
        yield from members(member, f"{path}/") if is_group else [(path, member)]


def effects(root: Path) -> Sources:
    # It is a gzip file but for its first two bytes.
    packed = next(root.glob("openclonk-data/**/Sound.ocg")).read_bytes()
    files = [own for own in members(gzip.decompress(b"\x1f\x8b" + packed[2:])) if own[0].endswith((".ogg", ".wav"))]
    return {
        name: [decoded(io.BytesIO(sound), TRAINED_S) for path, sound in files if path.startswith(starts)]
        for name, starts in EFFECTS.items()
    }
