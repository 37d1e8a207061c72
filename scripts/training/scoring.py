"""Scoring a model on plain recordings that it has not heard, with no augmentation."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from recordings import POOL_RATE, Half, everything
from scenes import HOP, label_powers, labels
from shaping import RATE, Random, Signal, gain, unit

MIXES, MIX_S, RATIOS_DB, LONGEST_S, HISS_DB = 120, 10, (-10, 0, 10), 24, -60


def looped(random: Random, sound: Signal) -> Signal:
    length = MIX_S * POOL_RATE
    return unit(np.resize(sound[random.integers(max(1, len(sound) - length)) :], length))


def clips(random: Random, half: Half) -> Iterator[tuple[str, str, Signal, Signal]]:
    """Each with its kind, its source, its programme and its wind, which blows for 4 to 7 s."""
    wind, time = np.concatenate(everything(half.wind)), np.arange(MIX_S * POOL_RATE) / POOL_RATE
    for index in range(MIXES):
        programmes, lasts = list((half.speech, half.music)[index % 2].values()), random.uniform(4, 7)
        sounds = programmes[index // 6 % len(programmes)]
        start = random.uniform(0, MIX_S - lasts)
        spell = np.sin(np.pi / 2 * np.clip(np.minimum(time - start, start + lasts - time) / 0.3, 0, 1)) ** 2
        gust = looped(random, wind) * spell * gain(RATIOS_DB[index % 3])
        yield "mixes", ("speech", "music")[index % 2], looped(random, sounds[random.integers(len(sounds))]), gust
    for kind, sources in (("speech", half.speech), ("music", half.music), ("windless", half.windless)):
        for source, sounds in sources.items():
            for sound in sounds:
                middle = unit(sound[max(0, (len(sound) - LONGEST_S * POOL_RATE) // 2) :][: LONGEST_S * POOL_RATE])
                yield kind, source, middle, np.zeros_like(middle)


def write_test(half: Half, folder: Path) -> pd.DataFrame:
    """Writes the clips, and returns the truth about each frame."""
    random, tables = np.random.default_rng(1), []
    folder.mkdir(exist_ok=True)
    for number, (kind, source, *parts) in enumerate(clips(random, half)):
        clean, wind = (soxr.resample(part.astype(np.float32), POOL_RATE, RATE) for part in parts)
        clean += gain(HISS_DB) * random.standard_normal(len(clean), dtype=np.float32)
        file, powers = folder / f"{number:05}.wav", label_powers(clean)
        soundfile.write(file, 0.02 * (clean + wind), RATE, "FLOAT")
        truth = {"windy": labels(powers, clean + wind), "loud": label_powers(wind).sum(axis=1) >= powers.sum(axis=1)}
        starts = np.arange(len(powers)) * HOP * 48_000 // RATE
        tables.append(pd.DataFrame(truth).assign(file=str(file), start_sample=starts, kind=kind, source=source))
    return pd.concat(tables)


def judged(windrig: Path, model: Path, truth: pd.DataFrame, folder: Path) -> pd.DataFrame:
    found = folder.with_suffix(".csv")
    subprocess.run([windrig, "detect", model, folder, "--out", found], check=True, stdout=subprocess.DEVNULL)
    return truth.merge(pd.read_csv(found), on=["file", "start_sample"])


def listed(shares: pd.Series) -> str:
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())


def scores(frames: pd.DataFrame) -> str:
    mixes, calm = frames[frames.kind == "mixes"], frames[frames.kind != "mixes"]
    by_kind, by_class = calm.groupby("kind").label.mean(), calm[calm.kind != "speech"].groupby("source").label.mean()
    auc, mcc = roc_auc_score(mixes.windy, mixes.probability), matthews_corrcoef(mixes.windy, mixes.label)
    return (
        f"  AUC {auc:.3f}, MCC {mcc:.3f}, recall of loud wind {mixes.label[mixes.loud].mean():.1%}\n"
        f"  false alarms: {listed(by_kind)}\n"
        f"  by source: {listed(by_class)}"
    )
