//! The small network that weighs the cues. `scripts/train-denoiser` makes its weights.
//!
//! Each layer looks at a cell and at four others: earlier, later, lower and higher. All bands share
//! the weights, which leaves too few of them to learn any talker or any wind by heart.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::cues::{BANDS, CUES};
use crate::denoise::grid::Grid;

/// Each cue's centre and spread, and then each layer's weights and biases, as little-endian `f32`.
const WEIGHTS: &[u8] = include_bytes!("network.weights");
const WIDTH: usize = 32;
const SHARES: usize = 3;
/// How many frames and bands away each layer looks.
const STEPS: [(usize, usize); 7] = [(1, 1), (2, 2), (4, 4), (8, 12), (2, 6), (1, 2), (1, 1)];
const TAPS: usize = 5;
/// A least-squares prediction from a noisy microphone is too soft, so it may be raised by this much.
const MOST_USUAL: f32 = 1.5;

/// The network's judgement of one band in one frame.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    /// How much of the acoustic signal is to go as wind, from 0 to 1.
    pub wind: f32,
    /// How much of each prediction from the contact microphone takes its place.
    pub usual: f32,
    pub momentary: f32,
}

struct Layer {
    inputs: usize,
    outputs: usize,
    /// By tap, input and output.
    weights: Vec<f32>,
    /// By band and output.
    biases: Vec<f32>,
    step: (usize, usize),
}

impl Layer {
    /// Values go by band, frame and channel, so that each tap is one matrix product. A band's last
    /// frames then pass for those before the next band's first, which spoils only the margins.
    fn sums(&self, values: &[f32], frames: usize) -> Vec<f32> {
        let cells = BANDS * frames;
        let mut sums = Vec::with_capacity(cells * self.outputs);
        for biases in self.biases.chunks(self.outputs) {
            (0..frames).for_each(|_| sums.extend_from_slice(biases));
        }
        let (in_time, in_bands) = (self.step.0, self.step.1 * frames);
        let taps: [_; TAPS] = [(0, 0), (in_time, 0), (0, in_time), (in_bands, 0), (0, in_bands)];
        for (weights, (own, other)) in self.weights.chunks(self.inputs * self.outputs).zip(taps) {
            let count = cells - own - other;
            matmul(
                MatMut::from_column_major_slice_mut(&mut sums, self.outputs, cells).subcols_mut(own, count),
                Accum::Add,
                MatRef::from_column_major_slice(weights, self.outputs, self.inputs),
                MatRef::from_column_major_slice(values, self.inputs, cells).subcols(other, count),
                1.0,
                Par::Seq,
            );
        }
        sums
    }
}

pub(super) struct Network {
    centres: Vec<f32>,
    spreads: Vec<f32>,
    layers: Vec<Layer>,
}

impl Network {
    pub fn built_in() -> Self {
        let mut numbers = WEIGHTS.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        let mut take = |count: usize| numbers.by_ref().take(count).collect::<Vec<_>>();
        let (centres, spreads) = (take(CUES), take(CUES));
        let layer = |(index, step)| {
            let inputs = if index == 0 { CUES } else { WIDTH };
            let outputs = if index + 1 == STEPS.len() { SHARES } else { WIDTH };
            Layer {
                inputs,
                outputs,
                weights: take(TAPS * inputs * outputs),
                biases: take(BANDS * outputs),
                step,
            }
        };
        Self { centres, spreads, layers: STEPS.into_iter().enumerate().map(layer).collect() }
    }

    /// Judges the `wanted` frames. The first and the last of `cues` stand in for any beyond them.
    pub fn judge(&self, cues: &[[[f32; CUES]; BANDS]], wanted: Range<usize>) -> Grid<Shares, BANDS> {
        let margin: usize = STEPS.iter().map(|step| step.0).sum();
        let frames = wanted.len() + 2 * margin;
        let mut values = Vec::with_capacity(BANDS * frames * CUES);
        for (band, place) in (0..BANDS).flat_map(|band| (0..frames).map(move |place| (band, place))) {
            let own = cues[(wanted.start + place).saturating_sub(margin).min(cues.len() - 1)][band];
            values.extend((0..CUES).map(|cue| (own[cue] - self.centres[cue]) / self.spreads[cue]));
        }
        for layer in &self.layers {
            let mut sums = layer.sums(&values, frames);
            if layer.outputs == WIDTH {
                sums.iter_mut().for_each(|sum| *sum = sum.max(0.0));
            }
            if layer.outputs == layer.inputs {
                sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += value);
            }
            values = sums;
        }
        let odds = values.as_chunks::<SHARES>().0;
        let shares = |cell: usize| {
            let [wind, usual, momentary] = odds[cell].map(|odds| 1.0 / (1.0 + (-odds).exp()));
            Shares { wind, usual: MOST_USUAL * usual, momentary }
        };
        (margin..frames - margin)
            .map(|place| std::array::from_fn(|band| shares(band * frames + place)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_fill_the_layers_exactly() {
        let network = Network::built_in();
        let numbers: usize =
            network.layers.iter().map(|layer| (TAPS * layer.inputs + BANDS) * layer.outputs).sum();
        assert_eq!(WEIGHTS.len(), size_of::<f32>() * (2 * CUES + numbers));
    }

    #[test]
    fn a_frame_is_judged_alike_wherever_a_tile_begins() {
        let cue =
            |frame: usize, band: usize, cue: usize| ((frame * frame + band * 7 + cue * band) as f32).sin();
        let cues: Vec<_> = (0..90)
            .map(|frame| std::array::from_fn(|band| std::array::from_fn(|kind| cue(frame, band, kind))))
            .collect();
        let network = Network::built_in();
        let (whole, part) = (network.judge(&cues, 0..90), network.judge(&cues, 40..43));
        let mut both = whole[40..].as_flattened().iter().zip(part.as_flattened());
        assert!(both.all(|(one, other)| (one.wind - other.wind).abs() < 1e-5));
    }
}
