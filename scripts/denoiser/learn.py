"""Trains the network of `windrig denoise run`, on mixtures of the recordings in the folders that it is given."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cues import BANDS, TO_BANDS, WIDTHS, Array, cues_of, power
from mixtures import FRAMES, Mixer
from shares import MOST_USUAL, Network, gains_of

CROPS, CROP_FRAMES = 6, 48
# The loss compares powers raised to this, as loudness does (Braun and Tashev, 2021).
COMPRESSION = 0.3
PHASE_SHARE = 0.3
# A sound that should not be there disturbs so much more than a band that is too soft.
INTRUSION = 2.5
WAVEFORM_WEIGHT = 0.15
# Against the talker's mean power: what is fainter is not heard.
INAUDIBLE = 2e-5
BAND_WEIGHTS = (WIDTHS**0.3 / np.mean(WIDTHS**0.3)).astype(np.float32)[:, None]
BAND_SHARES = (WIDTHS / WIDTHS.mean()).astype(np.float32)[:, None]
# The distinct products of the air and the two predictions.
PRODUCTS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
SQUARE = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])


@dataclass
class Example:
    """A mixture. The loss needs no spectra, only their products in each band."""

    cues: Array  # by band, frame and kind
    products: Array  # by kind, band and frame: PRODUCTS, the three with the wanted sound, and that with itself
    weights: tuple[float, float]  # of the compressed and the plain error, so that faint wind counts too


def example(mixer: Mixer) -> Example:
    wanted, air, body = mixer.mixture()
    cues, *predictions = cues_of(air, body)
    sounds = (air, *predictions, wanted)
    kinds = (*PRODUCTS, (0, 3), (1, 3), (2, 3), (3, 3))
    products = np.stack([((sounds[one] * sounds[other].conj()).real @ TO_BANDS).T for one, other in kinds])
    untreated = np.zeros((3, BANDS, FRAMES), np.float32)
    untreated[0] = 1
    compressed = errors(untreated, products, np.ones(1, np.float32), np.zeros(1, np.float32))[0]
    plain = power(air - wanted).mean()
    weights = float((compressed + 0.008) ** -0.7), float(WAVEFORM_WEIGHT / (plain + 0.001))
    return Example(cues.transpose(1, 0, 2).astype(np.float16), products, weights)


def errors(gains: Array, products: Array, of_compressed: Array, of_plain: Array) -> tuple[float, Array]:
    """The mean loss, and the gradient of its sum by the gains."""
    pulls, matches = (products[SQUARE] * gains).sum(axis=1), products[6:9]
    own = np.maximum((gains * pulls).sum(axis=0), 0) + INAUDIBLE
    shared, wanted = (gains * matches).sum(axis=0) + INAUDIBLE, products[9] + INAUDIBLE
    loud, target = own ** (COMPRESSION / 2), wanted ** (COMPRESSION / 2)
    scale = loud * target / np.sqrt(own * wanted)
    excess = (loud - target) * np.where(loud > target, np.float32(INTRUSION), np.float32(1))
    weight, plain = of_compressed * BAND_WEIGHTS, of_plain * BAND_SHARES
    loss = weight * (excess * (loud - target) + 2 * PHASE_SHARE * (loud * target - scale * shared))
    loss += plain * (own - 2 * shared + wanted)
    by_own = COMPRESSION * loud * (excess + PHASE_SHARE * target) + PHASE_SHARE * (1 - COMPRESSION) * scale * shared
    by_own, by_shared = weight * by_own / own + plain, -2 * (weight * PHASE_SHARE * scale + plain)
    return float(loss.mean()), 2 * by_own * pulls + by_shared * matches


def gradients(network: Network, cues: Array, products: Array, weights: Array) -> tuple[float, list[Array]]:
    odds = np.ascontiguousarray(network.forward(cues).transpose(2, 0, 1))
    shares = 0.5 + 0.5 * np.tanh(0.5 * odds)
    loss, (by_air, by_usual, by_momentary) = errors(gains_of(shares), products, *weights)
    wind, usual, momentary = shares
    by_usual *= MOST_USUAL
    slopes = np.stack([usual * by_usual + momentary * by_momentary - by_air, wind * by_usual, wind * by_momentary])
    # A share that is certain has no slope left, and would never learn again.
    slopes = (slopes * shares * (1 - shares) + 1e-3 * (odds - odds.clip(-8, 8))) / wind.size
    # Smaller slopes would breed subnormal numbers, which are slow.
    slopes[np.abs(slopes) < 1e-15] = 0
    return loss, network.backward(np.ascontiguousarray(slopes.transpose(1, 2, 0)))


def orthogonal(step: Array) -> Array:
    """The nearest orthogonal matrix, at an RMS of 1. Such steps (Jordan and others' Muon) need fewer rounds."""
    left, _, right = np.linalg.svd(step.reshape(-1, step.shape[-1]), full_matrices=False)
    return np.asarray((left @ right).reshape(step.shape) * np.float32(np.sqrt(len(left))))


def learn(examples: list[Example], steps: int, rng: np.random.Generator) -> bytes:
    sample = np.concatenate([one.cues[:, ::20] for one in examples[:200]], axis=1).astype(float)
    centres, spreads = sample.mean(axis=(0, 1)).astype(np.float32), sample.std(axis=(0, 1)).astype(np.float32)
    network, losses = Network(rng), []
    values = network.weights + network.biases
    momenta, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    usual_norm = np.inf
    for step in range(steps):
        chosen = [examples[index] for index in rng.integers(len(examples), size=CROPS)]
        starts = rng.integers(FRAMES - CROP_FRAMES + 1, size=CROPS)
        crops = [(one, slice(start, start + CROP_FRAMES)) for one, start in zip(chosen, starts, strict=True)]
        cues = np.concatenate([one.cues[:, crop] for one, crop in crops], axis=1).astype(np.float32)
        products = np.concatenate([one.products[..., crop] for one, crop in crops], axis=2)
        weights = np.repeat(np.array([one.weights for one in chosen], np.float32).T, CROP_FRAMES, axis=1)
        loss, slopes = gradients(network, (cues - centres) / spreads, products, weights)
        losses.append(loss)

        # One odd mixture must not undo many ordinary ones.
        norm = float(np.sqrt(sum(np.vdot(slope, slope) for slope in slopes)))
        clipped = min(norm, 1.5 * usual_norm)
        usual_norm = 0.95 * usual_norm + 0.05 * clipped if step else norm
        pace = 0.0025 * min((step + 1) / 50, 1, 1.4 * (1 - step / steps))
        for index, (value, slope, momentum, square) in enumerate(zip(values, slopes, momenta, squares, strict=True)):
            slope *= clipped / norm
            momentum += 0.08 * (slope - momentum)
            square += max(0.01, 1 / (step + 1)) * (slope**2 - square)
            if index < len(network.weights):
                value -= pace * (0.4 * orthogonal(momentum + 0.08 * slope) + 0.2 * value)
            else:
                value -= pace * momentum / (np.sqrt(square) + 1e-12)
        if (step + 1) % 400 == 0:
            print(f"step {step + 1}: loss {np.mean(losses[-400:]):.4f}", flush=True)
    return network.to_bytes(centres, spreads)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/train-denoiser", description=__doc__)
    for name, what in (
        ("pairs", "clean stereo files: acoustic, then contact"),
        ("speech", "clean speech, which gets a simulated contact channel"),
        ("wind", "wind alone"),
        ("music", "music, which is to be kept"),
        ("surroundings", "windless noises, such as rain or engines, which are to be kept too"),
    ):
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="FOLDER", help=what)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "src/denoise/adaptive/network.weights")
    parser.add_argument("--mixtures", type=int, default=3000, help="each takes 1.2 MB of memory")
    parser.add_argument("--steps", type=int, default=12000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    mixer = Mixer(args.pairs, args.speech, args.wind, args.music, args.surroundings, args.seed)
    examples = [example(mixer) for _ in range(args.mixtures)]
    args.out.write_bytes(learn(examples, args.steps, mixer.rng))


if __name__ == "__main__":
    main()
