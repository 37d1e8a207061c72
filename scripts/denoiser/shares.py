"""The network of `src/denoise/adaptive/network.rs`, with its gradients. Arrays go by band, frame and channel."""

from collections.abc import Iterator

import numpy as np
from cues import BANDS, CUES, Array
from scipy.linalg.blas import sgemm

WIDTH, SHARES = 32, 3
# How many frames and bands away each layer looks.
STEPS = ((1, 1), (2, 2), (4, 4), (8, 12), (2, 6), (1, 2), (1, 1))
SIZES = (CUES, *[WIDTH] * (len(STEPS) - 1), SHARES)
MOST_USUAL = 1.5


def taps(layer: int, frames: int) -> Iterator[tuple[slice, slice]]:
    """Rows of the output and the input for a cell itself, before, after, below and above.

    One band's last frames pass for those before the next band's first, which is harmless and saves copying.
    """
    (in_time, in_bands), rows = STEPS[layer], BANDS * frames
    for shift in (0, -in_time, in_time, -in_bands * frames, in_bands * frames):
        yield slice(max(0, -shift), rows - max(0, shift)), slice(max(0, shift), rows - max(0, -shift))


def add_product(total: Array, rows: Array, matrix: Array) -> None:
    sgemm(1, matrix.T, rows.T, 1, total.T, overwrite_c=True)


class Network:
    def __init__(self, rng: np.random.Generator) -> None:
        self.weights = [
            rng.standard_normal((5, inputs, outputs), np.float32) * np.float32(0.6 / np.sqrt(5 * inputs))
            for inputs, outputs in zip(SIZES, SIZES[1:], strict=False)
        ]
        self.weights[-1] *= 0.1
        self.biases = [np.zeros((BANDS, 1, outputs), np.float32) for outputs in SIZES[1:]]
        self.inputs: list[Array] = []
        self.opened: list[Array] = []

    def forward(self, cues: Array) -> Array:
        """The three shares' log-odds."""
        frames, values = cues.shape[1], cues.reshape(-1, CUES)
        self.inputs, self.opened = [], []
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            self.inputs.append(values)
            sums = np.repeat(biases, frames, axis=1).reshape(len(values), -1)
            for matrix, (own, other) in zip(weights, taps(layer, frames), strict=True):
                add_product(sums[own], values[other], matrix)
            if layer < len(STEPS) - 1:
                self.opened.append(sums > 0)
                sums *= self.opened[-1]
                if layer:
                    sums += values
            values = sums
        return values.reshape(BANDS, frames, SHARES)

    def backward(self, slopes: Array) -> list[Array]:
        """The gradients of the weights and then the biases, from that of the last `forward`'s result."""
        frames, slopes = slopes.shape[1], slopes.reshape(-1, SHARES)
        of_weights: list[Array] = []
        of_biases: list[Array] = []
        for layer in reversed(range(len(STEPS))):
            values, is_last = self.inputs[layer], layer == len(STEPS) - 1
            inner = slopes if is_last else slopes * self.opened[layer]
            of_biases.insert(0, np.ones((1, frames), np.float32) @ inner.reshape(BANDS, frames, -1))
            of_weights.insert(0, np.stack([values[other].T @ inner[own] for own, other in taps(layer, frames)]))
            if layer:
                slopes = np.zeros_like(values) if is_last else slopes
                for matrix, (own, other) in zip(self.weights[layer], taps(layer, frames), strict=True):
                    add_product(slopes[other], inner[own], matrix.T)
        return of_weights + of_biases

    def to_bytes(self, centres: Array, spreads: Array) -> bytes:
        """Each cue's centre and spread, and then each layer's weights and biases, as little-endian f32."""
        layers = (part for layer in zip(self.weights, self.biases, strict=True) for part in layer)
        return b"".join(part.astype("<f4").tobytes() for part in (centres, spreads, *layers))


def gains_of(shares: Array) -> Array:
    """On the air and on the two predictions, from the shares: wind, and what refills it."""
    wind, usual, momentary = shares
    return np.stack([1 - wind, wind * usual * MOST_USUAL, wind * momentary])
